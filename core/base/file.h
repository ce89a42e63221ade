/* The kernel's small text files and their directories. Safe in a signal handler. */
#pragma once

#include "core/base/base.h"

#define KP_PATH_SIZE 4096

/* Reads the start of a file as a string without its last line end. Gives the length or -errno. */
int kp_read_text_at(int dir, const char *path, char *text, size_t size);
int kp_read_text(char *text, size_t size, const char *path_format, ...) KP_PRINTF(3, 4);
/* What follows "KEY :" on the line that starts so, or NULL. */
const char *kp_find_field(const char *text, const char *key);
/* A field by its position, from 1, or NULL. In a stat file the name, field 2, may hold anything. */
const char *kp_find_position(const char *text, uint32_t position);

struct kp_dir {
	int fd;
	uint32_t at;
	uint32_t filled;
	char entries[1024] __attribute__((aligned(8)));
};

/* A directory that cannot be opened lists nothing. */
int kp_dir_open(struct kp_dir *dir, const char *path_format, ...) KP_PRINTF(2, 3);
/* Skips names that start with a dot. NULL at the end. */
const char *kp_dir_next(struct kp_dir *dir);
void kp_dir_close(struct kp_dir *dir);

/* Reads "N" or "N-M" and a comma after it. Returns the rest of the list, or NULL. */
const char *kp_scan_range(const char *list, uint64_t *first, uint64_t *last);
