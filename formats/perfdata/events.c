/* A recording's events: their layouts, ids and names. */
#include "core/count/plan.h"
#include "formats/perfdata/perfdata.h"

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
	data->has_stack_copies |= (attr->sample_type & PERF_SAMPLE_STACK_USER) != 0;
	while (ids.left >= sizeof(uint64_t))
		kp_perf_add_id(data, kp_take_u64(&ids), event);
	return 0;
}

void kp_perf_name_event(struct kp_perf_data *data, size_t event, struct kp_bytes name)
{
	char text[KP_MAX_EVENT_NAME + 1];

	/* Names are keys in JSON, where two stray bytes would become the same. */
	for (char *c = kp_bytes_text(name, text, sizeof(text)); *c; c++)
		*c = (char)(*c & 0x80 ? '?' : *c);
	if (event < data->attrs.length && *text)
		data->report->events.items[event].name = kp_arena_copy(&data->report->arena, text);
}

/* As perf spells the events of a file that has no names. */
static const char *name_from_attr(struct kp_arena *arena, const struct perf_event_attr *attr)
{
	const bool has_scope = attr->exclude_kernel || attr->exclude_user || attr->exclude_hv;
	const bool shows_guest =
		attr->exclude_host || attr->exclude_guest == (has_scope || attr->precise_ip);
	const char *modifiers = kp_arena_format(
		arena, "%s%s%s%.*s%s%s", has_scope && !attr->exclude_kernel ? "k" : "",
		has_scope && !attr->exclude_user ? "u" : "",
		has_scope && !attr->exclude_hv ? "h" : "", (int)attr->precise_ip, "ppp",
		shows_guest && !attr->exclude_host ? "H" : "",
		shows_guest && !attr->exclude_guest ? "G" : "");
	const char *colon = *modifiers ? ":" : "";
	struct kp_generic generic;

	for (size_t i = 0; kp_generic_at(i, &generic); i++)
		if (generic.type == attr->type &&
		    generic.config == (attr->config & PERF_HW_EVENT_MASK))
			return kp_arena_format(arena, "%s%s%s", generic.name, colon, modifiers);
	if (attr->type == PERF_TYPE_RAW)
		return kp_arena_format(arena, "r%llx%s%s", attr->config, colon, modifiers);
	return kp_arena_format(arena, "type=%u/config=0x%llx/%s", attr->type, attr->config,
			       modifiers);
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
	struct kp_index taken = { 0 };

	report->clock = clock_of(data->attrs.items);
	for (size_t i = 0; i < report->events.length; i++) {
		struct kp_column *event = &report->events.items[i];

		event->name = event->name ? event->name
					  : name_from_attr(&report->arena, &data->attrs.items[i]);
		while (kp_index_add_text(&report->arena, &taken, event->name) < i)
			event->name = kp_arena_format(&report->arena, "%s#%zu", event->name, i + 1);
	}
}
