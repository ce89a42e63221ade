#include "core/gate/compare.h"

#include "core/events/names.h"

#include <errno.h>
#include <float.h>
#include <math.h>
#include <string.h>

/* The wall time, the memory, and the kernel's software events: clocks, faults and switches. */
static bool would_measure_the_engine(const char *event)
{
	struct perf_event_attr attr = { 0 };
	char name[64];

	kp_format(name, sizeof(name), "%s", event);
	*strchrnul(name, ':') = '\0';
	return kp_equal_any_case(name, KP_ELAPSED) || kp_equal_any_case(name, KP_MAX_RSS) ||
	       (!kp_generic_resolve(name, &attr) &&
		(attr.type == PERF_TYPE_SOFTWARE || attr.type == KP_TYPE_WAIT));
}

/* What follows the region in a subject, if that is an event of the report; or NULL. */
static const char *event_after_region(const struct kp_report *report, const char *subject)
{
	for (const char *colon = subject; (colon = strchr(colon, ':')); colon++)
		if (kp_report_find_event(report, colon + 1 + strspn(colon + 1, " ")) !=
			    KP_NOT_FOUND ||
		    kp_equal_any_case(colon + 1 + strspn(colon + 1, " "), KP_ELAPSED))
			return colon + 1 + strspn(colon + 1, " ");
	return NULL;
}

static int explain_missing(const struct kp_comparison *comparison, size_t side, const char *subject,
			   struct kp_error *err)
{
	const struct kp_report *report = comparison->reports[side];
	const char *path = comparison->terms->paths[side],
		   *inner = event_after_region(report, subject);
	const size_t at = kp_report_find_event(report, inner ? inner : subject);
	struct kp_nearest nearest;

	if (comparison->is_exact && would_measure_the_engine(inner ? inner : subject))
		return kp_fail(err, -ENOENT,
			       "'%s' of a simulated run would measure the engine, not the program: "
			       "limit 'instructions', or measure both sides without --simulate",
			       subject);
	if (at != KP_NOT_FOUND && !(inner && report->totals[at].known))
		return kp_fail(err, -ENOENT, "'%s' was not counted in %s: %s", subject, path,
			       report->events.items[at].reason ? report->events.items[at].reason
							       : "a run has no value for it");
	kp_nearest_init(&nearest, subject);
	kp_each(series, &report->repeats->series) {
		char label[sizeof(nearest.best)];

		kp_format(label, sizeof(label), "%s%s%s", series->name ? series->name : "",
			  series->name ? ":" : "", series->event);
		if (series->kind == (inner ? KP_BY_REGION : KP_TOTAL))
			kp_nearest_offer(&nearest, label);
	}
	return kp_fail(err, -ENOENT, "%s has no %s '%s'%s%s%s", path,
		       inner ? "region for" : "event", subject,
		       *nearest.best ? "; did you mean '" : "", nearest.best,
		       *nearest.best ? "'?" : "");
}

static const char *advise(struct kp_comparison *comparison, struct kp_finding *finding,
			  double allowed)
{
	if (!isfinite(finding->shift.high))
		return "there were too few runs to tell noise from change";
	if (finding->shift.method == KP_RANGE)
		return "the counts vary a little, by enough to reach the limit";
	finding->runs_needed = kp_shift_runs_needed(&finding->shift, allowed);
	return finding->runs_needed
		       ? kp_arena_format(&comparison->arena,
					 "about %zu runs a side would settle it",
					 finding->runs_needed)
		       : "the change is too near the limit for 1000 runs a side to settle it";
}

/* A report's last warning is most often the cause of its partial totals. */
static void add_cause(struct kp_comparison *comparison, const struct kp_report *report)
{
	const char *last = report->warnings.length
				   ? report->warnings.items[report->warnings.length - 1]
				   : NULL;

	if (last && !kp_strings_have(&comparison->warnings, last))
		kp_strings_add(&comparison->arena, &comparison->warnings, last);
}

static void judge(struct kp_comparison *comparison, struct kp_finding *finding,
		  const struct kp_series *const series[2])
{
	const struct kp_shift *shift = &finding->shift;
	/* An exact count can land on its limit, which rounding must not put below it. */
	const double allowed = finding->limit->amount *
			       (finding->limit->is_relative ? shift->base : 1) *
			       (finding->is_exact ? 1 + 4 * DBL_EPSILON : 1);

	finding->verdict = kp_shift_judge(shift, allowed);
	if (series[finding->verdict != KP_EXCEEDED]->partial) {
		add_cause(comparison, comparison->reports[finding->verdict != KP_EXCEEDED]);
		finding->verdict = KP_INCONCLUSIVE;
		finding->advice =
			"a total is partial, and the work that it misses could change the verdict";
	} else if (finding->verdict == KP_INCONCLUSIVE) {
		finding->advice = advise(comparison, finding, allowed);
		finding->wants_runs = shift->method != KP_RANGE;
	}
	comparison->verdict = KP_MAX(comparison->verdict, finding->verdict);
	comparison->has_limits = true;
}

static struct kp_finding *new_finding(struct kp_comparison *comparison,
				      const struct kp_series *series)
{
	struct kp_finding *finding = kp_push(&comparison->arena, &comparison->findings);

	*finding =
		(struct kp_finding){ .label = series->name
						      ? kp_arena_format(&comparison->arena, "%s:%s",
									series->name, series->event)
						      : series->event,
				     .region = series->name,
				     .event = series->event,
				     .unit = series->unit,
				     .is_exact = kp_series_is_simulated(series) };
	return finding;
}

int kp_check_limit_unit(const struct kp_limit *limit, bool is_time, struct kp_error *err)
{
	if (limit->is_relative || limit->amount == 0 || limit->is_time == is_time)
		return 0;
	return kp_fail(
		err, -EINVAL,
		is_time ? "'%s' is a time: give its limit with a unit, such as 5ms, or with %%"
			: "'%s' is no time: give its limit as a number, or with %%",
		limit->subject);
}

static int check_series(const struct kp_comparison *comparison, const char *subject,
			const struct kp_series *const series[2], const struct kp_limit *limit,
			struct kp_error *err)
{
	const char *const *paths = comparison->terms->paths;

	for (size_t side = 0; side < 2; side++)
		if (!series[side] || !series[side]->basis)
			return explain_missing(comparison, side, subject, err);
	if (!kp_equal(series[0]->basis, series[1]->basis) || kp_equal(series[0]->basis, "mixed"))
		return kp_fail(err, -EINVAL,
			       "'%s' differs in source or scope, so it cannot be compared: (%s) in "
			       "%s, (%s) in %s",
			       subject, series[0]->basis, paths[0], series[1]->basis, paths[1]);
	return limit ? kp_check_limit_unit(limit, kp_equal(series[0]->unit, "ns"), err) : 0;
}

static void note_variation(struct kp_comparison *comparison, const struct kp_finding *finding,
			   const struct kp_series *series)
{
	if (!finding->is_exact || comparison->varies || kp_series_repeats(series) ||
	    (!finding->limit && !kp_after(finding->label, "instructions")))
		return;
	comparison->varies = true;
	kp_strings_addf(&comparison->arena, &comparison->warnings,
			"'%s' does not repeat: it varies by %lu from run to run, so it is judged "
			"as a time would be",
			finding->label, (uint64_t)fmin(kp_spread(kp_values_of(series)), 0x1p63));
}

static void note_estimate(struct kp_comparison *comparison, const struct kp_finding *finding,
			  const struct kp_series *const series[2])
{
	if (finding->limit && (series[0]->estimated || series[1]->estimated))
		kp_strings_addf(&comparison->arena, &comparison->warnings,
				"'%s' includes an estimate for threads that never got a hardware "
				"counter: count fewer events to avoid that",
				finding->label);
}

static int add_finding(struct kp_comparison *comparison, const char *subject,
		       const struct kp_limit *limit, struct kp_error *err)
{
	const struct kp_series *const series[] = { kp_find_subject(comparison->reports[0], subject),
						   kp_find_subject(comparison->reports[1],
								   subject) };
	const int ret = check_series(comparison, subject, series, limit, err);

	if (ret)
		return ret;

	struct kp_finding *finding = new_finding(comparison, series[1]);

	finding->limit = limit;
	finding->shift = kp_shift_of_series(comparison, series,
					    limit ? comparison->terms->tail : KP_USUAL_TAIL,
					    !limit || limit->is_relative);
	/* No count is negative. */
	finding->shift.low =
		fmin(fmax(finding->shift.low, -finding->shift.base), finding->shift.estimate);
	note_variation(comparison, finding, series[0]);
	note_variation(comparison, finding, series[1]);
	note_estimate(comparison, finding, series);
	if (limit)
		judge(comparison, finding, series);
	return 0;
}

static bool has_subject(const struct kp_report *report, const char *subject)
{
	const struct kp_series *series = kp_find_subject(report, subject);

	return series && series->basis;
}

static int add_limited(struct kp_comparison *comparison, struct kp_error *err)
{
	const struct kp_limit *lacking = NULL;

	kp_each(limit, &comparison->limits) {
		const struct kp_series *changed =
			kp_find_subject(comparison->reports[1], limit->subject);
		const bool is_in_base = has_subject(comparison->reports[0], limit->subject);

		if (!is_in_base && changed && changed->name && changed->basis &&
		    has_subject(comparison->reports[0], changed->event))
			kp_strings_addf(&comparison->arena, &comparison->warnings,
					"the region '%s' is new, so its limit has nothing to go by",
					changed->name);
		else if (!is_in_base && limit->is_shared &&
			 !has_subject(comparison->reports[1], limit->subject))
			lacking = event_after_region(comparison->reports[1], limit->subject)
					  ? lacking
					  : limit;
		else if (add_finding(comparison, limit->subject, limit, err))
			return -EINVAL;
	}
	/* A benchmark must not slip through for having none of the limited events. */
	return lacking && !comparison->has_limits
		       ? explain_missing(comparison, 1, lacking->subject, err)
		       : 0;
}

static void add_unlimited(struct kp_comparison *comparison, const char *event)
{
	struct kp_error err;

	kp_each(finding, &comparison->findings)
		if (finding->limit && kp_equal_any_case(finding->label, event))
			return;
	if (add_finding(comparison, event, NULL, &err) == -EINVAL)
		kp_strings_addf(&comparison->arena, &comparison->warnings, "%s", err.text);
}

static void describe_one_side(struct kp_comparison *comparison, size_t side)
{
	comparison->is_exact = kp_report_is_simulated(comparison->reports[side]);
	kp_each(series, &comparison->reports[side]->repeats->series) {
		if (series->kind != KP_TOTAL || !series->basis)
			continue;

		struct kp_finding *finding = new_finding(comparison, series);
		const double median = kp_median(&comparison->arena, kp_values_of(series));

		finding->shift = (struct kp_shift){ .base = side ? NAN : median,
						    .changed = side ? median : NAN,
						    .estimate = NAN,
						    .nr_runs = series->length };
		note_variation(comparison, finding, series);
	}
}

void kp_compare(struct kp_comparison *comparison)
{
	const struct kp_report *base = comparison->reports[0];
	struct kp_error err;

	if (!base || !comparison->reports[1] || comparison->standing != KP_COMPARED) {
		if ((base || comparison->reports[1]) && comparison->standing != KP_FAILED)
			describe_one_side(comparison, !!comparison->reports[1]);
		return;
	}
	if (kp_check_likeness(comparison, &err) || add_limited(comparison, &err)) {
		comparison->standing = KP_FAILED;
		comparison->failure = kp_arena_copy(&comparison->arena, err.text);
		comparison->findings.length = 0;
		comparison->has_limits = false;
		return;
	}
	kp_each(series, &base->repeats->series)
		if (series->kind == KP_TOTAL)
			add_unlimited(comparison, series->event);
}

const struct kp_finding *kp_deciding_finding(const struct kp_comparison *comparison)
{
	const struct kp_report *report = comparison->reports[!!comparison->reports[1]];
	const size_t lead = report ? kp_report_lead_event(report) : KP_NOT_FOUND;

	kp_each(finding, &comparison->findings)
		if (comparison->has_limits
			    ? finding->limit && finding->verdict == comparison->verdict
			    : lead != KP_NOT_FOUND &&
				      kp_equal(finding->label, report->events.items[lead].name))
			return finding;
	return comparison->findings.length ? comparison->findings.items : NULL;
}

size_t kp_comparison_rounds(const struct kp_comparison *comparison, size_t side,
			    const struct kp_finding *finding)
{
	const struct kp_report *report = comparison->reports[side];
	const struct kp_series *series =
		report && finding ? kp_find_subject(report, finding->label) : NULL;

	return series ? series->length : report ? report->repeats->nr_rounds : 0;
}
