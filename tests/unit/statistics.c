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
