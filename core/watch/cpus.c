/* Whole CPUs, or a cgroup on each. Every CPU has its own plan, as their PMUs can differ. */
#include "core/base/file.h"
#include "core/base/sys.h"
#include "core/watch/watch.h"

#include <string.h>

static const char elsewhere[] =
	"its PMU counts on none of these CPUs: see its cpumask in " KP_SYSFS_PMUS;

/* An event of several machine-wide PMUs has its n-th part in a CPU's n-th layer. */
struct layer {
	struct kp_plan plan;
	struct kp_counters counters;
	uint64_t *previous, *now;
};

struct cpu {
	struct layer *layers;
	size_t nr_layers;
};

static size_t nr_layers_of(const struct kp_event *event)
{
	return event->machine_wide ? KP_MAX(event->parts.length, 1) : 1;
}

/* An uncore or energy PMU counts a whole package through one CPU, and a core type has its own. */
static bool belongs_on(const struct kp_event *event, int32_t cpu)
{
	char mask[4096];

	if (!event->pmu || event->parts.length ||
	    kp_read_text(mask, sizeof(mask), KP_SYSFS_PMUS "/%s/%s", event->pmu,
			 event->machine_wide ? "cpumask" : "cpus") <= 0)
		return true;
	return kp_cpu_list_has(mask, cpu);
}

static struct kp_events events_of_layer(struct kp_watch *watch, int32_t cpu, size_t layer)
{
	struct kp_events copy = { 0 };

	kp_each(whole, &watch->events) {
		struct kp_event *event = kp_push(&watch->report.arena, &copy);

		*event = *whole;
		if (event->machine_wide && layer < event->parts.length) {
			kp_part_apply(&event->parts.items[layer], &event->attr);
			event->pmu = event->parts.items[layer].pmu;
			event->parts.length = 0;
		}
		if (layer >= nr_layers_of(whole) || (!event->problem && !belongs_on(event, cpu))) {
			event->problem = elsewhere;
			event->requested = false;
		}
	}
	return copy;
}

static bool is_empty(const struct kp_events *events)
{
	kp_each(event, events)
		if (event->problem != elsewhere)
			return false;
	return true;
}

static void open_layer(struct kp_watch *watch, struct layer *layer, const struct kp_events *events,
		       int32_t number)
{
	struct kp_report *report = &watch->report;
	const bool in_cgroup = watch->spec.cgroup >= 0;
	struct kp_plan_options options = { .target = { .pid = in_cgroup ? watch->spec.cgroup : -1,
						       .cpu = number,
						       .cgroup = in_cgroup },
					   .source = KP_SOURCE_PERF,
					   .forbidden = watch->spec.forbidden,
					   .keep_clock = true };
	struct kp_strings warnings = { 0 };

	kp_plan_make(&layer->plan, events, &options, &report->arena, &layer->counters, &warnings);
	layer->previous = kp_arena_alloc(&report->arena, layer->plan.nr_words * sizeof(uint64_t));
	layer->now = kp_arena_alloc(&report->arena, layer->plan.nr_words * sizeof(uint64_t));
	kp_each(warning, &warnings)
		if (!kp_strings_have(&report->warnings, *warning))
			kp_strings_add(&report->arena, &report->warnings, *warning);
	for (size_t i = 0; i < events->length; i++) {
		struct kp_column column;

		kp_plan_describe(&layer->plan, i, &column);
		if (i == report->events.length)
			kp_report_add_event(report, &column);
		else if (report->events.items[i].reason && column.reason != elsewhere)
			report->events.items[i] = column;
	}
}

static void open_cpu(struct kp_watch *watch, struct cpu *cpu, int32_t number)
{
	struct kp_report *report = &watch->report;
	size_t most = 1;

	kp_each(event, &watch->events)
		most = KP_MAX(most, nr_layers_of(event));
	cpu->layers = kp_arena_alloc(&report->arena, most * sizeof(*cpu->layers));
	for (size_t i = 0; i < most; i++) {
		const struct kp_events events = events_of_layer(watch, number, i);

		if (!i || !is_empty(&events))
			open_layer(watch, &cpu->layers[cpu->nr_layers++], &events, number);
	}
	kp_row_add(report, &report->cpus)->cpu = number;
	kp_row_add(report, &watch->change.cpus)->cpu = number;
}

static void start(struct kp_watch *watch)
{
	kp_each_in(cpu, (struct cpu *)watch->state, watch->report.cpus.length)
		kp_each_in(layer, cpu->layers, cpu->nr_layers)
			kp_counters_switch(&layer->counters, true);
}

static void read_all(struct kp_watch *watch)
{
	kp_each_in(cpu, (struct cpu *)watch->state, watch->report.cpus.length) {
		kp_each_in(layer, cpu->layers, cpu->nr_layers) {
			memset(layer->now, 0, layer->plan.nr_words * sizeof(*layer->now));
			kp_counters_read(&layer->counters, layer->now);
		}
	}
}

static void add_layer(struct layer *layer, struct kp_count *counts)
{
	const struct kp_plan *plan = &layer->plan;
	uint64_t change[KP_MAX_WORDS];

	memset(change, 0, plan->nr_words * sizeof(*change));
	kp_groups_sum(plan, change, change, layer->now, layer->previous);
	memcpy(layer->previous, layer->now, plan->nr_words * sizeof(*layer->now));
	for (size_t i = 0; i < plan->events.length; i++) {
		const char *problem = plan->events.items[i].problem;
		const struct kp_count count = problem == elsewhere ? KP_EMPTY_SUM
					      : problem ? (struct kp_count){ .reason = problem }
							: kp_plan_count(plan, i, change);

		kp_count_add(&counts[i], &count);
	}
}

static void measure(struct kp_watch *watch)
{
	struct kp_report *report = &watch->report;

	kp_watch_read_in_time(watch, read_all);
	kp_each_in(count, watch->change.counts, report->events.length)
		*count = KP_EMPTY_SUM;
	for (size_t i = 0; i < report->cpus.length; i++) {
		struct kp_count *counts = watch->change.cpus.items[i].counts;
		const struct cpu *cpu = (struct cpu *)watch->state + i;

		kp_each_in(count, counts, report->events.length)
			*count = KP_EMPTY_SUM;
		kp_each_in(layer, cpu->layers, cpu->nr_layers)
			add_layer(layer, counts);
		kp_counts_add(report, report->cpus.items[i].counts, counts);
		kp_counts_add(report, watch->change.counts, counts);
	}
}

static void settle(struct kp_watch *watch, KP_UNUSED bool is_final)
{
	for (size_t i = 0; i < watch->report.events.length; i++)
		watch->report.totals[i] =
			watch->sums[i].absent ? (struct kp_count){ 0 } : watch->sums[i];
}

static void close_all(struct kp_watch *watch)
{
	kp_each_in(cpu, (struct cpu *)watch->state, watch->report.cpus.length)
		kp_each_in(layer, cpu->layers, cpu->nr_layers)
			kp_counters_close(&layer->counters);
}

/* A CPU has no life to divide. */
static void drop_default_waits(struct kp_events *events)
{
	size_t nr_kept = 0;

	kp_each(event, events)
		if (event->requested || event->attr.type != KP_TYPE_WAIT)
			events->items[nr_kept++] = *event;
	events->length = nr_kept;
}

int kp_watch_cpus(struct kp_watch *watch, struct kp_error *err)
{
	static const struct kp_watcher watcher = { start,  NULL,      NULL, measure,
						   settle, close_all, NULL };
	struct kp_numbers numbers = { 0 };
	const int ret = kp_cpus_parse(&watch->report.arena, watch->spec.cpus, &numbers, err);

	if (ret)
		return ret;
	drop_default_waits(&watch->events);
	watch->watcher = &watcher;
	watch->state = kp_arena_alloc(&watch->report.arena, numbers.length * sizeof(struct cpu));
	for (size_t i = 0; i < numbers.length; i++)
		open_cpu(watch, (struct cpu *)watch->state + i, numbers.items[i]);
	return 0;
}
