/* The search for steps and drift, by seeded simulation. */
#include "core/trend/course.h"
#include "tests/support/support.h"

#include <math.h>
#include <stdlib.h>

#define LONGEST 1000
#define TRIALS 1000

enum noise {
	NORMAL,
	HEAVY,
	SPIKY,
	LINGERING,
	NR_NOISES
};

static const char *const noise_names[] = { "normal", "heavy", "spiky", "lingering" };
static struct kp_arena arena;
static unsigned short seed[3] = { 1, 2, 3 };
static double values[LONGEST];

static double normal(void)
{
	return sqrt(-2 * log(1 - erand48(seed))) * cos(2 * M_PI * erand48(seed));
}

/* Heavy is Student's with 3 degrees, spiky has 1 point in 30 much higher, and lingering
 * neighbours correlate at 0.6. */
static void make_flat(size_t length, enum noise noise, double deviation)
{
	double state = normal();

	for (size_t i = 0; i < length; i++) {
		state = noise == LINGERING ? 0.6 * state + 0.8 * normal() : normal();
		if (noise == HEAVY)
			state /= sqrt((pow(normal(), 2) + pow(normal(), 2) + pow(normal(), 2)) / 3);
		if (noise == SPIKY && erand48(seed) < 1.0 / 30)
			state += 5 + 25 * erand48(seed);
		values[i] = 1e9 * exp(deviation * state);
	}
}

static void scale(size_t first, size_t end, double factor)
{
	for (size_t i = first; i < end; i++)
		values[i] *= factor;
}

static void ramp(size_t first, size_t end, double rate)
{
	for (size_t i = first; i < end; i++)
		values[i] *= pow(1 + rate, (double)(i - first));
}

static struct kp_course follow(size_t length, bool is_simulated, double spread)
{
	kp_arena_reset(&arena);
	return kp_course_of(&arena,
			    &(struct kp_measurements){ values, length, 1, spread, is_simulated });
}

static bool has_only_step(const struct kp_course *course, size_t at, size_t slack)
{
	return course->steps.length == 1 && course->steps.items->at + slack >= at &&
	       course->steps.items->at <= at + slack;
}

Test(course, flat_noise_is_steady)
{
	static const size_t lengths[] = { 5, 10, 30, 200, 1000 };

	for (enum noise noise = 0; noise < NR_NOISES; noise++) {
		for (size_t i = 0; i < LENGTH(lengths); i++) {
			int alarms = 0;

			for (int trial = 0; trial < TRIALS; trial++) {
				make_flat(lengths[i], noise, 0.02);

				const struct kp_course course = follow(lengths[i], false, NAN);

				alarms += course.steps.length || course.drift != 0;
			}
			cr_log_info("%s, %zu points: %d", noise_names[noise], lengths[i], alarms);
			cr_expect_leq(alarms,
				      noise == NORMAL	   ? 15
				      : noise == LINGERING ? 100
							   : 60,
				      "%s, %zu points: %d", noise_names[noise], lengths[i], alarms);
		}
	}
}

Test(course, steps_are_found_and_placed)
{
	static const struct {
		size_t length, at, slack;
		double factor;
		int fewest;
	} cases[] = { { 200, 120, 0, 1.1, 900 },   { 200, 120, 2, 1.05, 850 },
		      { 200, 120, 10, 1.03, 600 }, { 200, 198, 0, 1.3, 900 },
		      { 30, 12, 0, 0.8, 900 },	   { 8, 4, 0, 1.5, 850 } };

	for (size_t i = 0; i < LENGTH(cases); i++) {
		for (enum noise noise = NORMAL; noise <= HEAVY; noise++) {
			int found = 0;

			for (int trial = 0; trial < TRIALS; trial++) {
				make_flat(cases[i].length, noise, noise == HEAVY ? 0.014 : 0.02);
				scale(cases[i].at, cases[i].length, cases[i].factor);

				const struct kp_course course = follow(cases[i].length, false, NAN);

				found += has_only_step(&course, cases[i].at, cases[i].slack) &&
					 course.drift == 0;
			}
			cr_log_info("case %zu, %s: %d", i, noise_names[noise], found);
			cr_expect_geq(found, cases[i].fewest, "case %zu: %d", i, found);
		}
	}
}

Test(course, a_ramp_is_drift_and_no_staircase)
{
	int whole = 0, late = 0, with_step = 0;

	for (int trial = 0; trial < TRIALS; trial++) {
		make_flat(200, NORMAL, 0.02);
		ramp(0, 200, 0.0005);

		struct kp_course course = follow(200, false, NAN);

		whole += !course.steps.length && fabs(course.drift - 0.105) < 0.02;
		scale(100, 200, 1.2);
		course = follow(200, false, NAN);
		with_step += has_only_step(&course, 100, 0) && course.drift > 0.02;
		make_flat(200, NORMAL, 0.02);
		ramp(100, 200, 0.002);
		course = follow(200, false, NAN);
		late += !course.steps.length && fabs(course.drift - 0.22) < 0.04;
	}
	cr_log_info("whole %d, late %d, with a step %d", whole, late, with_step);
	cr_expect_geq(whole, 970);
	cr_expect_geq(late, 950);
	cr_expect_geq(with_step, 900);
}

Test(course, a_spike_is_no_step_and_the_last_point_is_a_suspect)
{
	make_flat(50, NORMAL, 0.01);
	scale(0, 1, 2);
	scale(20, 21, 3);
	scale(49, 50, 1.5);

	const struct kp_course course = follow(50, false, NAN);

	cr_expect(!course.steps.length && course.drift == 0);
	cr_expect_eq(course.suspect.at, 49);
	cr_expect(fabs(kp_step_change(&course.suspect) - 0.5) < 0.05);
}

Test(course, few_points_lean_on_their_repeats)
{
	make_flat(2, NORMAL, 0);
	scale(1, 2, 1.3);
	cr_expect_eq(follow(2, false, 0.01).steps.length, 1);
	cr_expect_eq(follow(2, false, 0.15).steps.length, 0);
	cr_expect_eq(follow(2, false, NAN).steps.length, 0);
	cr_expect_eq(follow(1, false, 0.01).steps.length, 0);
}

Test(course, small_counts_move_only_by_much)
{
	for (size_t i = 0; i < 200; i++)
		values[i] = i < 100 ? (i / 10) % 2 : 90000;

	const struct kp_course course = follow(200, false, NAN);

	cr_expect(has_only_step(&course, 100, 0) && course.drift == 0);
}

Test(course, every_exact_step_is_found)
{
	make_flat(200, NORMAL, 0);
	ramp(0, 200, 0.0005);
	scale(1, 200, 1.005);
	scale(70, 71, 1.01);
	scale(120, 200, 1.004);
	scale(199, 200, 0.99);

	const struct kp_course course = follow(200, true, NAN);
	const struct kp_step *steps = course.steps.items;

	cr_assert_eq(course.steps.length, 4);
	cr_expect(steps[0].at == 1 && steps[1].at == 70 && steps[2].at == 71 && steps[3].at == 199);
	cr_expect(fabs(course.drift - (pow(1.0005, 195) * 1.004 - 1)) < 1e-9);
}

Test(course, simulated_counts_that_jitter_are_noisy)
{
	make_flat(100, NORMAL, 0.005);
	scale(60, 100, 1.05);

	const struct kp_course course = follow(100, true, NAN);

	cr_expect(!course.is_exact && has_only_step(&course, 60, 0));
}
