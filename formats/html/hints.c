#include "formats/html/hints.h"

#include "core/report/derived.h"
#include "core/report/functions.h"
#include "core/report/life.h"
#include "core/report/off_cpu.h"
#include "core/sample/demangle.h"
#include "formats/json/json.h"
#include "formats/peaks.h"
#include "formats/summary/summary.h"
#include "formats/units.h"

#define MAX_CALLS 4

static json_t *position_json(size_t position)
{
	return position == KP_NOT_FOUND ? json_null() : json_integer((json_int_t)position);
}

static json_t *ratio_json(const struct kp_ratio *ratio)
{
	if (!ratio->label)
		return json_null();

	json_t *terms = json_array();

	kp_each_in(term, ratio->share.terms, ratio->share.nr_terms)
		json_array_append_new(terms, json_pack("[Iff]", (json_int_t)term->event,
						       term->above, term->below));
	return json_pack("{sssosfsbso}", "label", ratio->label, "divisor",
			 position_json(ratio->divisor), "factor", ratio->factor, "percent",
			 ratio->is_percent, "terms", terms);
}

static json_t *ratios_json(const struct kp_report *report)
{
	json_t *ratios = json_array();

	for (size_t i = 0; i < report->events.length; i++) {
		const struct kp_ratio ratio = kp_ratio_for(report, i);

		json_array_append_new(ratios, ratio_json(&ratio));
	}
	return ratios;
}

static json_t *life_json(const struct kp_report *report)
{
	const struct kp_life_events events = kp_life_events_of(report);
	json_t *positions = json_array();

	kp_each_in(at, events.at, (events.is_whole ? KP_NR_LIFE_PARTS : 0))
		json_array_append_new(positions, position_json(*at));
	return positions;
}

static json_t *routines_json(struct kp_arena *arena, const struct kp_report *report)
{
	json_t *names = json_object();

	kp_each(row, &report->threads)
		if (row->start_routine && !json_object_get(names, row->start_routine))
			json_object_set_new(names, row->start_routine,
					    kp_json_text(kp_demangle(arena, row->start_routine)));
	return names;
}

/* By the position of a stack: the calls that created a thread, innermost first. */
static json_t *creators_json(struct kp_arena *arena, const struct kp_report *report)
{
	json_t *creators = json_object();

	kp_each(row, &report->threads) {
		const char *key = kp_print(arena, "%ld", row->created_at);

		if (row->created_at == KP_NONE || json_object_get(creators, key))
			continue;

		const struct kp_strings *stack = &report->stacks.items[row->created_at];

		json_object_set_new(creators, key, kp_json_text(kp_creator_calls(arena, stack)));
	}
	return creators;
}

/* By the position of a stack: the program's calls that waited, and the kernel's function. */
static json_t *waits_json(struct kp_arena *arena, const struct kp_report *report)
{
	const size_t event = kp_report_find_event(report, KP_OFF_CPU_EVENT);
	json_t *waits = json_object();

	kp_each(row, &report->threads) {
		kp_each(weight, &row->profile) {
			const struct kp_strings *stack = &report->stacks.items[weight->stack];
			char key[24];

			kp_format(key, sizeof(key), "%ld", weight->stack);
			if ((size_t)weight->event != event || json_object_get(waits, key))
				continue;
			json_object_set_new(
				waits, key,
				json_pack("{sososo}", "calls",
					  kp_json_text(kp_wait_place(arena, stack, MAX_CALLS)),
					  "innermost", kp_json_text(kp_wait_place(arena, stack, 1)),
					  "channel", kp_json_text(kp_wait_channel(stack))));
		}
	}
	return waits;
}

static json_t *joined_intervals_json(const struct kp_report *report)
{
	json_t *positions = json_array();

	for (size_t i = 0; i < report->intervals.length; i++)
		if (kp_joins_previous(&report->intervals, i))
			json_array_append_new(positions, position_json(i));
	return positions;
}

/* Each total's value in every run. */
static json_t *repeats_json(const struct kp_report *report)
{
	json_t *totals = json_object();

	if (!report->repeats)
		return totals;
	kp_each(series, &report->repeats->series) {
		if (series->kind != KP_TOTAL || !series->basis || series->length < 2)
			continue;

		json_t *values = json_array();

		kp_each_in(value, series->values, series->length)
			json_array_append_new(values, json_real(*value));
		json_object_set_new(totals, series->event, values);
	}
	return totals;
}

json_t *kp_report_hints(const struct kp_report *report, enum kp_grouping rows_by)
{
	KP_CLEANUP(kp_arena_deinit) struct kp_arena arena = { 0 };
	const size_t lead = kp_report_lead_event(report);
	json_t *hints = json_object();

#define HINT(key, value) json_object_set_new(hints, key, value)
	HINT("title", kp_json_text(kp_report_title(report, &arena)));
	HINT("failure", kp_json_text(kp_report_failure(report, &arena)));
	HINT("starvation", kp_json_text(kp_report_starvation(report, &arena)));
	HINT("counts_idle_time", json_boolean(kp_report_counts_idle_time(report)));
	HINT("lead", position_json(lead));
	HINT("profiled", position_json(kp_report_profiled_event(report, lead)));
	HINT("ratios", ratios_json(report));
	HINT("life", life_json(report));
	HINT("routines", routines_json(&arena, report));
	HINT("creators", creators_json(&arena, report));
	HINT("waits", waits_json(&arena, report));
	HINT("joined_intervals", joined_intervals_json(report));
	HINT("repeats", repeats_json(report));
	HINT("nr_rounds", position_json(report->repeats ? report->repeats->nr_rounds : 1));
	kp_add_group_hints(hints, report, rows_by);
	return hints;
}
