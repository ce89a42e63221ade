#include "core/report/statistics.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Each end of a 99% interval, and the normal quantile there. */
#define TAIL 0.005
#define NORMAL_QUANTILE 2.5758
/* With fewer runs a side, no order of ranks is rare enough. */
#define FEWEST_FOR_RANKS 5
#define MOST_PAIRS_EXACTLY 900

static int ascending(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

/* Sorts. */
static double median(double *values, size_t length)
{
	qsort(values, length, sizeof(*values), ascending);
	return (values[(length - 1) / 2] + values[length / 2]) / 2;
}

/* The largest k for which Mann and Whitney's U is below k with a chance of at most TAIL. */
static size_t critical_rank(struct kp_arena *arena, size_t n, size_t m)
{
	const size_t nr_pairs = n * m;

	if (nr_pairs > MOST_PAIRS_EXACTLY)
		return (size_t)((double)nr_pairs / 2 -
				NORMAL_QUANTILE * sqrt((double)(nr_pairs * (n + m + 1)) / 12));

	/* The orders with each U are the coefficients of a Gaussian binomial. They fit 64 bits. */
	uint64_t *ways = kp_arena_alloc(arena, (nr_pairs + 1) * sizeof(*ways));
	double all = 1, below = 0;
	size_t k = 0;

	ways[0] = 1;
	for (size_t i = 1; i <= n; i++) {
		for (size_t u = nr_pairs; u >= m + i; u--)
			ways[u] -= ways[u - m - i];
		for (size_t u = i; u <= nr_pairs; u++)
			ways[u] += ways[u - i];
		all = all * (double)(m + i) / (double)i;
	}
	while ((below += (double)ways[k]) <= TAIL * all)
		k++;
	return k;
}

static void by_ranks(struct kp_arena *arena, const double *base, size_t n, const double *changed,
		     size_t m, struct kp_shift *shift)
{
	double *differences = kp_arena_take(arena, n * m * sizeof(*differences));
	const size_t k = KP_MAX(critical_rank(arena, n, m), 1);

	for (size_t i = 0; i < n * m; i++)
		differences[i] = changed[i % m] - base[i / m];
	shift->estimate = median(differences, n * m);
	shift->low = differences[k - 1];
	shift->high = differences[n * m - k];
}

static double mean(const double *values, size_t length, double *variance_of_mean)
{
	double sum = 0, squares = 0;

	kp_each_in(value, values, length)
		sum += *value;
	kp_each_in(value, values, length)
		squares += pow(*value - sum / (double)length, 2);
	*variance_of_mean = squares / (double)(length * (length - 1));
	return sum / (double)length;
}

static void by_welch(const double *base, size_t n, const double *changed, size_t m,
		     struct kp_shift *shift)
{
	/* Student's t at TAIL, by degrees of freedom from 1. */
	static const double quantiles[] = { 63.657, 9.925, 5.841, 4.604, 4.032, 3.707 };
	double a, b, margin = 0;

	shift->estimate = mean(changed, m, &b) - mean(base, n, &a);
	if (a + b > 0) {
		const size_t freedom = (size_t)(pow(a + b, 2) / (a * a / (double)(n - 1) +
								 b * b / (double)(m - 1)) +
						1e-9);

		margin = quantiles[KP_MIN(KP_MAX(freedom, 1), KP_LENGTH(quantiles)) - 1] *
			 sqrt(a + b);
	}
	shift->low = shift->estimate - margin;
	shift->high = shift->estimate + margin;
}

static double *latest(struct kp_arena *arena, const double *values, size_t *length)
{
	const size_t kept = KP_MIN(*length, KP_MAX_COMPARED_RUNS);

	values += *length - kept;
	*length = kept;
	return memcpy(kp_arena_take(arena, kept * sizeof(*values)), values, kept * sizeof(*values));
}

struct kp_shift kp_shift_between(struct kp_arena *arena, const double *base, size_t nr_base,
				 const double *changed, size_t nr_changed)
{
	double *before = latest(arena, base, &nr_base),
	       *after = latest(arena, changed, &nr_changed);
	struct kp_shift shift = { .base = median(before, nr_base),
				  .changed = median(after, nr_changed),
				  .nr_runs = KP_MIN(nr_base, nr_changed) };

	shift.method = shift.nr_runs >= FEWEST_FOR_RANKS ? KP_RANKS
		       : shift.nr_runs > 1		 ? KP_WELCH
							 : KP_PLAIN;
	if (shift.method == KP_RANKS)
		by_ranks(arena, before, nr_base, after, nr_changed, &shift);
	else if (shift.method == KP_WELCH)
		by_welch(before, nr_base, after, nr_changed, &shift);
	else
		shift.estimate = shift.low = shift.high = shift.changed - shift.base;
	return shift;
}

enum kp_verdict kp_shift_judge(const struct kp_shift *shift, double limit)
{
	return shift->low > limit     ? KP_EXCEEDED
	       : shift->high <= limit ? KP_WITHIN
				      : KP_INCONCLUSIVE;
}

size_t kp_shift_runs_needed(const struct kp_shift *shift, double limit)
{
	const double margin = shift->estimate > limit ? shift->estimate - shift->low
						      : shift->high - shift->estimate;
	/* The interval narrows with the root of the runs, and Student's factor falls besides. */
	const double relief = shift->method != KP_WELCH ? 1 : shift->nr_runs == 2 ? 0.1 : 0.5;
	const double needed =
		ceil((double)shift->nr_runs * relief * pow(margin / (shift->estimate - limit), 2));

	return needed <= KP_MAX_COMPARED_RUNS
		       ? KP_MAX((size_t)needed, KP_MAX(shift->nr_runs + 2, FEWEST_FOR_RANKS))
		       : 0;
}
