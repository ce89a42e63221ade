#include "core/trend/course.h"

#include "core/trend/noise.h"
#include "core/trend/partition.h"

#include <math.h>

/* These are in deviations. */
#define SPIKE 3
#define SURE_STEP 4.5
#define SURE_DRIFT 3
#define SUSPECT 6

/* Fewer points show little of their noise, so the repeats' spread is asked too. */
#define FEW_POINTS 8
#define FEWEST_FOR_NOISE 5
#define FEWEST_FOR_JITTER 20
/* Simulated counts that vary by more would often cross the smallest step by chance. */
#define MOST_JITTER (KP_SMALLEST_STEP / 5)
#define LEAST_NOISE 1e-4
/* A few points agree by luck. This, over the square of their number, is the least noise. */
#define LUCK 0.2
#define FEWEST_GRAINS 2
/* So that a change of just the threshold is not lost to rounding. */
#define ROUNDING 1e-9

/* A noisy series, on the scale log(value + offset), where its noise is the same at all levels. */
struct fit {
	const struct kp_measurements *measured;
	double offset;
	double deviation; /* of a point, as it counts towards a mean */
	struct kp_segments segments;
};

double kp_step_change(const struct kp_step *step)
{
	return step->after == step->before ? 0 : (step->after - step->before) / fabs(step->before);
}

static bool reaches(double change, double smallest)
{
	return fabs(change) >= smallest - ROUNDING;
}

static double *logarithms(struct kp_arena *arena, const struct kp_measurements *measured,
			  double offset)
{
	double *logs = kp_arena_take(arena, measured->length * sizeof(*logs));

	for (size_t i = 0; i < measured->length; i++)
		logs[i] = log(fmax(measured->values[i], 0) + offset);
	return logs;
}

static void add_drift(struct kp_course *course, double factor, size_t first, size_t last)
{
	course->drift = (1 + course->drift) * factor - 1;
	course->drift_first = course->drift_last ? course->drift_first : first;
	course->drift_last = last;
}

static void follow_exact(struct kp_arena *arena, const struct kp_measurements *measured,
			 struct kp_course *course)
{
	for (size_t i = 1; i < measured->length; i++) {
		const struct kp_step step = { i, measured->values[i - 1], measured->values[i] };
		const double change = kp_step_change(&step);

		if (reaches(change, KP_SMALLEST_STEP))
			*kp_push(arena, &course->steps) = step;
		else if (change != 0)
			add_drift(course, 1 + change, i - 1, i);
	}
}

static double fitted(const struct fit *fit, const struct kp_segment *segment, size_t at)
{
	const double value = exp(kp_segment_value(segment, at)) - fit->offset;

	return value < fit->measured->grain / 1000 ? 0 : value;
}

static bool is_large(const struct fit *fit, const struct kp_step *step)
{
	return reaches(kp_step_change(step), KP_SMALLEST_STEP) &&
	       reaches((step->after - step->before) / fit->measured->grain, FEWEST_GRAINS);
}

/* What it adds to the sum of squares if the segments join: about the least, over the points from
 * `at` to `last` in either direction. Those on the way go over to the other segment. */
static double cost_of_joining(const struct kp_segment *right, size_t at, size_t last)
{
	const struct kp_segment *left = right - 1;
	double lowest = INFINITY, moved = 0;

	for (;; at = at < last ? at + 1 : at - 1) {
		const double gap = kp_segment_value(right, at) - kp_segment_value(left, at);
		const double variance =
			kp_segment_variance(left, at) + kp_segment_variance(right, at);

		lowest = fmin(lowest, moved + gap * gap / variance);
		moved += gap * gap;
		if (at == last)
			return lowest;
	}
}

/* Two segments may also meet in a bend nearby, or differ by too little. */
static void add_step(struct kp_arena *arena, const struct fit *fit, const struct kp_segment *right,
		     struct kp_course *course)
{
	const struct kp_segment *left = right - 1;
	const size_t at = right->first;
	const struct kp_step step = { at, fitted(fit, left, at - 1), fitted(fit, right, at) };
	const double cost = fmin(cost_of_joining(right, at - 1, left->first),
				 cost_of_joining(right, at, at + right->length - 1));

	if (is_large(fit, &step) && sqrt(cost) > SURE_STEP * fit->deviation)
		*kp_push(arena, &course->steps) = step;
}

/* Adds what the course changes from one segment to another, with no step between them. */
static void drift_over(const struct fit *fit, const struct kp_segment *first,
		       const struct kp_segment *last, struct kp_course *course)
{
	const size_t start = first->first, end = last->first + last->length - 1;
	const double from = fitted(fit, first, start), to = fitted(fit, last, end);
	const double rise = kp_segment_value(last, end) - kp_segment_value(first, start);
	const double variance = kp_segment_variance(first, start) + kp_segment_variance(last, end);
	const double grain = fit->measured->grain;

	if (fabs(rise) > SURE_DRIFT * fit->deviation * sqrt(variance) &&
	    fabs(to - from) >= FEWEST_GRAINS * grain)
		add_drift(course, fmax(to, grain) / fmax(from, grain),
			  first->slope != 0 ? start : start + first->length - 1,
			  last->slope != 0 ? end : last->first);
}

static void follow_segments(struct kp_arena *arena, const struct fit *fit, struct kp_course *course)
{
	const struct kp_segment *since = fit->segments.items;

	kp_each(segment, &fit->segments) {
		const size_t nr_steps = course->steps.length;
		const size_t first = segment->first, last = first + segment->length - 1;

		*kp_push(arena, &course->stretches) =
			(struct kp_stretch){ first, last, fitted(fit, segment, first),
					     fitted(fit, segment, last) };
		if (first)
			add_step(arena, fit, segment, course);
		if (course->steps.length > nr_steps) {
			drift_over(fit, since, segment - 1, course);
			since = segment;
		}
	}
	drift_over(fit, since, &fit->segments.items[fit->segments.length - 1], course);
}

/* Only the next commit can tell whether the last one brought a step or was disturbed. */
static void suspect_last(const struct fit *fit, struct kp_course *course)
{
	const size_t at = fit->measured->length - 1;
	const struct kp_segment *segment = &fit->segments.items[fit->segments.length - 1];
	const struct kp_step step = { at, fitted(fit, segment, at), fit->measured->values[at] };
	const double jump = log(fmax(step.after, 0) + fit->offset) - kp_segment_value(segment, at);

	if (is_large(fit, &step) && fabs(jump) > SUSPECT * fit->deviation)
		course->suspect = step;
}

static bool leans_on_repeats(const struct kp_measurements *measured)
{
	return measured->length < FEW_POINTS && !isnan(measured->spread);
}

static double deviation_of(const struct kp_measurements *measured, double by_differences)
{
	const double length = (double)measured->length;
	const double least = fmax(LEAST_NOISE, LUCK / pow(fmax(length, FEWEST_FOR_NOISE), 2));

	if (leans_on_repeats(measured))
		by_differences = fmax(measured->length < FEWEST_FOR_NOISE ? 0 : by_differences,
				      measured->spread);
	return fmax(by_differences, least);
}

static void follow_noisy(struct kp_arena *arena, struct kp_arena *scratch,
			 const struct kp_measurements *measured, struct kp_noise noise,
			 struct kp_course *course)
{
	const double length = (double)measured->length;
	const double deviation = deviation_of(measured, noise.deviation);
	/* With this offset, a deviation is that share of the value, and one grain more. The fewer
	 * the points, the likelier it is that the deviation came out too low. */
	struct fit fit = { .measured = measured,
			   .offset = measured->grain / deviation,
			   .deviation = deviation * noise.inertia * (1 + 3 / length) };
	const double variance = pow(fit.deviation, 2);
	double *logs = logarithms(scratch, measured, fit.offset);

	if (!leans_on_repeats(measured))
		kp_remove_spikes(logs, measured->length, SPIKE * deviation);
	fit.segments =
		kp_partition(scratch, logs, measured->length,
			     (struct kp_prices){ .segment = (2 * log(length) + 10) * variance,
						 .slope = 12 * variance,
						 .shortest = leans_on_repeats(measured) ? 1 : 2 });
	course->noise = deviation;
	follow_segments(arena, &fit, course);
	suspect_last(&fit, course);
}

/* Threads and clocks make even simulated counts vary. */
static bool has_jitter(const struct kp_measurements *measured, struct kp_noise noise)
{
	return measured->spread > MOST_JITTER || (measured->length >= FEWEST_FOR_JITTER &&
						  noise.reverts && noise.deviation > MOST_JITTER);
}

struct kp_course kp_course_of(struct kp_arena *arena, const struct kp_measurements *measured)
{
	KP_CLEANUP(kp_arena_deinit) struct kp_arena scratch = { 0 };
	const struct kp_noise noise = kp_noise_of(
		&scratch, logarithms(&scratch, measured, measured->grain), measured->length);
	struct kp_course course = { .is_exact = measured->is_simulated &&
						!has_jitter(measured, noise) };

	if (course.is_exact)
		follow_exact(arena, measured, &course);
	else if (measured->length > 1)
		follow_noisy(arena, &scratch, measured, noise, &course);
	if (!reaches(course.drift, KP_SMALLEST_DRIFT))
		course.drift = 0;
	return course;
}
