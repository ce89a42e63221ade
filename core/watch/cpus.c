/* Whole CPUs, or a cgroup on each. Every CPU has its own plan, as their PMUs can differ. */
#include "core/base/file.h"
#include "core/base/sys.h"
#include "core/watch/watch.h"

#include <string.h>

static const char elsewhere[] =
	"its PMU counts on none of these CPUs: see its cpumask in " KP_SYSFS_PMUS;

struct cpu {
	struct kp_plan plan;
	struct kp_counters counters;
	uint64_t *previous;
};

static struct kp_events copy_events(struct kp_arena *arena, const struct kp_events *events)
{
	struct kp_events copy = { 0 };

	kp_each(event, events)
		*kp_push(arena, &copy) = *event;
	return copy;
}

/* An uncore or energy PMU counts a whole package through one CPU, and a core type has its own. */
static bool belongs_on(const struct kp_event *event, int32_t cpu)
{
	char mask[4096];

	if (!event->pmu || kp_read_text(mask, sizeof(mask), KP_SYSFS_PMUS "/%s/%s", event->pmu,
					event->machine_wide ? "cpumask" : "cpus") <= 0)
		return true;
	return kp_cpu_list_has(mask, cpu);
}

static void open_cpu(struct kp_watch *watch, struct cpu *cpu, int32_t number)
{
	struct kp_report *report = &watch->report;
	struct kp_events events = copy_events(&report->arena, &watch->events);
	const bool in_cgroup = watch->spec.cgroup >= 0;
	struct kp_plan_options options = { .target = { .pid = in_cgroup ? watch->spec.cgroup : -1,
						       .cpu = number,
						       .cgroup = in_cgroup },
					   .source = KP_SOURCE_PERF,
					   .forbidden = watch->spec.forbidden,
					   .keep_clock = true };
	struct kp_strings warnings = { 0 };

	kp_each(event, &events) {
		if (!event->problem && !belongs_on(event, number)) {
			event->problem = elsewhere;
			event->requested = false;
		}
	}
	kp_plan_make(&cpu->plan, &events, &options, &report->arena, &cpu->counters, &warnings);
	cpu->previous = kp_arena_alloc(&report->arena, cpu->plan.nr_words * sizeof(uint64_t));
	kp_each(warning, &warnings)
		if (!kp_strings_have(&report->warnings, *warning))
			kp_strings_add(&report->arena, &report->warnings, *warning);
	for (size_t i = 0; i < events.length; i++) {
		struct kp_column column;

		kp_plan_describe(&cpu->plan, i, &column);
		if (i == report->events.length)
			kp_report_add_event(report, &column);
		else if (report->events.items[i].reason && column.reason != elsewhere)
			report->events.items[i] = column;
	}
	kp_row_add(report, &report->cpus)->cpu = number;
	kp_row_add(report, &watch->change.cpus)->cpu = number;
}

static void start(struct kp_watch *watch)
{
	kp_each_in(cpu, (struct cpu *)watch->state, watch->report.cpus.length)
		kp_counters_switch(&cpu->counters, true);
}

static void measure_cpu(struct cpu *cpu, struct kp_count *counts)
{
	const struct kp_plan *plan = &cpu->plan;
	uint64_t now[KP_MAX_WORDS], change[KP_MAX_WORDS];

	memset(now, 0, plan->nr_words * sizeof(*now));
	memset(change, 0, plan->nr_words * sizeof(*change));
	kp_counters_read(&cpu->counters, now);
	kp_groups_sum(plan, change, change, now, cpu->previous);
	memcpy(cpu->previous, now, plan->nr_words * sizeof(*now));
	for (size_t i = 0; i < plan->events.length; i++) {
		const char *problem = plan->events.items[i].problem;

		counts[i] = problem == elsewhere ? KP_EMPTY_SUM
			    : problem		 ? (struct kp_count){ .reason = problem }
						 : kp_plan_count(plan, i, change);
	}
}

static void measure(struct kp_watch *watch)
{
	struct kp_report *report = &watch->report;

	kp_each_in(count, watch->change.counts, report->events.length)
		*count = KP_EMPTY_SUM;
	for (size_t i = 0; i < report->cpus.length; i++) {
		struct kp_count *counts = watch->change.cpus.items[i].counts;

		measure_cpu((struct cpu *)watch->state + i, counts);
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
		kp_counters_close(&cpu->counters);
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
