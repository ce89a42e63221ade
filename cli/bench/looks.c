/* When a benchmark has run enough. */
#include "cli/bench/bench.h"
#include "cli/bench/events.h"
#include "core/base/sys.h"

#include <math.h>

/* Without a verdict to settle. */
#define USUAL_RUNS 10
/* Even when the time is spent. */
#define FEWEST_RUNS 2
/* Beyond this many times a baseline's runs, it is the baseline's noise that counts. */
#define MOST_AGAINST_BASELINE 4

double kp_bench_tail(const struct kp_bench *bench)
{
	size_t nr_limits = 0;

	kp_each(entrant, &bench->entrants)
		nr_limits += entrant->recipe->limits.length;
	return kp_look_tail(nr_limits);
}

static void add_course(struct kp_entrant *entrant, bool simulates)
{
	const struct kp_recipe *recipe = entrant->recipe;

	entrant->courses[entrant->nr_courses++] =
		(struct kp_course){ .simulates = simulates,
				    .events = kp_events_for(recipe, simulates),
				    .limits = kp_limits_for(recipe, simulates),
				    .next_look = 1 };
}

void kp_entrant_init(struct kp_entrant *entrant)
{
	add_course(entrant, entrant->recipe->simulates);
	if (entrant->recipe->simulates && kp_limits_for(entrant->recipe, false).length)
		add_course(entrant, false);
}

bool kp_entrant_is_settled(const struct kp_entrant *entrant)
{
	return entrant->failure || (entrant->courses[0].is_settled &&
				    entrant->courses[entrant->nr_courses - 1].is_settled);
}

struct kp_course *kp_entrant_next_course(struct kp_entrant *entrant)
{
	const bool has_time = kp_clock_ns(CLOCK_MONOTONIC) < entrant->turn_ends_ns;

	kp_each_in(course, entrant->courses, (entrant->failure ? 0 : entrant->nr_courses))
		if (!course->is_settled &&
		    (has_time ||
		     course->nr_rounds < (size_t)KP_MAX(entrant->recipe->nr_runs, FEWEST_RUNS)))
			return course;
	return NULL;
}

static struct kp_report *read_runs(struct kp_inputs *inputs, const struct kp_strings *files,
				   const char *name)
{
	inputs->catalog.keeps_rows = true;
	kp_each(path, files)
		kp_inputs_add(inputs, *path);
	kp_inputs_merge(inputs, KP_BY_ROUTINE);

	const struct kp_reports all = kp_inputs_benchmarks(inputs);

	/* Its processes may have given themselves other names. */
	kp_each(report, &all)
		if (kp_equal((*report)->benchmark, name))
			return *report;
	return *all.items;
}

/* The timed runs' series join the simulated ones, so that one report holds the benchmark. */
static struct kp_report *read_side(const struct kp_entrant *entrant, size_t side,
				   struct kp_inputs inputs[2])
{
	struct kp_report *report =
		read_runs(&inputs[0], &entrant->courses[0].files[side], entrant->recipe->name);

	if (entrant->courses[1].nr_rounds) {
		const struct kp_report *timed = read_runs(
			&inputs[1], &entrant->courses[1].files[side], entrant->recipe->name);

		kp_each(series, &timed->repeats->series)
			if (series->basis && !kp_repeats_find(report->repeats, series->kind,
							      series->name, series->event))
				*kp_push(&report->arena, &report->repeats->series) = *series;
	}
	return report;
}

void kp_entrant_read(const struct kp_bench *bench, const struct kp_entrant *entrant,
		     struct kp_measured *measured, struct kp_comparison *comparison)
{
	comparison->expects_failure = entrant->recipe->exit_status;
	comparison->failure = entrant->failure;
	if (entrant->failure || !entrant->courses->nr_rounds) {
		comparison->standing = entrant->failure ? KP_FAILED : KP_NOT_RUN;
		return;
	}
	comparison->reports[0] = entrant->first_side ? entrant->baseline
						     : read_side(entrant, 0, measured->inputs[0]);
	comparison->reports[1] = measured->changed = read_side(entrant, 1, measured->inputs[1]);
	comparison->standing = comparison->reports[0]	    ? KP_COMPARED
			       : bench->gate.terms.paths[0] ? KP_NEW
							    : KP_MEASURED;
	if (entrant->nr_courses > 1 && !entrant->courses[1].nr_rounds)
		comparison->limits = entrant->courses[0].limits;
}

void kp_measured_deinit(struct kp_measured *measured)
{
	for (size_t i = 0; i < 4; i++)
		kp_inputs_deinit(&measured->inputs[i / 2][i % 2]);
}

/* Two sides that agree have shown that they repeat. Otherwise a second run of each shows it. */
static bool sides_agree(const struct kp_comparison *comparison)
{
	kp_each(finding, &comparison->findings)
		if (finding->is_exact &&
		    !(fabs(finding->shift.estimate) <= KP_REPEATING_SPREAD * finding->shift.base))
			return false;
	return comparison->standing == KP_COMPARED && comparison->verdict == KP_WITHIN;
}

static bool wants_runs(const struct kp_entrant *entrant, const struct kp_course *course,
		       const struct kp_comparison *comparison)
{
	const size_t nr_rounds = course->nr_rounds, nr_asked = (size_t)entrant->recipe->nr_runs;
	bool is_open = false;

	if (nr_rounds < nr_asked)
		return true;
	if (course->simulates && !comparison->varies)
		return nr_rounds == 1 && !sides_agree(comparison);
	if (!comparison->has_limits)
		return nr_rounds < (nr_asked ? nr_asked : USUAL_RUNS);
	if (nr_rounds < KP_FIRST_LOOK)
		return true;
	kp_each(finding, &comparison->findings)
		is_open |= finding->wants_runs &&
			   (!entrant->baseline ||
			    nr_rounds < MOST_AGAINST_BASELINE *
						KP_MAX(kp_comparison_rounds(comparison, 0, finding),
						       KP_FIRST_LOOK));
	return is_open && comparison->verdict != KP_EXCEEDED && nr_rounds < KP_MAX_ROUNDS;
}

static size_t next_look(const struct kp_entrant *entrant, const struct kp_course *course,
			const struct kp_comparison *comparison)
{
	const size_t nr_asked = (size_t)entrant->recipe->nr_runs;

	if (course->nr_rounds < nr_asked)
		return nr_asked;
	if (course->simulates && course->nr_rounds == 1)
		return 2;
	return comparison->has_limits ? kp_next_look(course->nr_rounds) : USUAL_RUNS;
}

void kp_course_look(const struct kp_bench *bench, struct kp_entrant *entrant,
		    struct kp_course *course)
{
	if (course->nr_rounds < course->next_look)
		return;

	KP_CLEANUP(kp_measured_deinit) struct kp_measured measured = { 0 };
	struct kp_comparison comparison = { .terms = &bench->gate.terms, .limits = course->limits };

	kp_entrant_read(bench, entrant, &measured, &comparison);
	kp_compare(&comparison);
	/* The verdict at the end says why it cannot be compared, and a baseline may want its runs.
	 */
	course->is_settled = !wants_runs(entrant, course, &comparison);
	course->next_look = next_look(entrant, course, &comparison);
	kp_arena_deinit(&comparison.arena);
}
