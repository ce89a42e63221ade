#include "core/watch/watch.h"

#include "core/base/sys.h"
#include "core/events/pfm.h"

#include <string.h>

/* Over all kept intervals, so that a machine with many CPUs stays within some 100 MB. */
#define MAX_CPU_ROWS 100000
#define INTERVALS_WITH_THREADS 2000

int kp_watch_open(struct kp_watch *watch, const struct kp_watch_spec *spec, struct kp_error *err)
{
	struct kp_report *report = &watch->report;

	*watch = (struct kp_watch){ .spec = *spec, .change = KP_BLANK_ROW };
	kp_report_init(report, spec->subject <= KP_WATCH_TREE ? "run" : "watch");
	kp_events_parse(spec->events, &(struct kp_event_sources){ .ask_pfm = kp_pfm_ask_linked },
			&report->arena, &watch->events, &report->warnings);
	report->totals = kp_counts_new(report);

	const int ret = spec->subject == KP_WATCH_CPUS ? kp_watch_cpus(watch, err)
						       : kp_watch_tasks(watch, err);

	watch->sums = kp_counts_new(report);
	watch->change.counts = kp_counts_new(report);
	watch->change.end_ns = 0;
	return ret;
}

void kp_watch_start(struct kp_watch *watch, uint64_t run_id)
{
	kp_report_stamp(&watch->report, run_id);
	watch->report.final = false;
	watch->watcher->start(watch);
}

void kp_watch_expect(struct kp_watch *watch, pid_t pid)
{
	watch->watcher->expect(watch, pid);
}

void kp_watch_poll(struct kp_watch *watch)
{
	if (watch->watcher->poll)
		watch->watcher->poll(watch);
}

void kp_watch_measure(struct kp_watch *watch)
{
	struct kp_report *report = &watch->report;

	watch->change.start_ns = watch->change.end_ns;
	watch->change.end_ns = kp_clock_ns(CLOCK_MONOTONIC) - report->process.started_monotonic_ns;
	report->process.elapsed_ns = watch->change.end_ns;
	watch->watcher->measure(watch);
	kp_counts_add(report, watch->sums, watch->change.counts);
}

static void copy_counts(const struct kp_report *report, const struct kp_row *to,
			const struct kp_row *from)
{
	memcpy(to->counts, from->counts, report->events.length * sizeof(*to->counts));
}

/* The interval that is now too old for rows of threads hands their memory on. */
static void split_by_thread(struct kp_watch *watch, size_t number)
{
	struct kp_report *report = &watch->report;

	watch->change.threads = (struct kp_rows){ 0 };
	if (number >= INTERVALS_WITH_THREADS) {
		struct kp_row *donor =
			&report->intervals
				 .items[(number - INTERVALS_WITH_THREADS) % KP_MAX_INTERVALS];

		kp_each(thread, &donor->threads)
			*kp_push(&report->arena, &watch->spare_counts) = thread->counts;
		watch->change.threads = donor->threads;
		watch->change.threads.length = 0;
		donor->threads = (struct kp_rows){ 0 };
	}
	watch->watcher->split(watch);
}

/* The list is a ring until the end, and old intervals hand their CPU rows on. */
void kp_watch_keep_interval(struct kp_watch *watch)
{
	struct kp_report *report = &watch->report;
	const struct kp_row *change = &watch->change;
	const size_t number = watch->nr_kept++,
		     nr_detailed = KP_MIN(MAX_CPU_ROWS / KP_MAX(change->cpus.length, 1),
					  KP_MAX_INTERVALS);
	struct kp_row *row = number < KP_MAX_INTERVALS
				     ? kp_row_add(report, &report->intervals)
				     : &report->intervals.items[number % KP_MAX_INTERVALS];

	if (number >= nr_detailed) {
		struct kp_row *donor =
			&report->intervals.items[(number - nr_detailed) % KP_MAX_INTERVALS];
		const struct kp_rows cpus = donor->cpus;

		donor->cpus = (struct kp_rows){ 0 };
		row->cpus = cpus;
	}
	if (watch->watcher->split)
		split_by_thread(watch, number);
	row->threads = change->threads;
	row->start_ns = change->start_ns;
	row->end_ns = change->end_ns;
	copy_counts(report, row, change);
	for (size_t i = 0; i < change->cpus.length; i++) {
		struct kp_row *cpu =
			i < row->cpus.length ? &row->cpus.items[i] : kp_row_add(report, &row->cpus);

		cpu->cpu = change->cpus.items[i].cpu;
		copy_counts(report, cpu, &change->cpus.items[i]);
	}
}

void kp_watch_settle(struct kp_watch *watch, bool is_final)
{
	struct kp_report *report = &watch->report;
	struct kp_rows ordered = { 0 };

	watch->watcher->settle(watch, is_final);
	report->final = is_final;
	if (is_final && report->threads.length && watch->nr_kept > INTERVALS_WITH_THREADS)
		kp_report_warn(report, "only the latest %d intervals have rows for threads here",
			       INTERVALS_WITH_THREADS);
	if (!is_final || watch->nr_kept <= KP_MAX_INTERVALS)
		return;
	for (size_t i = 0; i < KP_MAX_INTERVALS; i++)
		*kp_push(&report->arena, &ordered) =
			report->intervals.items[(watch->nr_kept + i) % KP_MAX_INTERVALS];
	report->intervals = ordered;
	kp_report_warn(
		report,
		"only the latest %d of %zu intervals are kept here; the totals cover them all",
		KP_MAX_INTERVALS, watch->nr_kept);
}

void kp_watch_close(struct kp_watch *watch)
{
	kp_rings_unmap(&watch->rings);
	kp_each(process, &watch->processes)
		kp_handle_close(process);
	if (watch->watcher)
		watch->watcher->close(watch);
	kp_report_deinit(&watch->report);
}
