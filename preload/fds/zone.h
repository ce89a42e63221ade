/* Where kept descriptors go, and how they get past the host's limit unseen. For keep.c. */
#pragma once

#include "preload/process/process.h"

#define KP_MAX_NUMBER ((int)KP_LENGTH(kp_memory->owners))

struct kp_zone {
	struct rlimit limit; /* the host's */
	int base, end;
	int budget;
	bool is_above_limit;
	bool is_raised;
};

/* Chooses the zone. If `nr_tasks` proves that nobody can look, it raises the limit at once. */
struct kp_zone kp_zone_open(int64_t nr_tasks);
/* Replaces each number by a copy in the zone, or by -1. It closes no original. */
void kp_zone_copy(struct kp_zone *zone, int *numbers, size_t length);
void kp_zone_close(struct kp_zone *zone);
