#include "formats/summary/summary.h"

#include "core/report/derived.h"
#include "core/report/life.h"
#include "core/sample/demangle.h"
#include "formats/peaks.h"

#include <math.h>
#include <string.h>

#define SPARK_WIDTH 60
#define OWNER_WIDTH 34
#define MAX_POOLS 5
#define MAX_NOTES 10
#define MAX_FUNCTIONS 10 /* beside the other tables */

static void show_heading(const struct kp_view *view, struct kp_arena *arena)
{
	const struct kp_report *report = view->report;
	const struct kp_process *process = &report->process;
	char facts[256] = "";

	kp_put_line(view->terminal, KP_BOLD, "%s%s%s", report->benchmark ? report->benchmark : "",
		    report->benchmark ? ": " : "",
		    kp_text_cut(arena, kp_printable(arena, kp_report_title(report, arena)),
				KP_MIN(view->terminal->width, 300)));
	if (process->elapsed_ns != KP_NONE)
		kp_append(facts, sizeof(facts), ", %s elapsed",
			  kp_show_amount(arena, (double)process->elapsed_ns, "ns"));
	if (process->exit_code != KP_NONE)
		kp_append(facts, sizeof(facts), ", exit status %ld", process->exit_code);
	if (process->signal != KP_NONE)
		kp_append(facts, sizeof(facts), ", killed by signal %ld", process->signal);
	if (process->max_rss_bytes != KP_NONE)
		kp_append(facts, sizeof(facts), ", max RSS %s",
			  kp_show_amount(arena, (double)process->max_rss_bytes, "bytes"));
	if (report->lost_records > 0)
		kp_append(facts, sizeof(facts), ", %ld records lost", report->lost_records);
	if (!report->final)
		kp_append(facts, sizeof(facts), ", not finished");
	if (*facts)
		kp_put_line(view->terminal, KP_DIM, "%s", facts + 2);
	if (report->host.simulator)
		kp_put_line(view->terminal, KP_DIM, "%ssimulated by %s",
			    kp_report_is_real(report) ? "partly " : "", report->host.simulator);
	if (kp_report_starvation(report, arena))
		kp_put_line(view->terminal, KP_UNSURE, "warning: %s",
			    kp_report_starvation(report, arena));
}

static const char *remarks_on(struct kp_arena *arena, const struct kp_column *event,
			      const struct kp_count *total)
{
	const char *source = total->source ? total->source : event->source;
	char text[256] = "";

	if (total->has_samples)
		kp_append(text, sizeof(text), ", %s samples", kp_show_exact(arena, total->samples));
	if (total->running_ns < total->enabled_ns)
		kp_append(text, sizeof(text), ", %s",
			  kp_print(arena, "scaled: ran %.1f%%",
				   floor(1000 * (double)total->running_ns /
					 (double)total->enabled_ns) /
					   10));
	if (total->estimated && total->value)
		kp_append(text, sizeof(text), ", %s",
			  kp_print(arena, "%.1f%% estimated",
				   ceil(1000 * (double)total->estimated / (double)total->value) /
					   10));
	if (kp_equal(source, "simulated"))
		kp_append(text, sizeof(text), ", simulated");
	/* System calls are all made in user space, and the remark would suggest that some are
	 * missed. */
	if (event->scope && !kp_equal(event->scope, "user+kernel") &&
	    !kp_equal(event->name, "syscalls") && !kp_equal(source, "accounting"))
		kp_append(text, sizeof(text),
			  kp_equal(event->scope, "mixed") ? ", %s scopes" : ", %s only",
			  event->scope);
	if (kp_equal(source, "accounting") || kp_equal(source, "mixed"))
		kp_append(text, sizeof(text), ", source: %s", source);
	if (total->partial)
		kp_append(text, sizeof(text), ", partial");
	return kp_arena_copy(arena, *text ? text + 2 : "");
}

static void show_totals(const struct kp_view *view)
{
	const struct kp_report *report = view->report;
	KP_AUTO_TABLE table = { 0 };

	kp_table_column(&table, "event", KP_KEY | KP_SHRINKS);
	kp_table_column(&table, "total", KP_RIGHT);
	kp_table_column(&table, "", KP_LEFT);
	kp_table_column(&table, "", KP_LEFT);
	for (size_t i = 0; i < report->events.length; i++) {
		const struct kp_column *event = &report->events.items[i];
		const struct kp_count *total = &report->totals[i];
		const struct kp_ratio ratio = kp_ratio_for(report, i);
		const double figure =
			kp_ratio_value(&ratio, report->totals, report->process.elapsed_ns);

		if (!total->known)
			continue;
		kp_table_cell(&table, KP_NORMAL, event->name);
		if (kp_equal(event->unit, "count") && !event->scale)
			kp_table_cellf(&table, KP_BOLD, "%s%s", kp_count_prefix(total),
				       kp_show_exact(&table.arena, total->value));
		else
			kp_table_cell(&table, KP_BOLD, kp_show_count(&table.arena, event, total));
		kp_table_cell(&table, KP_ACCENT,
			      isnan(figure) ? NULL
					    : kp_print(&table.arena, "%.2f%s %s", figure,
						       ratio.is_percent ? "%" : "", ratio.label));
		kp_table_cell(&table, KP_DIM, remarks_on(&table.arena, event, total));
	}
	kp_table_print(&table, view->terminal);
}

/* The event's rate per second in each of `length` even parts of the intervals. */
static void fill_rates(const struct kp_report *report, size_t event, double *rates, size_t length)
{
	const struct kp_rows *intervals = &report->intervals;

	for (size_t part = 0; part < length; part++) {
		double sum = 0, ns = 0;

		for (size_t i = part * intervals->length / length;
		     i < (part + 1) * intervals->length / length; i++) {
			const struct kp_row *row = &intervals->items[i];

			sum += kp_count_real(&report->events.items[event], &row->counts[event]);
			ns += row->counts[event].known ? (double)row->end_ns - (double)row->start_ns
						       : 0;
		}
		rates[part] = ns > 0 ? sum / ns * 1e9 : NAN;
	}
}

/* Idle threads have no rows in intervals, so the most blocked one is not known. */
static const char *owner_of_peak(struct kp_arena *arena, const struct kp_report *report,
				 size_t event, const struct kp_peak *peak)
{
	return kp_equal(report->events.items[event].name, "blocked-time")
		       ? NULL
		       : kp_owner_label(arena, report, event, peak->first, peak->end);
}

static const char *show_rate(struct kp_arena *arena, double rate, const char *unit)
{
	if (rate > 0 && rate < 9.95 && (!unit || kp_equal(unit, "count")))
		return kp_print(arena, "%.2g/s", rate);
	return kp_print(arena, "%s/s", kp_show_amount(arena, rate, unit));
}

static size_t spark_length(const struct kp_view *view)
{
	const struct kp_rows *intervals = &view->report->intervals;
	size_t beside = 36;

	kp_each(interval, intervals)
		if (interval->threads.length && view->terminal->width >= 80)
			beside = 36 + OWNER_WIDTH;
	return KP_MIN(intervals->length,
		      KP_MIN(SPARK_WIDTH, KP_MAX(view->terminal->width, 44) - beside));
}

static void show_intervals(const struct kp_view *view)
{
	const struct kp_report *report = view->report;
	const size_t length = spark_length(view);
	KP_AUTO_TABLE table = { 0 };
	double rates[SPARK_WIDTH];

	kp_table_column(&table,
			kp_show_number_of(&table.arena, report->intervals.length, "interval"),
			KP_KEY | KP_SHRINKS);
	kp_table_column(&table, "", KP_LEFT);
	kp_table_column(&table, "peak", KP_RIGHT);
	kp_table_column(&table, "most of it by", KP_SHRINKS | KP_LONG | KP_KEEPS_END | KP_SPARE);
	for (size_t i = 0; length && i < report->events.length; i++) {
		const struct kp_peak peak = kp_peak_of(report, i);

		if (isnan(peak.rate))
			continue;
		fill_rates(report, i, rates, length);
		kp_table_cell(&table, KP_NORMAL, report->events.items[i].name);
		kp_table_cell(&table, KP_ACCENT,
			      kp_sparkline(view->terminal, &table.arena, rates, length));
		kp_table_cell(&table, KP_NORMAL,
			      show_rate(&table.arena, peak.rate, report->events.items[i].unit));
		kp_table_cell(&table, KP_DIM, owner_of_peak(&table.arena, report, i, &peak));
	}
	kp_table_print(&table, view->terminal);
}

/* Threads with one start routine are a pool, which is as slow as its busiest member. */
static void show_pools(const struct kp_view *view, const struct kp_report *pools,
		       struct kp_arena *arena)
{
	const struct kp_row **sorted = kp_rows_sorted(arena, &pools->threads, view->lead);
	size_t nr_shown = 0;

	for (size_t i = 0; i < pools->threads.length && nr_shown < MAX_POOLS; i++) {
		const struct kp_row *pool = sorted[i];

		if (!pool->metrics.length || !pool->start_routine)
			continue;
		if (!nr_shown++)
			fputc('\n', view->terminal->file);
		kp_put_line(view->terminal, KP_NORMAL,
			    "pool %s: %ld threads, imbalance %.2fx (the busiest against the mean)",
			    kp_demangle(arena, pool->start_routine), pool->nr_threads,
			    pool->metrics.items->real);
	}
}

static void show_threads(const struct kp_view *view, struct kp_arena *arena)
{
	struct kp_merge *merge = kp_arena_take(arena, sizeof(*merge));

	if (view->by != KP_BY_REGION)
		kp_show_rows(view, &view->report->threads, KP_THREAD_ROWS);
	if (view->by == KP_BY_THREAD) {
		show_pools(view, kp_regroup(merge, view->report, KP_BY_ROUTINE), arena);
		kp_report_deinit(&merge->report);
	}
	if (kp_regroup(merge, view->report, KP_BY_REGION)->threads.length)
		kp_show_rows(view, &merge->report.threads.items->regions, KP_REGION_ROWS);
	kp_report_deinit(&merge->report);
}

/* Why the total, or some row, is unknown. */
static const char *reason_for(const struct kp_report *report, size_t event)
{
	if (!report->totals[event].known)
		return report->totals[event].reason ? report->totals[event].reason
						    : report->events.items[event].reason;
	kp_each(row, &report->threads)
		if (row->counts[event].reason)
			return row->counts[event].reason;
	return NULL;
}

static void show_notes(const struct kp_view *view, struct kp_arena *arena)
{
	const struct kp_report *report = view->report;
	struct kp_strings said = { 0 };
	const char *lead_in = "\n";

	for (size_t i = 0; i < report->events.length; i++) {
		const char *reason = reason_for(report, i), *names = "";

		if (!reason || kp_strings_have(&said, reason))
			continue;
		kp_strings_add(arena, &said, reason);
		for (size_t other = i; other < report->events.length; other++)
			if (kp_equal(reason_for(report, other), reason))
				names = kp_print(arena, "%s, %s", names,
						 report->events.items[other].name);
		fputs(lead_in, view->terminal->file);
		lead_in = "";
		kp_put_line(view->terminal, KP_DIM, "%s %s: %s",
			    report->totals[i].known ? "n/a in" : "not counted:", names + 2, reason);
	}
	for (size_t i = 0, nr_shown = 0; i < report->warnings.length; i++) {
		bool is_new = true;

		kp_each(reason, &said)
			is_new &= !kp_ends_with(report->warnings.items[i], *reason);
		if (!is_new)
			continue;
		fputs(lead_in, view->terminal->file);
		lead_in = "";
		if (nr_shown++ == KP_MAX(view->top, MAX_NOTES)) {
			kp_put_line(view->terminal, KP_UNSURE,
				    "(more warnings are in the reports)");
			break;
		}
		kp_put_line(view->terminal, KP_UNSURE, "warning: %s", report->warnings.items[i]);
	}
}

void kp_show_summary(const struct kp_view *view)
{
	KP_CLEANUP(kp_arena_deinit) struct kp_arena arena = { 0 };
	const struct kp_report *report = view->report;

	show_heading(view, &arena);
	show_totals(view);
	show_intervals(view);
	if (view->by == KP_BY_FUNCTION) {
		kp_show_functions(view, view->top);
		show_notes(view, &arena);
		return;
	}
	if (kp_shows_spread(view->by)) {
		kp_show_spreads(view);
		show_notes(view, &arena);
		return;
	}
	if (view->by == KP_BY_CPU || !report->threads.length)
		kp_show_rows(view, &report->cpus, KP_CPU_ROWS);
	else
		show_threads(view, &arena);
	kp_show_rows(view, &report->contexts, KP_CONTEXT_ROWS);
	if (kp_report_is_simulated(report))
		kp_show_functions(view, view->top == SIZE_MAX ? SIZE_MAX
							      : KP_MIN(view->top, MAX_FUNCTIONS));
	kp_show_hottest(view);
	kp_show_waits(view);
	kp_show_creators(view);
	show_notes(view, &arena);
}
