/* Reads /proc/PID/maps. */
#pragma once

#include "core/base/base.h"

#include <stdio.h>

/* Follows the path of a file that has been unlinked. */
#define KP_DELETED " (deleted)"

struct kp_maps {
	FILE *file;
	char *text;
	size_t size;
};

struct kp_maps_line {
	uint64_t start, end, offset, inode;
	bool is_code;
	const char *path; /* perhaps empty; it lasts until the next line */
};

/* A process that cannot be read has no lines. */
void kp_maps_open(struct kp_maps *maps, uint32_t pid);
bool kp_maps_next(struct kp_maps *maps, struct kp_maps_line *line);
void kp_maps_close(struct kp_maps *maps);
