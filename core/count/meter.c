#include "core/count/meter.h"

/* The most exact comes first: it is the first to be stopped or read, and the last to start. */
static const struct kp_count_source *const sources[KP_SOURCE_NONE] = {
	[KP_SOURCE_PERF] = &kp_perf_source,
	[KP_SOURCE_ACCOUNTING] = &kp_accounting_source,
};

#define CALL_FORWARDS(function, ...)                               \
	for (size_t i = KP_SOURCE_PERF; i < KP_SOURCE_NONE; i++) { \
		if (sources[i]->function)                          \
			sources[i]->function(__VA_ARGS__);         \
	}
#define CALL_BACKWARDS(function, ...)                                   \
	for (size_t i = KP_SOURCE_NONE - 1; i >= KP_SOURCE_PERF; i--) { \
		if (sources[i]->function)                               \
			sources[i]->function(__VA_ARGS__);              \
	}

void kp_meter_open(struct kp_meter *meter)
{
	CALL_FORWARDS(open, meter)
}

void kp_meter_start(struct kp_meter *meter, bool is_new, bool paused)
{
	meter->paused = paused;
	CALL_BACKWARDS(start, meter, is_new)
}

void kp_meter_pause(struct kp_meter *meter, bool is_caller, bool paused)
{
	if (paused && !meter->paused) {
		CALL_FORWARDS(pause, meter, is_caller, true)
	} else if (!paused && meter->paused) {
		CALL_BACKWARDS(pause, meter, is_caller, false)
	}
	meter->paused = paused;
}

void kp_meter_read(const struct kp_meter *meter, bool is_caller, uint64_t *reading)
{
	CALL_FORWARDS(read, meter, is_caller, reading)
}

void kp_meter_close(struct kp_meter *meter)
{
	CALL_FORWARDS(close, meter)
}

static struct kp_count stand_in_for(const struct kp_plan *plan, size_t event,
				    const uint64_t *reading)
{
	struct kp_count count = kp_accounting_source.count(plan, event, reading);

	count.source = kp_accounting_source.name;
	return count;
}

struct kp_count kp_plan_account(const struct kp_plan *plan, size_t event, const uint64_t *reading)
{
	const struct perf_event_attr *attr = &plan->events.items[event].attr;

	if (!plan->placements[event].account || (attr->exclude_kernel && !kp_is_clock(attr)))
		return (struct kp_count){ 0 };
	return stand_in_for(plan, event, reading);
}

struct kp_count kp_plan_count(const struct kp_plan *plan, size_t event, const uint64_t *reading)
{
	const struct kp_placement *place = &plan->placements[event];

	if (place->source == KP_SOURCE_NONE)
		return (struct kp_count){ 0 };

	const struct kp_count count = sources[place->source]->count(plan, event, reading);

	if (count.known || !place->account || place->source == KP_SOURCE_ACCOUNTING)
		return count;

	const struct kp_count stand_in = stand_in_for(plan, event, reading);

	return stand_in.known ? stand_in : count;
}

static const char *unit_of(const struct kp_event *event)
{
	const struct perf_event_attr *attr = &event->attr;

	if (attr->type == KP_TYPE_WAIT && attr->config >= KP_WAIT_READ_BYTES)
		return "bytes";
	return event->unit				    ? event->unit
	       : kp_is_clock(attr) || kp_is_life_part(attr) ? "ns"
							    : "count";
}

void kp_plan_describe(const struct kp_plan *plan, size_t event, struct kp_column *column)
{
	const struct kp_event *described = &plan->events.items[event];
	const struct kp_placement *place = &plan->placements[event];

	*column = (struct kp_column){ .name = described->name,
				      .status = "unavailable",
				      .reason = described->problem,
				      .group = KP_NONE };
	if (place->source == KP_SOURCE_NONE)
		return;
	column->status = "counted";
	column->source = sources[place->source]->name;
	column->scope = sources[place->source]->scope(described);
	column->unit = unit_of(described);
	column->scale = described->scale;
	if (place->source == KP_SOURCE_PERF)
		column->group = place->group;
}
