/* A recording's events: their layouts, ids, units and groups. */
#include "core/count/plan.h"
#include "formats/perfdata/perfdata.h"

#include <stdlib.h>
#include <time.h>

void kp_perf_add_id(struct kp_perf_data *data, uint64_t id, size_t event)
{
	if (event < data->attrs.length &&
	    kp_index_add(&data->report->arena, &data->ids, &id, sizeof(id)) == data->events.length)
		*kp_push(&data->report->arena, &data->events) = event;
}

size_t kp_perf_event_by_id(const struct kp_perf_data *data, uint64_t id)
{
	const size_t at = kp_index_find(&data->ids, &id, sizeof(id));

	return at == KP_NOT_FOUND ? at : data->events.items[at];
}

int kp_perf_add_event(struct kp_perf_data *data, struct kp_bytes bytes, struct kp_bytes ids)
{
	struct kp_report *report = data->report;

	if (bytes.left < PERF_ATTR_SIZE_VER0)
		return kp_import_corrupt(data->import, "an event's description is too short");
	if (data->attrs.length == KP_MAX_REPORT_EVENTS)
		return kp_fail(&data->import->err, -E2BIG, "it has more than %d events",
			       KP_MAX_REPORT_EVENTS);

	/* Fields only ever join at the end, and those that a file lacks are 0. */
	const struct perf_event_attr *attr = memcpy(kp_push(&report->arena, &data->attrs), bytes.at,
						    KP_MIN(bytes.left, sizeof(*attr)));
	const size_t event = kp_report_add_event(
		report, &(struct kp_column){ .status = "sampled",
					     .source = "perf",
					     .unit = kp_is_clock(attr) ? "ns" : "count",
					     .group = KP_NONE,
					     .scope = attr->exclude_user     ? "kernel"
						      : attr->exclude_kernel ? "user"
									     : "user+kernel" });

	report->totals[event] = KP_NO_SAMPLES;
	kp_push(&report->arena, &data->facts)->is_anonymous =
		attr->type == KP_PERF_TYPE_TOOL && !ids.left;
	data->has_anonymous |= data->facts.items[event].is_anonymous;
	data->has_stack_copies |= (attr->sample_type & PERF_SAMPLE_STACK_USER) != 0;
	while (ids.left >= sizeof(uint64_t))
		kp_perf_add_id(data, kp_take_u64(&ids), event);
	return 0;
}

const char *kp_perf_name_text(struct kp_arena *arena, struct kp_bytes bytes)
{
	char text[KP_PERF_NAME_SIZE];

	/* Names are keys in JSON, where two stray bytes would become the same. */
	for (char *c = kp_bytes_text(bytes, text, sizeof(text)); *c; c += kp_utf8_length(c))
		if (!kp_utf8_length(c))
			*c = '?';
	return *text ? kp_arena_copy(arena, text) : NULL;
}

/* perf shows the clocks in milliseconds, and reports keep them in nanoseconds. */
void kp_perf_take_unit(struct kp_perf_data *data, size_t event, struct kp_bytes unit)
{
	const char *text = kp_perf_name_text(&data->report->arena, unit);

	if (text && !kp_is_clock(&data->attrs.items[event]))
		data->report->events.items[event].unit = text;
}

void kp_perf_take_scale(struct kp_perf_data *data, size_t event, struct kp_bytes bytes)
{
	const uint64_t bits = kp_take_u64(&bytes);
	char text[32];
	double scale;

	memcpy(&scale, &bits, sizeof(scale));
	if (!(scale > 0 && scale < 1e99) || scale == 1 || kp_is_clock(&data->attrs.items[event]))
		return;
	snprintf(text, sizeof(text), "%.15g", scale);
	if (strtod(text, NULL) != scale)
		snprintf(text, sizeof(text), "%.17g", scale);
	data->report->events.items[event].scale = kp_arena_copy(&data->report->arena, text);
}

bool kp_perf_is_tool_time(const struct kp_perf_data *data, size_t event)
{
	const struct perf_event_attr *attr = &data->attrs.items[event];

	return attr->type == KP_PERF_TYPE_TOOL ||
	       (attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_DUMMY &&
		kp_equal(data->report->events.items[event].unit, "ns"));
}

static void take_out_of(const struct kp_rows *rows, size_t event)
{
	kp_each(row, rows)
		row->counts[event] = KP_EMPTY_SUM;
}

void kp_perf_make_unavailable(struct kp_perf_data *data, size_t event, const char *reason)
{
	struct kp_report *report = data->report;
	struct kp_column *column = &report->events.items[event];

	*column = (struct kp_column){
		.name = column->name, .status = "unavailable", .reason = reason, .group = KP_NONE
	};
	report->totals[event] = (struct kp_count){ 0 };
	if (report->unattributed)
		report->unattributed[event] = (struct kp_count){ 0 };
	take_out_of(&report->threads, event);
	take_out_of(&report->cpus, event);
	take_out_of(&report->intervals, event);
	kp_each(interval, &report->intervals) {
		take_out_of(&interval->cpus, event);
		take_out_of(&interval->threads, event);
	}
}

static const char *clock_of(const struct perf_event_attr *attr)
{
	static const char *const names[] = { [CLOCK_REALTIME] = "realtime",
					     [CLOCK_MONOTONIC] = "monotonic",
					     [CLOCK_MONOTONIC_RAW] = "monotonic_raw",
					     [CLOCK_REALTIME_COARSE] = "realtime_coarse",
					     [CLOCK_MONOTONIC_COARSE] = "monotonic_coarse",
					     [CLOCK_BOOTTIME] = "boottime",
					     [CLOCK_TAI] = "tai" };

	if (!attr->use_clockid)
		return "perf";
	return (size_t)attr->clockid < KP_LENGTH(names) && names[attr->clockid]
		       ? names[attr->clockid]
		       : "unknown";
}

void kp_perf_finish_events(struct kp_perf_data *data)
{
	struct kp_report *report = data->report;

	report->clock = clock_of(data->attrs.items);
	kp_each(group, &data->groups)
		for (size_t i = group->leader;
		     i < KP_MIN(group->leader + group->nr_members, data->attrs.length); i++)
			report->events.items[i].group = group - data->groups.items;
}
