/* The intervals of `compare`, against published tables and by simulation. */
#include "core/gate/statistics.h"
#include "tests/support/support.h"

#include <math.h>
#include <stdlib.h>

static struct kp_arena arena;

static struct kp_shift between(const double *base, size_t n, const double *changed, size_t m)
{
	return kp_shift_between(&arena, (struct kp_values){ base, n },
				(struct kp_values){ changed, m }, KP_USUAL_TAIL);
}

/* Mann and Whitney's critical U, two-sided at 1%. */
Test(statistics, critical_ranks)
{
	static const int table[][3] = { { 5, 5, 0 },	{ 7, 7, 4 },	 { 6, 10, 6 },
					{ 10, 10, 16 }, { 20, 20, 105 }, { 30, 30, 276 } };
	double base[30], changed[30];

	for (size_t row = 0; row < LENGTH(table); row++) {
		const int n = table[row][0], m = table[row][1];

		/* The differences are then 0, 1, 2 and so on. */
		for (int i = 0; i < 30; i++) {
			base[i] = -i * m;
			changed[i] = i;
		}

		const struct kp_shift shift = between(base, n, changed, m);

		cr_expect(shift.low == table[row][2] && shift.high == n * m - 1 - table[row][2],
			  "%d and %d: %f", n, m, shift.low);
	}
}

/* The chance that Student's t is above `t`, from its density by the midpoint rule. */
static double student_tail(double t, double freedom)
{
	const int nr_steps = 200000;
	const double step = t / nr_steps;
	double area = 0;

	for (int i = 0; i < nr_steps; i++)
		area += step * pow(1 + pow((i + 0.5) * step, 2) / freedom, -(freedom + 1) / 2);
	return 0.5 - area * tgamma((freedom + 1) / 2) / tgamma(freedom / 2) / sqrt(freedom * M_PI);
}

Test(statistics, welch_intervals_leave_half_a_percent_at_each_end)
{
	/* A side without spread adds no degrees of freedom. Two sides that are alike add theirs. */
	static const struct {
		double base[4], changed[4];
		size_t length;
		double squared_error, freedom;
	} cases[] = {
		{ { 5, 5 }, { 14, 16 }, 2, 1, 1 },
		{ { 4, 6 }, { 14, 16 }, 2, 2, 2 },
		{ { 4, 4, 4, 8 }, { 15, 15, 15, 15 }, 4, 1, 3 },
		{ { 2, 5, 8 }, { 12, 15, 18 }, 3, 6, 4 },
		{ { 4, 4, 4, 8 }, { 13.5, 13.5, 13.5, 19.5 }, 4, 3.25, 5 }, /* 5.2, rounded down */
		{ { 4, 4, 4, 8 }, { 14, 14, 14, 18 }, 4, 2, 6 },
	};

	kp_each_in(known, cases, LENGTH(cases)) {
		const struct kp_shift shift =
			between(known->base, known->length, known->changed, known->length);
		const double t = (shift.high - 10) / sqrt(known->squared_error);

		cr_expect_float_eq(shift.low + shift.high, 20, 1e-9);
		cr_expect_float_eq(student_tail(t, known->freedom), 0.005, 0.00001,
				   "t is %f for %.0f degrees of freedom", t, known->freedom);
	}
}

static double normal(void)
{
	return sqrt(-2 * log(1 - drand48())) * cos(2 * M_PI * drand48());
}

Test(statistics, intervals_hold_the_truth_99_times_in_100)
{
	static const size_t sizes[] = { 2, 3, 4, 5, 7, 12, 31 };
	double base[31], changed[31];

	srand48(3);
	kp_each_in(size, sizes, LENGTH(sizes)) {
		int nr_misses = 0;

		for (int round = 0; round < 2000; round++) {
			for (size_t i = 0; i < *size; i++) {
				base[i] = 100 + 10 * normal();
				changed[i] = 105 + 10 * normal();
			}
			kp_arena_reset(&arena);
			nr_misses += kp_shift_judge((struct kp_shift[]){ between(base, *size,
										 changed, *size) },
						    5) != KP_INCONCLUSIVE;
		}
		cr_expect_leq(nr_misses, 32, "%zu runs: %d", *size, nr_misses);
	}
}

Test(statistics, student_quantiles)
{
	static const size_t freedoms[] = { 2, 3, 9, 30, 121 };

	kp_each_in(freedom, freedoms, LENGTH(freedoms))
		cr_expect_float_eq(
			student_tail(kp_student_quantile(1e-4, *freedom), (double)*freedom), 1e-4,
			1e-6);
}

/* Noise that a pair shares, noise of its own, and now and then a much slower run. */
static void add_pair(double *base, double *changed, double ratio)
{
	const double machine = 100 * exp(0.06 * normal());

	*base = machine * exp(0.045 * normal()) * (drand48() < 0.03 ? 1.6 : 1);
	*changed = ratio * machine * exp(0.045 * normal()) * (drand48() < 0.03 ? 1.6 : 1);
}

/* As `kpshim bench` does, against a limit of 5%. */
static enum kp_verdict run_until_settled(double ratio, size_t nr_limits)
{
	double base[160], changed[160];
	enum kp_verdict verdict = KP_INCONCLUSIVE;

	for (size_t n = 0, look = KP_FIRST_LOOK; verdict == KP_INCONCLUSIVE && look <= LENGTH(base);
	     look = kp_next_look(n)) {
		for (; n < look; n++)
			add_pair(&base[n], &changed[n], ratio);
		kp_arena_reset(&arena);

		const struct kp_shift shift = kp_shift_of_pairs(
			&arena, (struct kp_values){ base, n }, (struct kp_values){ changed, n },
			kp_look_tail(nr_limits), true);

		cr_assert_float_eq(shift.changed - shift.base, shift.estimate, 1e-9);
		verdict = kp_shift_judge(&shift, 0.05 * shift.base);
	}
	return verdict;
}

Test(statistics, stopping_early_keeps_false_alarms_under_one_in_100)
{
	int nr_alarms = 0, nr_caught = 0;

	srand48(5);
	/* The worst case: each of ten benchmarks is right on its limit. */
	for (int i = 0; i < 1000 * 10; i++)
		nr_alarms += run_until_settled(1.05, 10) == KP_EXCEEDED;
	for (int i = 0; i < 200; i++)
		nr_caught += run_until_settled(1.1, 10) == KP_EXCEEDED;
	cr_expect_leq(nr_alarms, 10);
	cr_expect_geq(nr_caught, 195);
}

static struct kp_shift shift_of(size_t n, double rise, double noise)
{
	static double base[KP_MAX_COMPARED_RUNS], changed[KP_MAX_COMPARED_RUNS];

	for (size_t i = 0; i < n; i++) {
		base[i] = 100 * exp(noise * normal());
		changed[i] = (100 + rise) * exp(noise * normal());
	}
	kp_arena_reset(&arena);
	return between(base, n, changed, n);
}

Test(statistics, the_advised_runs_mostly_settle_it)
{
	static const struct {
		size_t nr_runs;
		double rise, noise;
	} cases[] = {
		{ 2, 10, 0.03 }, { 3, 10, 0.05 }, { 7, 10, 0.05 }, { 7, 0, 0.05 }, { 15, 15, 0.15 }
	};

	srand48(7);
	kp_each_in(known, cases, LENGTH(cases)) {
		const double enough =
			2 * pow((2.58 + 1.28) * 100 * known->noise / (known->rise - 5), 2);
		int nr_advised = 0, nr_settled = 0, nr_wasteful = 0;

		while (nr_advised < 200) {
			struct kp_shift shift = shift_of(known->nr_runs, known->rise, known->noise);
			const size_t needed = kp_shift_runs_needed(&shift, 5);

			if (kp_shift_judge(&shift, 5) != KP_INCONCLUSIVE || !needed)
				continue;
			nr_advised++;
			nr_wasteful += (double)needed > 3 * enough;
			shift = shift_of(KP_MIN(needed, 150), known->rise, known->noise);
			nr_settled += kp_shift_judge(&shift, 5) != KP_INCONCLUSIVE;
		}
		cr_expect_geq(nr_settled, 130, "%zu runs, +%.0f: %d", known->nr_runs, known->rise,
			      nr_settled);
		cr_expect_leq(nr_wasteful, 80, "%zu runs, +%.0f: %d", known->nr_runs, known->rise,
			      nr_wasteful);
	}
}

Test(statistics, a_change_is_the_difference_of_its_row_and_within_its_interval)
{
	srand48(9);
	for (int round = 0; round < 2000; round++) {
		const struct kp_shift shift = shift_of(2 + (size_t)round % 9, 3, 0.5);

		cr_assert(shift.estimate == shift.changed - shift.base &&
			  shift.low <= shift.estimate && shift.estimate <= shift.high);
	}
}
