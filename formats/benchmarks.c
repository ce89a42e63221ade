/* Bencher Metric Format, and github-action-benchmark's customSmallerIsBetter. Neither has a null.
 */
#include "formats/exports.h"
#include "formats/json/json.h"
#include "formats/units.h"

#include <math.h>

struct measure {
	double value, lowest, highest;
	size_t nr_runs;
};

static struct measure measure_of(const struct kp_export *export, size_t event)
{
	const struct kp_column *column = &export->report->events.items[event];
	const struct kp_series series = kp_catalog_series(export->catalog, column->name);
	const double value = kp_count_real(column, &export->report->totals[event]);
	struct measure measure = { value, value, value, series.basis ? series.length : 1 };

	kp_each_in(other, series.values, series.basis ? series.length : 0) {
		measure.lowest = fmin(measure.lowest, *other);
		measure.highest = fmax(measure.highest, *other);
	}
	return measure;
}

static void put_document(const struct kp_export *export, json_t *document)
{
	json_dumpf(document, export->file, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
	fputc('\n', export->file);
	json_decref(document);
}

void kp_write_bencher(const struct kp_export *export)
{
	json_t *measures = json_object(), *name = kp_json_text(export->name);

	for (size_t i = 0; i < export->report->events.length; i++) {
		const struct measure measure = measure_of(export, i);

		if (!export->report->totals[i].known)
			continue;
		json_object_set_new(measures, export->report->events.items[i].name,
				    measure.nr_runs > 1
					    ? json_pack("{sfsfsf}", "value", measure.value,
							"lower_value", measure.lowest,
							"upper_value", measure.highest)
					    : json_pack("{sf}", "value", measure.value));
	}
	put_document(export, json_pack("{so}", json_string_value(name), measures));
	json_decref(name);
}

void kp_write_github(const struct kp_export *export)
{
	KP_CLEANUP(kp_arena_deinit) struct kp_arena arena = { 0 };
	json_t *entries = json_array();

	for (size_t i = 0; i < export->report->events.length; i++) {
		const struct kp_column *event = &export->report->events.items[i];
		const struct measure measure = measure_of(export, i);

		if (!export->report->totals[i].known)
			continue;
		json_array_append_new(
			entries,
			json_pack(
				"{sosssfss*ss}", "name",
				kp_json_text(kp_print(&arena, "%s: %s", export->name, event->name)),
				"unit", event->unit ? event->unit : "count", "value", measure.value,
				"range",
				measure.nr_runs > 1
					? kp_print(&arena, "± %.0f",
						   (measure.highest - measure.lowest) / 2)
					: NULL,
				"extra",
				kp_print(&arena, "%s%s%s",
					 kp_show_number_of(&arena, measure.nr_runs, "run"),
					 kp_equal(event->source, "simulated") ? ", simulated" : "",
					 export->report->totals[i].partial ? ", partial" : "")));
	}
	put_document(export, entries);
}
