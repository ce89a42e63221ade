/* When samples and waits happened. Only so many are kept, so that a report stays small. */
#pragma once

#include "core/base/arena.h"

/* Of samples, and as many again of waits. */
#define KP_MAX_MOMENTS 10000

struct kp_timed_hit {
	size_t hit;
	int64_t at_ns;
	uint64_t merit; /* a wait's length, or the widest stride that keeps a sample */
};

/* Keeps what has at least `least` merit, and doubles that whenever it is full. */
struct kp_sieve {
	KP_LIST(struct kp_timed_hit) kept;
	uint64_t least;
};

/* All zero is empty. */
struct kp_moments {
	struct kp_sieve samples, waits;
};

/* `number` is not 0, and rises by 1 with each sample of a thread, so that all thin out evenly. */
void kp_moments_add_sample(struct kp_moments *moments, struct kp_arena *arena, size_t hit,
			   int64_t at_ns, uint64_t number);
void kp_moments_add_wait(struct kp_moments *moments, struct kp_arena *arena, size_t hit,
			 int64_t at_ns, uint64_t length_ns);
