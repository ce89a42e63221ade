#include "core/trend/noise.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* This share of normal deviates lies within about one deviation. */
#define BULK 0.68
/* A difference of more deviations is a step or a spike. */
#define JUMP 4
#define LONG_LAG 4
#define FEWEST_FOR_INERTIA 16
/* The ratio of variances where neighbours correlate at about 0.75. */
#define HIGHEST_RATIO 4
#define WINDOW 5
#define NR_PASSES 3

static int ascending(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

/* Of the differences over `lag` points, as far as they span no jump. NAN if all do. */
static double variance_over(const double *values, size_t length, size_t lag, double jump)
{
	double sum = 0;
	size_t nr_terms = 0, nr_calm = 0;

	for (size_t i = 1; i < length; i++) {
		nr_calm = fabs(values[i] - values[i - 1]) > jump ? 0 : nr_calm + 1;
		if (nr_calm >= lag) {
			sum += pow(values[i] - values[i - lag], 2);
			nr_terms++;
		}
	}
	return nr_terms ? sum / (double)nr_terms : NAN;
}

struct kp_noise kp_noise_of(struct kp_arena *arena, const double *values, size_t length)
{
	if (length < 2)
		return (struct kp_noise){ .inertia = 1 };

	double *sizes = kp_arena_take(arena, length * sizeof(*sizes));

	for (size_t i = 1; i < length; i++)
		sizes[i - 1] = fabs(values[i] - values[i - 1]);
	qsort(sizes, length - 1, sizeof(*sizes), ascending);

	const double bulk = sizes[(size_t)(BULK * (double)(length - 2))];
	const double jump = JUMP * sqrt(variance_over(values, length, 1, JUMP * bulk));
	const double near = variance_over(values, length, 1, jump);
	const double ratio = variance_over(values, length, LONG_LAG, jump) / near;
	/* If neighbours correlate at r, the ratio is about 1 / (1 - r), and the variance of a long
	 * mean is (1 + r) / (1 - r)^2 times what the differences suggest. */
	const double used = length < FEWEST_FOR_INERTIA ? 1 : fmin(fmax(ratio, 1), HIGHEST_RATIO);

	return (struct kp_noise){ sqrt(near / 2), sqrt(used * (2 * used - 1)), ratio < 2 };
}

/* The window narrows at the ends, so that two points there are a level of their own. */
static double median_around(const double *values, size_t length, size_t at)
{
	const size_t middle = KP_MIN(KP_MAX(at, 1), length - 2);
	const size_t half = KP_MIN(KP_MIN(middle, length - 1 - middle), WINDOW / 2);
	double window[WINDOW];

	memcpy(window, values + middle - half, (2 * half + 1) * sizeof(*window));
	qsort(window, 2 * half + 1, sizeof(*window), ascending);
	return window[half];
}

void kp_remove_spikes(double *values, size_t length, double reach)
{
	for (int pass = 0; length >= 3 && pass < NR_PASSES; pass++) {
		for (size_t i = 0; i < length; i++) {
			const double median = median_around(values, length, i);

			if (fabs(values[i] - median) > reach)
				values[i] = median;
		}
	}
}
