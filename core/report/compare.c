#include "core/report/compare.h"

#include "core/report/merge.h"
#include "core/sample/demangle.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MAX_MOVERS 5 /* of each kind, for each event */
/* A row has moved if it changed by this part of itself, and this part of the total. */
#define OWN_CHANGE 0.02
#define TOTAL_CHANGE 0.002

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

static void judge(struct kp_comparison *comparison, struct kp_finding *finding,
		  const struct kp_series series[2])
{
	const struct kp_shift *shift = &finding->shift;
	const double allowed =
		finding->limit->amount * (finding->limit->is_relative ? shift->base : 1);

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

static double distance(const struct kp_mover *mover)
{
	return fabs(fmax(mover->changed, 0) - fmax(mover->base, 0));
}

static int farthest_first(const void *a, const void *b)
{
	return (distance(a) < distance(b)) - (distance(a) > distance(b));
}

/* module+0x1234 changes with every build, so such threads go by their name. */
static const char *name_of(struct kp_arena *arena, const struct kp_row *row)
{
	const char *routine = row->start_routine;

	if (routine && (!row->name || !strstr(routine, "+0x")))
		return kp_demangle(arena, routine);
	return row->name ? row->name : "(unnamed)";
}

struct tally {
	struct kp_index names;
	KP_LIST(struct kp_mover) movers;
	KP_LIST(bool) is_unknown;
};

static void tally_row(struct kp_arena *arena, struct tally *tally, size_t side,
		      const struct kp_column *event, const struct kp_row *row, size_t column)
{
	const char *name = name_of(arena, row);
	const size_t at = kp_index_add_text(arena, &tally->names, name);

	if (at == tally->movers.length) {
		*kp_push(arena, &tally->movers) =
			(struct kp_mover){ .name = name, .base = NAN, .changed = NAN };
		kp_push(arena, &tally->is_unknown);
	}

	double *value = side ? &tally->movers.items[at].changed : &tally->movers.items[at].base;

	*value = fmax(*value, 0) + kp_count_real(event, &row->counts[column]);
	tally->is_unknown.items[at] |= !row->counts[column].known;
}

static void add_movers(struct kp_comparison *comparison, const struct kp_finding *finding,
		       bool of_regions)
{
	struct kp_arena *arena = &comparison->arena;
	struct tally tally = { 0 };
	size_t nr_kept = 0;

	for (size_t side = 0; side < 2; side++) {
		const struct kp_report *report = comparison->sides[side].report;
		const size_t column = kp_report_find_event(report, finding->event);

		if (column == KP_NOT_FOUND)
			return;
		kp_each(row, &report->threads)
			kp_each_in(part, of_regions ? row->regions.items : row,
				   of_regions ? row->regions.length : 1)
				tally_row(arena, &tally, side, &report->events.items[column], part,
					  column);
	}
	for (size_t i = 0; i < tally.movers.length; i++) {
		const struct kp_mover *mover = &tally.movers.items[i];

		if (!tally.is_unknown.items[i] &&
		    distance(mover) >
			    fmax(OWN_CHANGE * mover->base, TOTAL_CHANGE * finding->shift.base))
			tally.movers.items[nr_kept++] = *mover;
	}
	if (nr_kept)
		qsort(tally.movers.items, nr_kept, sizeof(struct kp_mover), farthest_first);
	kp_each_in(mover, tally.movers.items, KP_MIN(nr_kept, MAX_MOVERS))
		*kp_push(arena, &comparison->movers) =
			(struct kp_mover){ mover->name, finding, mover->base, mover->changed,
					   of_regions };
}

static void warn_if_different(struct kp_comparison *comparison, const char *what, const char *base,
			      const char *changed)
{
	if (base && changed && !kp_equal(base, changed))
		kp_strings_addf(&comparison->arena, &comparison->warnings,
				"the %s differs: '%.*s' against '%.*s'", what, 200, base, 200,
				changed);
}

static void add_warnings(struct kp_comparison *comparison)
{
	const struct kp_report *base = comparison->sides[0].report,
			       *changed = comparison->sides[1].report;

	warn_if_different(comparison, "CPU", base->host.cpu, changed->host.cpu);
	warn_if_different(comparison, "kernel", base->host.kernel, changed->host.kernel);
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

int kp_compare(struct kp_comparison *comparison, const struct kp_limit *limits, size_t nr_limits,
	       struct kp_error *err)
{
	const struct kp_report *base = comparison->sides[0].report;
	const size_t lead = kp_report_lead_event(base);

	comparison->has_limits = nr_limits;
	kp_each_in(limit, limits, nr_limits)
		if (add_finding(comparison, limit->event, limit, err))
			return -EINVAL;
	kp_each(event, &base->events)
		add_unlimited(comparison, event->name);
	add_unlimited(comparison, "elapsed");
	for (size_t i = 0; i < comparison->findings.length; i++) {
		const struct kp_finding *finding = &comparison->findings.items[i];
		const bool is_clear = finding->shift.low > OWN_CHANGE * finding->shift.base ||
				      finding->shift.high < -OWN_CHANGE * finding->shift.base;
		const bool is_lead = lead != KP_NOT_FOUND &&
				     kp_equal(finding->event, base->events.items[lead].name);

		if (nr_limits ? !finding->limit || (i && finding->event == finding[-1].event)
			      : !is_clear && !is_lead)
			continue;
		add_movers(comparison, finding, false);
		add_movers(comparison, finding, true);
	}
	add_warnings(comparison);
	return 0;
}
