/* The steps and the drift in one series of measurements. docs/trend.md gives the method. */
#pragma once

#include "core/base/arena.h"

#define KP_SMALLEST_STEP 0.005
#define KP_SMALLEST_DRIFT 0.01

struct kp_measurements {
	const double *values; /* oldest first; at least one */
	size_t length;
	double grain;  /* a difference this small may always be noise; above 0 */
	double spread; /* the usual relative deviation among a value's repeats; NAN if unknown */
	bool is_simulated;
};

struct kp_step {
	size_t at; /* the first point after it */
	double before, after;
};

/* The fitted course runs straight from one point to another. */
struct kp_stretch {
	size_t first, last;
	double from, to;
};

struct kp_course {
	KP_LIST(struct kp_step) steps;
	KP_LIST(struct kp_stretch) stretches; /* none if it is exact */
	struct kp_step suspect;		      /* a jump at the last point alone; else `at` is 0 */
	double drift;			      /* relative; 0 if there is none */
	size_t drift_first, drift_last;
	double noise; /* relative, of one point */
	bool is_exact;
};

struct kp_course kp_course_of(struct kp_arena *arena, const struct kp_measurements *measured);
/* Relative; infinite from 0. */
double kp_step_change(const struct kp_step *step);
