/* Whether one set of measurements is higher than another. docs/compare.md gives the method. */
#pragma once

#include "core/base/arena.h"

/* Only the latest this many runs of a side are compared. */
#define KP_MAX_COMPARED_RUNS 1000

/* The chance that the truth lies beyond one end of a 99% interval. */
#define KP_USUAL_TAIL 0.005

enum kp_method {
	KP_PLAIN,
	KP_WELCH,
	KP_RANKS,
	KP_PAIRS,
	KP_RANGE
};
enum kp_verdict {
	KP_WITHIN,
	KP_INCONCLUSIVE,
	KP_EXCEEDED
};

struct kp_values {
	const double *values;
	size_t length;
};

struct kp_shift {
	enum kp_method method;
	double base, changed;	    /* typical values */
	double estimate, low, high; /* of changed - base */
	double deviation;	    /* of the difference between two runs */
	double tail;		    /* the chance that the truth is below `low` */
	size_t nr_runs;		    /* of the side with fewer */
	size_t nr_outliers;	    /* that were left out */
};

double kp_median(struct kp_arena *arena, struct kp_values sample);
/* The highest value less the lowest. */
double kp_spread(struct kp_values sample);
/* Student's t that is exceeded with the chance `tail`. */
double kp_student_quantile(double tail, size_t freedom);

/* For runs that have nothing to do with each other. */
struct kp_shift kp_shift_between(struct kp_arena *arena, struct kp_values base,
				 struct kp_values changed, double tail);
/* For runs that were made in pairs. Their ratios are judged if `by_ratio`, and none is zero. */
struct kp_shift kp_shift_of_pairs(struct kp_arena *arena, struct kp_values base,
				  struct kp_values changed, double tail, bool by_ratio);
/* For counts that repeat: from the least difference between two runs to the greatest. */
struct kp_shift kp_shift_of_ranges(struct kp_arena *arena, struct kp_values base,
				   struct kp_values changed);

enum kp_verdict kp_shift_judge(const struct kp_shift *shift, double limit);
/* How many runs a side would most likely settle an inconclusive shift; 0 if too many. */
size_t kp_shift_runs_needed(const struct kp_shift *shift, double limit);

/* Runs that go on until they are settled are judged only at some numbers of rounds: the looks. */
#define KP_FIRST_LOOK 5
size_t kp_next_look(size_t nr_rounds);
/* The `tail` with which all looks at all limits together give a false alarm once in 100. */
double kp_look_tail(size_t nr_limits);
