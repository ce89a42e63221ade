/* The lists `repeats` and `outcomes` of a merged report. */
#include "core/report/repeats.h"
#include "formats/json/json.h"

#include <math.h>

static json_t *text_if_set(const char *text)
{
	return text ? kp_json_text(text) : NULL;
}

static json_t *number_or_null(int64_t number)
{
	return number == KP_NONE ? json_null() : json_integer(number);
}

static json_t *series_json(const struct kp_series *series)
{
	json_t *values = json_array();

	kp_each_in(value, series->values, series->length)
		json_array_append_new(values, *value == floor(*value) && fabs(*value) < 0x1p63
						      ? json_integer((json_int_t)*value)
						      : json_real(*value));
	return json_pack("{ss*so*soso*soso*so*so}", "kind",
			 series->kind == KP_TOTAL ? NULL : kp_grouping_names[series->kind], "name",
			 text_if_set(series->name), "event", kp_json_text(series->event), "unit",
			 text_if_set(series->unit), "basis", kp_json_text(series->basis), "partial",
			 series->partial ? json_true() : NULL, "estimated",
			 series->estimated ? json_true() : NULL, "values", values);
}

static json_t *outcome_json(const struct kp_outcome *outcome)
{
	return json_pack("{soso*so*sososo*sI}", "command", kp_json_text(outcome->command),
			 "program", text_if_set(outcome->program), "simulator",
			 text_if_set(outcome->simulator), "exit_code",
			 number_or_null(outcome->exit_code), "signal",
			 number_or_null(outcome->signal), "crashed", text_if_set(outcome->crashed),
			 "nr_runs", (json_int_t)outcome->nr_runs);
}

json_t *kp_repeats_json(const struct kp_report *report)
{
	if (!report->repeats)
		return json_object();

	json_t *all = json_array(), *outcomes = json_array();
	bool has_repeats = false;

	/* Of a single round, the report itself says as much. */
	kp_each(series, &report->repeats->series)
		has_repeats |= series->length > 1;
	kp_each(series, &report->repeats->series)
		if (series->basis && has_repeats)
			json_array_append_new(all, series_json(series));
	kp_each(outcome, &report->repeats->outcomes)
		json_array_append_new(outcomes, outcome_json(outcome));
	return json_pack("{soso}", "repeats", all, "outcomes", outcomes);
}

static const char *text_of(struct kp_report *report, const json_t *object, const char *key)
{
	const char *text = json_string_value(json_object_get(object, key));

	return text ? kp_arena_copy(&report->arena, text) : NULL;
}

static int64_t number_of(const json_t *object, const char *key)
{
	const json_t *value = json_object_get(object, key);

	return json_is_number(value) ? (int64_t)fmin(fmax(json_number_value(value), 0), INT32_MAX)
				     : KP_NONE;
}

/* Rows of a kind that a later release adds are passed over. */
static bool read_series(const json_t *object, struct kp_report *report)
{
	const char *kind = json_string_value(json_object_get(object, "kind"));
	const json_t *values = json_object_get(object, "values");
	struct kp_series series = { .kind = kind ? KP_NR_GROUPINGS : KP_TOTAL,
				    .name = kind ? text_of(report, object, "name") : NULL,
				    .event = text_of(report, object, "event"),
				    .unit = text_of(report, object, "unit"),
				    .basis = text_of(report, object, "basis"),
				    .partial = json_is_true(json_object_get(object, "partial")),
				    .estimated = json_is_true(json_object_get(object, "estimated")),
				    .length = json_array_size(values) };

	if (!series.event || !series.basis || (kind && !series.name) || !series.length ||
	    series.length > KP_MAX_ROUNDS)
		return false;
	series.values = kp_arena_take(&report->arena, series.length * sizeof(double));
	for (size_t i = 0; i < series.length; i++) {
		series.values[i] = json_number_value(json_array_get(values, i));
		if (!json_is_number(json_array_get(values, i)) || fabs(series.values[i]) > 1e150)
			return false;
	}
	for (size_t i = 0; kind && i < KP_NR_GROUPINGS; i++)
		if (i != KP_TOTAL && kp_equal(kind, kp_grouping_names[i]))
			series.kind = (enum kp_grouping)i;
	if (!report->repeats->nr_rounds)
		report->repeats->nr_rounds = series.length;
	if (series.kind != KP_NR_GROUPINGS)
		*kp_push(&report->arena, &report->repeats->series) = series;
	return true;
}

const char *kp_repeats_read(const json_t *document, struct kp_report *report)
{
	const json_t *all = json_object_get(document, "repeats"),
		     *outcomes = json_object_get(document, "outcomes"), *object;
	size_t i;

	if (!all && !outcomes)
		return NULL;
	if (all && !json_is_array(all))
		return "repeats";
	report->repeats = kp_arena_alloc(&report->arena, sizeof(*report->repeats));
	json_array_foreach(all, i, object)
		if (!read_series(object, report))
			return "repeats";
	json_array_foreach(outcomes, i, object) {
		const struct kp_outcome outcome = {
			text_of(report, object, "command"),   text_of(report, object, "program"),
			text_of(report, object, "simulator"), text_of(report, object, "crashed"),
			number_of(object, "exit_code"),	      number_of(object, "signal"),
			number_of(object, "nr_runs")
		};

		if (!outcome.command || outcome.nr_runs < 1)
			return "outcomes";
		*kp_push(&report->arena, &report->repeats->outcomes) = outcome;
	}
	return NULL;
}
