#include "core/gate/statistics.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* With fewer runs a side, no order of ranks is rare enough. */
#define FEWEST_FOR_RANKS 5
#define MOST_PAIRS_EXACTLY 900
/* The slowest run is left out if it lies this many times the others' range above them. */
#define OUTLIER_GAP 1.5
/* The share of pairs that is set aside at each end. */
#define TRIMMED 0.2
/* Beyond this, Student's distribution is as good as normal. */
#define MOST_FREEDOM 500
/* The advised runs settle a change of the estimated size 19 times in 20. */
#define ADVICE_TAIL 0.05
#define LOOK_GROWTH 1.4
#define FALSE_ALARMS 0.01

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

static double *latest(struct kp_arena *arena, struct kp_values *sample)
{
	const size_t kept = KP_MIN(sample->length, KP_MAX_COMPARED_RUNS);
	double *copy = memcpy(kp_arena_take(arena, kept * sizeof(double)),
			      sample->values + sample->length - kept, kept * sizeof(double));

	*sample = (struct kp_values){ copy, kept };
	return copy;
}

double kp_median(struct kp_arena *arena, struct kp_values sample)
{
	double *copy = latest(arena, &sample);

	return median(copy, sample.length);
}

double kp_spread(struct kp_values sample)
{
	double lowest = INFINITY, highest = -INFINITY;

	kp_each_in(value, sample.values, sample.length) {
		lowest = fmin(lowest, *value);
		highest = fmax(highest, *value);
	}
	return highest - lowest;
}

/* The chance that |t| is below sqrt(freedom) * tan(angle), which is a finite sum. */
static double student_within(double angle, size_t freedom)
{
	const bool is_odd = freedom % 2;
	const double cosine = cos(angle);
	double term = is_odd ? cosine : 1, sum = 0;

	for (size_t i = is_odd; i + 2 <= freedom; i += 2) {
		sum += term;
		term *= cosine * cosine * (double)(i + 1) / (double)(i + 2);
	}
	return is_odd ? (angle + sin(angle) * sum) / M_PI_2 : sin(angle) * sum;
}

double kp_student_quantile(double tail, size_t freedom)
{
	double low = 0, high = M_PI_2;

	freedom = KP_MIN(KP_MAX(freedom, 1), MOST_FREEDOM);
	for (int i = 0; i < 44; i++) {
		const double middle = (low + high) / 2;

		*(student_within(middle, freedom) < 1 - 2 * tail ? &low : &high) = middle;
	}
	return sqrt((double)freedom) * tan(high);
}

/* The largest k for which Mann and Whitney's U is below k with a chance of at most `tail`. */
static size_t critical_rank(struct kp_arena *arena, size_t n, size_t m, double tail)
{
	const size_t nr_pairs = n * m;

	if (nr_pairs > MOST_PAIRS_EXACTLY)
		return (size_t)fmax((double)nr_pairs / 2 -
					    kp_student_quantile(tail, MOST_FREEDOM) *
						    sqrt((double)(nr_pairs * (n + m + 1)) / 12),
				    0);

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
	while ((below += (double)ways[k]) <= tail * all)
		k++;
	return k;
}

/* False if no order of so few runs is rare enough. */
static bool by_ranks(struct kp_values base, struct kp_values changed, struct kp_shift *shift)
{
	KP_CLEANUP(kp_arena_deinit) struct kp_arena arena = { 0 };
	const size_t n = base.length, m = changed.length;
	const size_t low =
		KP_MIN(n, m) < FEWEST_FOR_RANKS ? 0 : critical_rank(&arena, n, m, shift->tail);

	if (!low)
		return false;

	double *differences = kp_arena_take(&arena, n * m * sizeof(*differences));

	for (size_t i = 0; i < n * m; i++)
		differences[i] = changed.values[i % m] - base.values[i / m];
	qsort(differences, n * m, sizeof(*differences), ascending);
	shift->method = KP_RANKS;
	shift->low = differences[low - 1];
	shift->high = differences[n * m - KP_MAX(critical_rank(&arena, n, m, KP_USUAL_TAIL), 1)];
	return true;
}

static double mean(struct kp_values sample)
{
	double sum = 0;

	kp_each_in(value, sample.values, sample.length)
		sum += *value;
	return sum / (double)sample.length;
}

static double variance(struct kp_values sample)
{
	const double middle = mean(sample);
	double squares = 0;

	kp_each_in(value, sample.values, sample.length)
		squares += pow(*value - middle, 2);
	return squares / (double)(sample.length - 1);
}

static void by_welch(struct kp_values base, struct kp_values changed, struct kp_shift *shift)
{
	const double n = (double)base.length, m = (double)changed.length;
	const double a = variance(base) / n, b = variance(changed) / m;
	const size_t freedom =
		a + b > 0 ? (size_t)(pow(a + b, 2) / (a * a / (n - 1) + b * b / (m - 1)) + 1e-9)
			  : 1;
	const double difference = mean(changed) - mean(base);

	shift->method = KP_WELCH;
	shift->low = difference - kp_student_quantile(shift->tail, freedom) * sqrt(a + b);
	shift->high = difference + kp_student_quantile(KP_USUAL_TAIL, freedom) * sqrt(a + b);
}

/* With few runs, one slow run is in enough pairs to reach the interval's end. */
static bool drop_outlier(struct kp_values *sorted)
{
	const double *last = sorted->values + sorted->length - 1;
	const bool is_outlier = sorted->length > FEWEST_FOR_RANKS &&
				*last - last[-1] > OUTLIER_GAP * (last[-1] - sorted->values[0]);

	sorted->length -= is_outlier;
	return is_outlier;
}

struct kp_shift kp_shift_between(struct kp_arena *arena, struct kp_values base,
				 struct kp_values changed, double tail)
{
	double *before = latest(arena, &base), *after = latest(arena, &changed);
	struct kp_shift shift = { .base = median(before, base.length),
				  .changed = median(after, changed.length),
				  .tail = tail,
				  .nr_runs = KP_MIN(base.length, changed.length) };

	shift.estimate = shift.low = shift.high = shift.changed - shift.base;
	if (shift.nr_runs == 1)
		return shift;
	shift.nr_outliers = (size_t)drop_outlier(&base) + drop_outlier(&changed);
	shift.deviation = sqrt(variance(base) + variance(changed));
	if (!by_ranks(base, changed, &shift))
		by_welch(base, changed, &shift);
	/* What a row shows as the change is within what it shows as the interval. */
	shift.low = fmin(shift.low, shift.estimate);
	shift.high = fmax(shift.high, shift.estimate);
	return shift;
}

struct kp_shift kp_shift_of_ranges(struct kp_arena *arena, struct kp_values base,
				   struct kp_values changed)
{
	double *before = latest(arena, &base), *after = latest(arena, &changed);
	struct kp_shift shift = { .method = KP_MAX(base.length, changed.length) > 1 ? KP_RANGE
										    : KP_PLAIN,
				  .base = median(before, base.length),
				  .changed = median(after, changed.length),
				  .nr_runs = KP_MIN(base.length, changed.length) };

	shift.estimate = shift.changed - shift.base;
	shift.low = after[0] - before[base.length - 1];
	shift.high = after[changed.length - 1] - before[0];
	return shift;
}

struct pair {
	double difference; /* first, so that pairs sort as numbers */
	double base;
};

/* The error of a trimmed mean comes from the values with each end pulled in to its neighbour. */
static double winsorized_deviation(struct kp_arena *arena, const struct pair *sorted, size_t n,
				   size_t trimmed)
{
	double *values = kp_arena_take(arena, n * sizeof(*values));

	for (size_t i = 0; i < n; i++)
		values[i] = sorted[KP_MIN(KP_MAX(i, trimmed), n - 1 - trimmed)].difference;
	return sqrt(variance((struct kp_values){ values, n })) * (double)(n - 1) /
	       (double)(n - 1 - 2 * trimmed);
}

struct kp_shift kp_shift_of_pairs(struct kp_arena *arena, struct kp_values base,
				  struct kp_values changed, double tail, bool by_ratio)
{
	const size_t n = KP_MIN(base.length, changed.length);
	struct pair *pairs = kp_arena_take(arena, n * sizeof(*pairs));
	struct kp_shift shift = {
		.method = KP_PAIRS, .tail = tail, .nr_runs = n, .low = -INFINITY, .high = INFINITY
	};
	size_t trimmed = (size_t)(TRIMMED * (double)n);
	double middle = 0, level = 0;

	for (size_t i = 0; i < n; i++)
		by_ratio &= base.values[i] > 0 && changed.values[i] > 0;
	for (size_t i = 0; i < n; i++)
		pairs[i] = by_ratio ? (struct pair){ log(changed.values[i] / base.values[i]),
						     log(base.values[i]) }
				    : (struct pair){ changed.values[i] - base.values[i],
						     base.values[i] };
	qsort(pairs, n, sizeof(*pairs), ascending);
	/* Small counts tie, and what trimming leaves of them would seem to have no noise. */
	if (pairs[trimmed].difference == pairs[n - 1 - trimmed].difference)
		trimmed = 0;

	const size_t kept = n - 2 * trimmed;

	kp_each_in(pair, pairs + trimmed, kept) {
		middle += pair->difference / (double)kept;
		level += pair->base / (double)kept;
	}
	if (n > 2) {
		shift.deviation = winsorized_deviation(arena, pairs, n, trimmed);
		shift.low = middle -
			    kp_student_quantile(tail, kept - 1) * shift.deviation / sqrt((double)n);
		shift.high = middle + kp_student_quantile(KP_USUAL_TAIL, kept - 1) *
					      shift.deviation / sqrt((double)n);
	}
	if (n > 2 && kp_spread(base) == 0 && kp_spread(changed) == 0)
		return kp_shift_of_ranges(arena, base, changed);
	shift.base = by_ratio ? exp(level) : level;
	shift.estimate = by_ratio ? shift.base * expm1(middle) : middle;
	shift.changed = shift.base + shift.estimate;
	if (by_ratio) {
		shift.low = shift.base * expm1(shift.low);
		shift.high = shift.base * expm1(shift.high);
		shift.deviation *= shift.base;
	}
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
	const double tail = shift->estimate > limit ? shift->tail : KP_USUAL_TAIL;
	const double sure = kp_student_quantile(tail, MOST_FREEDOM);
	/* The deviation is itself an estimate, and few runs are likelier to make it too small. */
	const double lucky = kp_student_quantile(ADVICE_TAIL, 2 * shift->nr_runs - 2);
	const double needed =
		ceil(pow((sure + lucky) * shift->deviation / (shift->estimate - limit), 2) +
		     sure * sure / 2);

	return needed <= KP_MAX_COMPARED_RUNS
		       ? KP_MAX((size_t)needed, KP_MAX(shift->nr_runs + 2, FEWEST_FOR_RANKS))
		       : 0;
}

size_t kp_next_look(size_t nr_rounds)
{
	return KP_MIN(KP_MAX((size_t)ceil(LOOK_GROWTH * (double)nr_rounds), KP_FIRST_LOOK),
		      KP_MAX_COMPARED_RUNS);
}

double kp_look_tail(size_t nr_limits)
{
	/* The first, and the one when the time is spent. */
	size_t nr_looks = 2;

	for (size_t n = KP_FIRST_LOOK; n < KP_MAX_COMPARED_RUNS; n = kp_next_look(n))
		nr_looks++;
	return FALSE_ALARMS / (double)(nr_looks * KP_MAX(nr_limits, 1));
}
