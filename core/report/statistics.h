/* Whether one set of measurements is higher than another. docs/compare.md gives the method. */
#pragma once

#include "core/base/arena.h"

/* Only the latest this many runs of a side are compared. */
#define KP_MAX_COMPARED_RUNS 1000

enum kp_method {
	KP_PLAIN,
	KP_WELCH,
	KP_RANKS
};
enum kp_verdict {
	KP_WITHIN,
	KP_INCONCLUSIVE,
	KP_EXCEEDED
};

struct kp_shift {
	enum kp_method method;
	double base, changed;	    /* medians */
	double estimate, low, high; /* of changed - base, with 99% confidence */
	size_t nr_runs;		    /* of the side with fewer */
};

struct kp_shift kp_shift_between(struct kp_arena *arena, const double *base, size_t nr_base,
				 const double *changed, size_t nr_changed);
enum kp_verdict kp_shift_judge(const struct kp_shift *shift, double limit);
/* About how many runs a side would settle an inconclusive shift; 0 if too many. */
size_t kp_shift_runs_needed(const struct kp_shift *shift, double limit);
