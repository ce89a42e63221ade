/* Named, nested parts of a thread's work: a tree for each thread. Locked and safe in a handler. */
#pragma once

#include "preload/threads.h"

#define KP_REGION_NAME_SIZE 128
#define KP_MAX_REGION_DEPTH 64
#define KP_MAX_REGIONS 4096

/* The root has no name and no parent. */
struct kp_region {
	struct kp_region *parent, *first_child, *next_sibling;
	struct kp_region *latest_child; /* a loop enters the same one again */
	const char *literal;		/* an address where the name stands for good */
	uint64_t calls;
	uint64_t *entered; /* the reading at its latest begin */
	uint64_t *shown;   /* for reports: `sum`, and the time so far if it is open */
	char name[KP_REGION_NAME_SIZE];
	uint64_t sum[];
};

/* The child with this name, added if need be. NULL without memory. A NULL parent makes a root. */
struct kp_region *kp_region_child(struct kp_region *parent, const char *name);
/* Walks a tree, parents first. */
struct kp_region *kp_region_next(const struct kp_region *region);
/* Updates `shown`, given the thread's present reading. */
void kp_regions_measure(const struct kp_thread *thread, const uint64_t *now);
/* Warns of the regions that are still open. */
void kp_regions_note_open(const struct kp_thread *thread);
void kp_regions_end(struct kp_thread *thread);
/* Adds the tree `from`, of a thread that has ended, to `*into` and frees it. */
void kp_regions_merge(struct kp_region **into, struct kp_region *from);
/* In a forked child, with the state of the thread that forked. */
void kp_regions_forget(const struct kp_thread *forking);

/* Regions that were open at the fork, and may be ended without a warning. */
extern KP_THREAD_LOCAL uint32_t kp_nr_inherited_regions;
