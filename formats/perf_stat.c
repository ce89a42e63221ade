/* The lines of `perf stat -j`, blanks and all: some parsers match them as text. */
#include "core/report/derived.h"
#include "formats/exports.h"
#include "formats/json/json.h"

#include <math.h>

static void put_text(FILE *file, const char *key, const char *text)
{
	json_t *value = kp_json_text(text);

	fprintf(file, ", \"%s\" : ", key);
	json_dumpf(value, file, JSON_ENCODE_ANY);
	json_decref(value);
}

static const char *metric_unit(const struct kp_ratio *ratio, const struct kp_column *event)
{
	if (ratio->share.nr_terms)
		return ratio->label;
	if (ratio->is_percent)
		return kp_after(event->name, "branch") ? "of all branches" : "of all cache refs";
	return kp_equal(ratio->label, "IPC")   ? "insn per cycle"
	       : kp_equal(ratio->label, "GHz") ? "GHz"
					       : "CPUs utilized";
}

static void put_result(FILE *file, const struct kp_result *result)
{
	const struct kp_report *report = result->report;

	for (size_t i = 0; i < report->events.length; i++) {
		const struct kp_column *event = &report->events.items[i];
		const struct kp_count *total = &report->totals[i];
		const struct kp_ratio ratio = kp_ratio_for(report, i);
		const double figure =
			kp_ratio_value(&ratio, report->totals, report->process.elapsed_ns);
		const bool is_time = kp_equal(event->unit, "ns");

		if (total->known)
			fprintf(file, "{\"counter-value\" : \"%f\"",
				kp_count_real(event, total) / (is_time ? 1e6 : 1));
		else
			fprintf(file, "{\"counter-value\" : \"<not %s>\"",
				kp_equal(event->status, "unavailable") ? "supported" : "counted");
		put_text(file, "unit",
			 is_time					  ? "msec"
			 : !event->unit || kp_equal(event->unit, "count") ? ""
									  : event->unit);
		put_text(file, "event", event->name);
		fprintf(file,
			", \"event-runtime\" : %lu, \"pcnt-running\" : %.2f, \"metric-value\" : %f",
			total->running_ns,
			total->enabled_ns
				? 100 * (double)total->running_ns / (double)total->enabled_ns
				: 100,
			isnan(figure) ? 0 : figure);
		put_text(file, "metric-unit", isnan(figure) ? "" : metric_unit(&ratio, event));
		if (report->benchmark)
			put_text(file, "benchmark", result->name);
		if (result->failure)
			put_text(file, "failed", result->failure);
		if (kp_result_is_estimated(result, i))
			fputs(", \"estimated\" : true", file);
		fputs(kp_result_is_partial(result, i) ? ", \"partial\" : true}\n" : "}\n", file);
	}
}

void kp_write_perf_stat(const struct kp_export *export)
{
	kp_each(result, &export->results)
		put_result(export->file, result);
}
