/* Bencher Metric Format, and github-action-benchmark's customSmallerIsBetter. Neither has a null.
 */
#include "formats/exports.h"
#include "formats/json/json.h"
#include "formats/units.h"

#include <math.h>

struct measure {
	const char *name;
	double value, lowest, highest;
	size_t nr_runs;
};

/* Neither format can mark a value, so its name does, and keeps it out of the true history. */
static struct measure measure_of(struct kp_arena *arena, const struct kp_result *result,
				 size_t event)
{
	const struct kp_report *report = result->report;
	const struct kp_column *column = &report->events.items[event];
	const struct kp_series *series =
		report->repeats ? kp_repeats_find(report->repeats, KP_TOTAL, NULL, column->name)
				: NULL;
	const size_t nr_runs = series && series->basis ? series->length : 0;
	const double value = kp_count_real(column, &report->totals[event]);
	struct measure measure = { kp_print(arena, "%s%s", column->name,
					    kp_result_is_partial(result, event) ? " (partial)"
										: ""),
				   value, value, value, KP_MAX(nr_runs, 1) };

	for (size_t i = 0; i < nr_runs; i++) {
		measure.lowest = fmin(measure.lowest, series->values[i]);
		measure.highest = fmax(measure.highest, series->values[i]);
	}
	return measure;
}

static const char *name_of(struct kp_arena *arena, const struct kp_result *result)
{
	return result->failure ? kp_print(arena, "%s (failed: %s)", result->name, result->failure)
			       : result->name;
}

static void put_document(const struct kp_export *export, json_t *document)
{
	json_dumpf(document, export->file, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
	fputc('\n', export->file);
	json_decref(document);
}

static json_t *bencher_measures(struct kp_arena *arena, const struct kp_result *result)
{
	json_t *measures = json_object();

	for (size_t i = 0; i < result->report->events.length; i++) {
		const struct measure measure = measure_of(arena, result, i);

		if (!result->report->totals[i].known)
			continue;
		json_object_set_new(measures, measure.name,
				    measure.nr_runs > 1
					    ? json_pack("{sfsfsf}", "value", measure.value,
							"lower_value", measure.lowest,
							"upper_value", measure.highest)
					    : json_pack("{sf}", "value", measure.value));
	}
	return measures;
}

void kp_write_bencher(const struct kp_export *export)
{
	KP_CLEANUP(kp_arena_deinit) struct kp_arena arena = { 0 };
	json_t *document = json_object();

	kp_each(result, &export->results) {
		json_t *name = kp_json_text(name_of(&arena, result));

		json_object_set_new(document, json_string_value(name),
				    bencher_measures(&arena, result));
		json_decref(name);
	}
	put_document(export, document);
}

static json_t *github_entry(struct kp_arena *arena, const struct kp_result *result, size_t position)
{
	const struct kp_column *event = &result->report->events.items[position];
	const struct measure measure = measure_of(arena, result, position);

	return json_pack(
		"{sosssfss*ss}", "name",
		kp_json_text(kp_print(arena, "%s: %s", name_of(arena, result), measure.name)),
		"unit", event->unit ? event->unit : "count", "value", measure.value, "range",
		measure.nr_runs > 1
			? kp_print(arena, "± %.0f", (measure.highest - measure.lowest) / 2)
			: NULL,
		"extra",
		kp_print(arena, "%s%s%s%s", kp_show_number_of(arena, measure.nr_runs, "run"),
			 kp_equal(event->source, "simulated") ? ", simulated" : "",
			 kp_result_is_estimated(result, position) ? ", estimated" : "",
			 kp_result_is_partial(result, position) ? ", partial" : ""));
}

void kp_write_github(const struct kp_export *export)
{
	KP_CLEANUP(kp_arena_deinit) struct kp_arena arena = { 0 };
	json_t *entries = json_array();

	kp_each(result, &export->results)
		for (size_t i = 0; i < result->report->events.length; i++)
			if (result->report->totals[i].known)
				json_array_append_new(entries, github_entry(&arena, result, i));
	put_document(export, entries);
}
