#include "core/report/compare.h"

#include "core/events/names.h"

#include <errno.h>
#include <float.h>
#include <string.h>

static const struct kp_column *column_of(const struct kp_side *side, const char *name)
{
	static const struct kp_column elapsed = { .name = "elapsed", .unit = "ns" };
	const size_t at = kp_report_find_event(side->report, name);

	return at != KP_NOT_FOUND		       ? &side->report->events.items[at]
	       : kp_equal_any_case(name, elapsed.name) ? &elapsed
						       : NULL;
}

static int explain_missing(const struct kp_side *side, const char *name, struct kp_error *err)
{
	const struct kp_column *event = column_of(side, name);
	struct kp_nearest nearest;

	if (event)
		return kp_fail(err, -ENOENT, "'%s' was not counted in %s: %s", name, side->path,
			       event->reason ? event->reason : "a run has no value for it");
	kp_nearest_init(&nearest, name);
	kp_each(other, &side->report->events)
		kp_nearest_offer(&nearest, other->name);
	return kp_fail(err, -ENOENT, "%s has no event '%s'%s%s%s", side->path, name,
		       *nearest.best ? "; did you mean '" : "", nearest.best,
		       *nearest.best ? "'?" : "");
}

/* The wall time, and the kernel's software events: clocks, faults, switches and migrations. */
static bool would_measure_the_engine(const char *event)
{
	struct perf_event_attr attr = { 0 };
	char name[64];

	kp_format(name, sizeof(name), "%s", event);
	*strchrnul(name, ':') = '\0';
	return kp_equal_any_case(name, "elapsed") ||
	       (!kp_generic_resolve(name, &attr) && attr.type == PERF_TYPE_SOFTWARE);
}

static void judge(struct kp_comparison *comparison, struct kp_finding *finding,
		  const struct kp_series series[2])
{
	const struct kp_shift *shift = &finding->shift;
	/* An exact count can land on its limit, which rounding must not put below it. */
	const double allowed = finding->limit->amount *
			       (finding->limit->is_relative ? shift->base : 1) *
			       (comparison->is_exact ? 1 + 4 * DBL_EPSILON : 1);

	finding->verdict = kp_shift_judge(shift, allowed);
	if (finding->limit->is_relative && shift->base == 0) {
		finding->verdict = KP_INCONCLUSIVE;
		finding->advice = "the baseline is zero, so only an absolute limit can decide";
	} else if (series[finding->verdict != KP_EXCEEDED].partial) {
		finding->verdict = KP_INCONCLUSIVE;
		finding->advice =
			"a total is partial, and the work that it misses could change the verdict";
	} else if (finding->verdict == KP_INCONCLUSIVE) {
		finding->runs_needed = kp_shift_runs_needed(shift, allowed);
		finding->advice = finding->runs_needed
					  ? kp_arena_format(&comparison->arena,
							    "about %zu runs a side would settle it",
							    finding->runs_needed)
					  : "the change is too near the limit for 1000 runs a side "
					    "to settle it";
	}
	comparison->verdict = KP_MAX(comparison->verdict, finding->verdict);
}

static int add_finding(struct kp_comparison *comparison, const char *name,
		       const struct kp_limit *limit, struct kp_error *err)
{
	const struct kp_side *sides = comparison->sides;
	const struct kp_column *event = NULL;
	struct kp_series series[2] = { 0 };

	if (comparison->is_exact && would_measure_the_engine(name))
		return kp_fail(err, -ENOENT,
			       "'%s' of a simulated run would measure the engine, not the program: "
			       "limit 'instructions', or measure both sides without --simulate",
			       name);
	for (size_t i = 0; i < 2; i++) {
		event = column_of(&sides[i], name);
		if (event)
			series[i] = kp_catalog_series(sides[i].catalog, event->name);
		if (!event || !series[i].basis)
			return explain_missing(&sides[i], name, err);
	}
	if (!kp_equal(series[0].basis, series[1].basis) || kp_equal(series[0].basis, "mixed"))
		return kp_fail(err, -EINVAL,
			       "'%s' differs in source or scope, so it cannot be compared: (%s) in "
			       "%s, (%s) in %s",
			       name, series[0].basis, sides[0].path, series[1].basis,
			       sides[1].path);
	if (limit && !limit->is_relative && limit->amount > 0 &&
	    limit->is_time != kp_equal(event->unit, "ns"))
		return kp_fail(err, -EINVAL,
			       limit->is_time
				       ? "'%s' is no time: give its limit as a number, or with %%"
				       : "'%s' is a time: give its limit with a unit, such as 5ms, "
					 "or with %%",
			       name);

	struct kp_finding *finding = kp_push(&comparison->arena, &comparison->findings);

	*finding =
		(struct kp_finding){ .event = event->name,
				     .unit = event->unit,
				     .limit = limit,
				     .shift = kp_shift_between(&comparison->arena, series[0].values,
							       series[0].length, series[1].values,
							       series[1].length) };
	if (limit)
		judge(comparison, finding, series);
	return 0;
}

static void warn_if_different(struct kp_comparison *comparison, const char *what, const char *base,
			      const char *changed)
{
	if (base && changed && !kp_equal(base, changed))
		kp_strings_addf(&comparison->arena, &comparison->warnings,
				"the %s differs: '%.*s' against '%.*s'", what, 200, base, 200,
				changed);
}

/* The runs of one side can differ too, so each is held against the baseline's. */
static void warn_of_simulators(struct kp_comparison *comparison)
{
	const char *first = comparison->sides[0].report->host.simulator;
	struct kp_strings seen = { 0 };

	kp_each_in(side, comparison->sides, 2) {
		kp_each(launch, &side->catalog->launches) {
			if (launch->is_stale || !launch->simulator ||
			    kp_strings_have(&seen, launch->simulator))
				continue;
			kp_strings_add(&comparison->arena, &seen, launch->simulator);
			warn_if_different(comparison, "simulator's version or cache model", first,
					  launch->simulator);
		}
	}
}

static void add_warnings(struct kp_comparison *comparison)
{
	const struct kp_report *base = comparison->sides[0].report,
			       *changed = comparison->sides[1].report;

	if (comparison->is_exact) {
		warn_of_simulators(comparison);
		warn_if_different(comparison, "architecture", base->host.arch, changed->host.arch);
	} else {
		warn_if_different(comparison, "CPU", base->host.cpu, changed->host.cpu);
		warn_if_different(comparison, "kernel", base->host.kernel, changed->host.kernel);
	}
	if (comparison->sides[0].catalog->repeats.length !=
	    comparison->sides[1].catalog->repeats.length)
		kp_strings_addf(
			&comparison->arena, &comparison->warnings,
			"the sides add up different numbers of commands or ranks: %zu against %zu",
			comparison->sides[0].catalog->repeats.length,
			comparison->sides[1].catalog->repeats.length);
	kp_each_in(side, comparison->sides, 2) {
		size_t nr_failed = 0;

		kp_each(launch, &side->catalog->launches)
			nr_failed += launch->failed && !launch->is_stale;
		if (nr_failed)
			kp_strings_addf(&comparison->arena, &comparison->warnings,
					"the command failed in %zu of the runs in %s", nr_failed,
					side->path);
	}
}

static void add_unlimited(struct kp_comparison *comparison, const char *name)
{
	struct kp_error err;

	kp_each(finding, &comparison->findings)
		if (finding->limit && kp_equal_any_case(finding->event, name))
			return;
	if (add_finding(comparison, name, NULL, &err) == -EINVAL)
		kp_strings_addf(&comparison->arena, &comparison->warnings, "%s", err.text);
}

static int check_sources(struct kp_comparison *comparison, struct kp_error *err)
{
	const struct kp_side *sides = comparison->sides;
	bool is_simulated[2] = { false, false };

	for (size_t i = 0; i < 2; i++) {
		bool is_real = false;

		kp_each(launch, &sides[i].catalog->launches) {
			is_simulated[i] |= launch->is_simulated && launch->is_chosen;
			is_real |= launch->is_real && launch->is_chosen;
		}
		if (is_simulated[i] && is_real)
			return kp_fail(err, -EINVAL,
				       "%s has both simulated and real runs, which do not count "
				       "the same things: "
				       "keep them in separate directories",
				       sides[i].path);
	}
	if (is_simulated[0] != is_simulated[1])
		return kp_fail(err, -EINVAL,
			       "simulated counts cannot be held against real ones: measure both "
			       "sides with "
			       "--simulate, or both without (%s is simulated, and %s is not)",
			       sides[is_simulated[1]].path, sides[is_simulated[0]].path);
	comparison->is_exact = is_simulated[0];
	return 0;
}

int kp_compare(struct kp_comparison *comparison, const struct kp_limit *limits, size_t nr_limits,
	       struct kp_error *err)
{
	const struct kp_report *base = comparison->sides[0].report;

	if (check_sources(comparison, err))
		return -EINVAL;
	comparison->has_limits = nr_limits;
	kp_each_in(limit, limits, nr_limits)
		if (add_finding(comparison, limit->event, limit, err))
			return -EINVAL;
	kp_each(event, &base->events)
		add_unlimited(comparison, event->name);
	add_unlimited(comparison, "elapsed");
	kp_find_movers(comparison);
	add_warnings(comparison);
	return 0;
}
