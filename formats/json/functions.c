/* A report's functions, as rows with counters. */
#include "core/report/functions.h"

#include "formats/json/json.h"

static json_t *counters_json(const struct kp_report *report, const struct kp_count *count)
{
	json_t *counters = json_object();

	kp_each(event, &report->events) {
		if (count->known)
			json_object_set_new(
				counters, event->name,
				json_pack("{sIso*so*}", "value", (json_int_t)count->value,
					  "samples",
					  count->has_samples
						  ? json_integer((json_int_t)count->samples)
						  : NULL,
					  "partial", count->partial ? json_true() : NULL));
		count++;
	}
	return counters;
}

json_t *kp_functions_json(const struct kp_report *report, size_t event, size_t most)
{
	KP_CLEANUP(kp_arena_deinit) struct kp_arena arena = { 0 };
	const struct kp_functions functions =
		kp_functions_of(&arena, report, kp_report_profiled_event(report, event));
	json_t *rows = json_array();

	kp_each_in(function, functions.items, KP_MIN(functions.length, most))
		json_array_append_new(rows, json_pack("{sososo}", "name",
						      kp_json_text(function->name), "module",
						      kp_json_text(function->module), "counters",
						      counters_json(report, function->counts)));
	return rows;
}
