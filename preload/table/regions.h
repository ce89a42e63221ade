/*
 * Named, nested parts of a thread's work: a tree for each thread. Safe in a signal handler.
 *
 * Its thread enters and leaves a region with no lock, and may be interrupted for good at any
 * instruction. So it writes only what no reader looks at, and then takes one step.
 */
#pragma once

#include "preload/libc/clock.h"
#include "preload/process/lock.h"

#define KP_REGION_NAME_SIZE 128
#define KP_MAX_REGION_DEPTH 64
#define KP_MAX_REGIONS 4096

/* Wall times, in the ticks of kp_ticks(). Without a call, `shortest` is above `longest`. */
struct kp_times {
	uint64_t total, shortest, longest;
};

/* The root has no name and no parent. */
struct kp_region {
	struct kp_region *parent, *first_child, *next_sibling;
	struct kp_region *latest_child; /* a loop enters the same one again */
	const char *literal;		/* an address where the name stands for good */
	atomic_uint_fast64_t steps;	/* bit 0: it is open; bit 1: which sum is valid */
	uint64_t calls;
	uint64_t *sums[2];
	uint64_t *entered; /* the reading at its latest begin; valid while it is open */
	uint64_t *reported;
	uint64_t nr_reported_calls;
	struct kp_times times[2]; /* of the calls that have ended; they go with `sums` */
	uint64_t began;		  /* valid while it is open */
	uint64_t held;		  /* the call so far, while it is suspended; or else 0 */
	uint64_t reported_ticks;
	bool lacks_extremes; /* settled, with only a part of its calls */
	bool is_closing;
	bool is_suspended;
	char name[KP_REGION_NAME_SIZE];
	uint64_t words[];
};

static inline uint64_t kp_region_steps(const struct kp_region *region)
{
	return atomic_load_explicit(&region->steps, memory_order_relaxed);
}

/* Once `entered` is written. */
static inline void kp_region_open(struct kp_region *region)
{
	atomic_store_explicit(&region->steps, kp_region_steps(region) + 1, memory_order_release);
}

/* Once the next sum is written. What the thread writes afterwards must not be seen before. */
static inline void kp_region_close(struct kp_region *region, uint64_t steps)
{
	atomic_store_explicit(&region->steps, steps + 1, memory_order_release);
	atomic_thread_fence(memory_order_release);
}

static inline uint64_t *kp_region_sum(const struct kp_region *region, uint64_t steps)
{
	return region->sums[steps >> 1 & 1];
}

static inline struct kp_times kp_times_with_call(struct kp_times times, uint64_t ticks)
{
	return (struct kp_times){ times.total + ticks, KP_MIN(times.shortest, ticks),
				  KP_MAX(times.longest, ticks) };
}

/* Writes the next times, for a call that ends now. */
static inline void kp_region_time(struct kp_region *region, uint64_t steps)
{
	const uint64_t ticks = kp_ticks() - region->began, valid = steps >> 1 & 1;

	region->times[valid ^ 1] = kp_times_with_call(region->times[valid], ticks);
}

/* The child with this name, added if need be. NULL without memory. A NULL parent makes a root. */
struct kp_region *kp_region_child(const struct kp_locked *locked, struct kp_region *parent,
				  const char *name);
/* Walks a tree, parents first. */
struct kp_region *kp_region_next(const struct kp_region *region);

/*
 * In a settled tree nothing is open, the counts are in `words`, and the times come first in
 * `times`. `now` is a thread's reading.
 */
void kp_regions_settle(const struct kp_locked *locked, struct kp_region *root, const uint64_t *now);
/* Gives a settled copy, as far as memory lasts. */
struct kp_region *kp_regions_copy(const struct kp_locked *locked, const struct kp_region *root,
				  const uint64_t *now, struct kp_arena *arena);
/* Leaves all up to `now` out of later copies. */
void kp_regions_mark_reported(const struct kp_locked *locked, struct kp_region *root,
			      const uint64_t *now);
/* Adds the settled tree `from` to `*into`, and frees it. */
void kp_regions_merge(const struct kp_locked *locked, struct kp_region **into,
		      struct kp_region *from);
/* Warns of `innermost` and those around it. */
void kp_regions_note_open(const struct kp_locked *locked, const struct kp_region *innermost);
