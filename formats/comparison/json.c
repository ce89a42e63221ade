#include "formats/json/json.h"
#include "core/gate/movers.h"
#include "formats/comparison/cells.h"

static json_t *real_or_null(double number)
{
	return isfinite(number) ? json_real(number) : json_null();
}

static json_t *text_if_set(const char *text)
{
	return text ? kp_json_text(text) : NULL;
}

static json_t *values_json(const struct kp_report *report, const struct kp_finding *finding)
{
	const struct kp_series *series = report ? kp_find_subject(report, finding->label) : NULL;
	json_t *values = json_array();

	for (size_t i = 0; series && i < series->length; i++)
		json_array_append_new(values, real_or_null(series->values[i]));
	return values;
}

static json_t *finding_json(const struct kp_comparison *comparison,
			    const struct kp_finding *finding)
{
	static const char *const methods[] = { "plain", "welch", "ranks", "pairs", "range" };
	const struct kp_shift *shift = &finding->shift;
	const struct kp_limit *limit = finding->limit;

	return json_pack(
		"{so*soso*sosbsososososssososs?soss?s[oo]}", "benchmark",
		text_if_set(comparison->name), "event", kp_json_text(finding->label), "region",
		text_if_set(finding->region), "unit", kp_json_text(finding->unit), "simulated",
		finding->is_exact, "base", real_or_null(shift->base), "new",
		real_or_null(shift->changed), "change", real_or_null(shift->estimate),
		"change_percent", real_or_null(100 * shift->estimate / shift->base), "method",
		methods[shift->method], "interval",
		shift->method == KP_PLAIN || !isfinite(shift->high)
			? json_null()
			: json_pack("[ff]", shift->low, shift->high),
		"limit", kp_json_text(limit ? limit->text : NULL), "verdict",
		limit ? kp_verdict_names[finding->verdict] : NULL, "runs_needed",
		finding->runs_needed ? json_integer((json_int_t)finding->runs_needed) : json_null(),
		"advice", finding->advice, "values", values_json(comparison->reports[0], finding),
		values_json(comparison->reports[1], finding));
}

static json_t *mover_json(const struct kp_comparison *comparison, const struct kp_mover *mover)
{
	return json_pack(
		"{so*sssoso*sosososfso*}", "benchmark", text_if_set(comparison->name), "kind",
		kp_grouping_names[mover->kind], "name", kp_json_text(mover->name), "module",
		mover->kind == KP_BY_FUNCTION ? kp_json_text(mover->module) : NULL, "event",
		kp_json_text(mover->total->event), "base", real_or_null(mover->base), "new",
		real_or_null(mover->changed), "change", kp_mover_change(mover), "at_most",
		mover->at_most > 0 ? json_real(mover->at_most) : NULL);
}

static json_int_t runs_of(const struct kp_report *report)
{
	return report ? report->nr_runs : 0;
}

static json_t *benchmark_json(const struct kp_comparison *comparison)
{
	json_t *findings = json_array(), *movers = json_array(), *warnings = json_array();
	const struct kp_finding *deciding = kp_deciding_finding(comparison);

	kp_each(finding, &comparison->findings)
		json_array_append_new(findings, finding_json(comparison, finding));
	kp_each(mover, &comparison->movers)
		json_array_append_new(movers, mover_json(comparison, mover));
	kp_each(warning, &comparison->warnings)
		json_array_append_new(warnings, kp_json_text(*warning));
	return json_pack(
		"{soss?so*sbs[II]sosososIso}", "name", kp_json_text(comparison->name), "verdict",
		kp_standing_name(comparison), "failure", text_if_set(comparison->failure),
		"simulated", comparison->is_exact, "nr_runs", runs_of(comparison->reports[0]),
		runs_of(comparison->reports[1]), "deciding_event",
		kp_json_text(deciding ? deciding->label : NULL), "events", findings, "moved",
		movers, "nr_unlisted", (json_int_t)comparison->nr_unlisted, "warnings", warnings);
}

static json_t *side_json(const struct kp_gate *gate, size_t side)
{
	json_int_t nr_runs = 0, nr_processes = 0;
	const char *simulator = NULL;

	kp_each(comparison, &gate->benchmarks) {
		const struct kp_report *report = comparison->reports[side];

		nr_runs += runs_of(report);
		nr_processes += report ? report->repeats->nr_processes : 0;
		simulator = report && !simulator ? report->host.simulator : simulator;
	}
	return json_pack("{sosIsIso}", "path", kp_json_text(gate->terms.paths[side]), "nr_runs",
			 nr_runs, "nr_processes", nr_processes, "simulator",
			 kp_json_text(simulator));
}

json_t *kp_gate_json(const struct kp_gate *gate)
{
	json_t *benchmarks = json_array(), *findings = json_array(), *movers = json_array(),
	       *warnings = json_array();
	json_int_t nr_unlisted = 0;
	bool is_exact = true;

	kp_each(comparison, &gate->benchmarks) {
		json_t *benchmark = benchmark_json(comparison);

		json_array_extend(findings, json_object_get(benchmark, "events"));
		json_array_extend(movers, json_object_get(benchmark, "moved"));
		json_array_extend(warnings, json_object_get(benchmark, "warnings"));
		json_array_append_new(benchmarks, benchmark);
		nr_unlisted += (json_int_t)comparison->nr_unlisted;
		is_exact &= comparison->is_exact;
	}
	return json_pack("{sssiss?so*sbsososososIsoso}", "format", "kpshim-comparison", "version",
			 1, "verdict",
			 gate->nr_failed || gate->failure ? "failed"
			 : gate->has_verdict		  ? kp_verdict_names[gate->verdict]
							  : NULL,
			 "failure", text_if_set(gate->failure), "simulated", is_exact, "base",
			 side_json(gate, 0), "new", side_json(gate, 1), "events", findings, "moved",
			 movers, "nr_unlisted", nr_unlisted, "warnings", warnings, "benchmarks",
			 benchmarks);
}
