/* The table in which each row has its share and its counts. */
#include "core/report/derived.h"
#include "core/report/life.h"
#include "core/report/regions.h"
#include "core/sample/demangle.h"
#include "formats/summary/summary.h"

#include <math.h>
#include <stdlib.h>

#define BAR_WIDTH 10
#define LIFE_WIDTH 8
#define ROOMY_WIDTH 120

struct layout {
	const struct kp_view *view;
	enum kp_row_kind kind;
	struct kp_table *table;
	struct kp_ratio *ratios;
	const struct kp_row *first; /* its metrics are the columns */
	bool has_several_pids;
	struct kp_index ambiguous;  /* labels in whose place commands are shown */
	struct kp_life_events life; /* if whole, one bar stands for these */
};

static int largest_first(const void *a, const void *b, void *event)
{
	const struct kp_row *left = *(const struct kp_row *const *)a,
			    *right = *(const struct kp_row *const *)b;
	const uint64_t x = left->counts[*(size_t *)event].value,
		       y = right->counts[*(size_t *)event].value;

	return x != y ? (x < y) - (x > y) : (left > right) - (left < right);
}

const struct kp_row **kp_rows_sorted(struct kp_arena *arena, const struct kp_rows *rows,
				     size_t event)
{
	const struct kp_row **sorted = kp_arena_take(arena, rows->length * sizeof(struct kp_row *));

	for (size_t i = 0; i < rows->length; i++)
		sorted[i] = &rows->items[i];
	if (event != KP_NOT_FOUND)
		qsort_r(sorted, rows->length, sizeof(struct kp_row *), largest_first, &event);
	return sorted;
}

static int longest_first(const void *a, const void *b)
{
	const struct kp_row *left = *(const struct kp_row *const *)a,
			    *right = *(const struct kp_row *const *)b;

	if (left->elapsed_ns == right->elapsed_ns)
		return (left > right) - (left < right);
	return left->elapsed_ns < right->elapsed_ns ? 1 : -1;
}

const char *kp_show_time(struct kp_arena *arena, int64_t ns)
{
	return ns == KP_NONE ? NULL : kp_show_amount(arena, (double)ns, "ns");
}

static const char *number_text(struct kp_arena *arena, int64_t number)
{
	return number == KP_NONE ? NULL : kp_print(arena, "%ld", number);
}

const char *kp_group_label(struct kp_arena *arena, const struct kp_row *row, enum kp_grouping by)
{
	const char *label = row->name;

	if (by == KP_BY_ROUTINE && row->start_routine)
		label = kp_demangle(arena, row->start_routine);
	else if ((by == KP_BY_PROGRAM || by == KP_BY_PROCESS) && row->program)
		label = row->program;
	else if (by == KP_BY_COMMAND)
		label = row->command ? row->command : row->program;
	else if (by == KP_BY_BENCHMARK)
		label = row->benchmark;
	else if (by == KP_BY_RANK || by == KP_BY_REGION_RANK)
		label = row->rank == KP_NONE ? "(no rank)" : number_text(arena, row->rank);
	return label && *label				    ? label
	       : by >= KP_BY_REGION && !kp_shows_spread(by) ? "(all)"
							    : "(unnamed)";
}

static const char *title_of(const struct kp_view *view, const char *event)
{
	static const char *const short_titles[][2] = { { "page-faults", "faults" },
						       { "context-switches", "switches" },
						       { "cpu-migrations", "migrations" } };

	for (size_t i = 0; view->terminal->width < ROOMY_WIDTH && i < KP_LENGTH(short_titles); i++)
		if (kp_equal(event, short_titles[i][0]))
			return short_titles[i][1];
	return event;
}

static bool is_usual_count(const char *event)
{
	return kp_equal(event, "page-faults") || kp_equal(event, "context-switches") ||
	       kp_equal(event, "cpu-migrations");
}

/* The usual counts make room for the life, unless other events need a second table anyway. */
static bool gives_way(const struct layout *layout, size_t event)
{
	const struct kp_report *report = layout->view->report;
	size_t nr_others = 0;

	for (size_t i = 0; i < report->events.length; i++)
		nr_others += report->totals[i].known && !kp_life_has(&layout->life, i) &&
			     !is_usual_count(report->events.items[i].name);
	return layout->life.is_whole && nr_others <= 1 && event != layout->view->lead &&
	       is_usual_count(report->events.items[event].name);
}

static void add_columns(struct layout *layout)
{
	static const char *const ids[] = { "tid", "", "cpu", "context", "" }, *const details[] = {
		"threads", "calls", "", "lasted", "lasted"
	};
	const struct kp_view *view = layout->view;
	struct kp_table *table = layout->table;
	const bool by_process = layout->kind == KP_THREAD_ROWS && view->by == KP_BY_PROCESS;

	kp_table_column(table, by_process ? "pid" : ids[layout->kind], KP_KEY | KP_RIGHT);
	kp_table_column(table,
			layout->kind == KP_THREAD_ROWS	 ? kp_grouping_names[view->by]
			: layout->kind == KP_REGION_ROWS ? "region"
							 : "from",
			KP_KEY | KP_SHRINKS | (view->by == KP_BY_COMMAND ? KP_LONG : 0) |
				(layout->ambiguous.keys.length ? KP_LONG | KP_KEEPS_END : 0));
	kp_table_column(table, "routine",
			KP_SHRINKS | (layout->ambiguous.keys.length ? KP_SPARE : 0));
	kp_table_column(table, "pid", KP_RIGHT | KP_SPARE);
	kp_table_column(table, details[layout->kind], KP_RIGHT);
	kp_table_column(table, "elapsed", KP_RIGHT);
	kp_table_column(table, "min", KP_RIGHT);
	kp_table_column(table, "max", KP_RIGHT);
	kp_table_column(table, "share", KP_RIGHT);
	kp_table_column(table, layout->life.is_whole ? "its life" : "",
			layout->kind == KP_REGION_ROWS ? KP_SPARE : KP_LEFT);
	kp_table_column(table, "mostly", KP_LEFT);
	for (size_t i = 0; i < view->report->events.length; i++) {
		layout->ratios[i] = kp_ratio_for(view->report, i);

		/* Of a top-down event, the share says more than the count. */
		const bool is_share = layout->ratios[i].share.nr_terms;

		kp_table_column(table, title_of(view, view->report->events.items[i].name),
				KP_RIGHT | (is_share || gives_way(layout, i) ? KP_SPARE : 0));
		kp_table_column(table, layout->ratios[i].label ? layout->ratios[i].label : "",
				KP_RIGHT | (is_share ? 0 : KP_SPARE));
	}
	kp_each(metric, &layout->first->metrics)
		kp_table_column(table, metric->name, KP_RIGHT);
}

static void add_names(const struct layout *layout, const struct kp_row *row)
{
	struct kp_table *table = layout->table;
	struct kp_arena *arena = &table->arena;
	const enum kp_grouping by = layout->view->by;
	const int64_t times[] = { row->elapsed_ns, row->min_ns, row->max_ns };
	const char *id = NULL, *label = row->name, *routine = NULL, *pid = NULL,
		   *detail = number_text(arena, row->calls);

	if (layout->kind == KP_THREAD_ROWS) {
		label = row->counts == layout->view->report->unattributed
				? "(unattributed)"
				: kp_telling_label(arena, &layout->ambiguous, row,
						   kp_group_label(arena, row, by));
		id = number_text(arena, by == KP_BY_THREAD    ? row->tid
					: by == KP_BY_PROCESS ? row->pid
							      : KP_NONE);
		routine = by == KP_BY_THREAD && row->start_routine
				  ? kp_demangle(arena, row->start_routine)
				  : NULL;
		pid = by == KP_BY_THREAD && layout->has_several_pids ? number_text(arena, row->pid)
								     : NULL;
		detail = number_text(
			arena,
			by == KP_BY_THREAD || row->counts == layout->view->report->unattributed
				? row->nr_threads
				: KP_MAX(row->nr_threads, 1));
	} else if (layout->kind == KP_CPU_ROWS) {
		id = number_text(arena, row->cpu);
	} else if (layout->kind != KP_REGION_ROWS) {
		if (layout->kind == KP_CONTEXT_ROWS) {
			id = row->id == KP_NONE ? "idle" : kp_print(arena, "0x%lx", row->id);
			label = kp_show_amount(
				arena,
				(double)row->start_ns -
					(double)layout->view->report->contexts.items->start_ns,
				"ns");
		}
		if (!kp_report_is_simulated(layout->view->report))
			detail = kp_show_amount(arena, (double)row->end_ns - (double)row->start_ns,
						"ns");
	}
	kp_table_cell(table, KP_DIM, id);
	if (layout->kind == KP_THREAD_ROWS && by == KP_BY_ROUTINE)
		kp_table_function(table, KP_NORMAL, "", label);
	else
		kp_table_cell(table, KP_NORMAL, label);
	kp_table_function(table, KP_DIM, "", routine);
	kp_table_cell(table, KP_DIM, pid);
	kp_table_cell(table, KP_NORMAL, detail);
	kp_each_in(ns, times, KP_LENGTH(times))
		kp_table_cell(table, KP_NORMAL,
			      layout->kind == KP_REGION_ROWS ? kp_show_time(arena, *ns) : NULL);
}

static void add_bars(const struct layout *layout, const struct kp_row *row, double share)
{
	const struct kp_terminal *terminal = layout->view->terminal;
	struct kp_table *table = layout->table;
	double parts[KP_NR_LIFE_PARTS];
	const bool has_life = row->counts != layout->view->report->unattributed &&
			      kp_life_shares(&layout->life, row->counts, parts);

	kp_table_cell(table, KP_ACCENT,
		      has_life ? kp_stacked_bar(terminal, &table->arena, parts, LIFE_WIDTH)
		      : layout->life.is_whole ? NULL
					      : kp_bar(terminal, &table->arena, share, BAR_WIDTH));
	kp_table_cell(table, KP_NORMAL, has_life ? kp_life_verdict(parts) : NULL);
}

static void add_row(const struct layout *layout, const struct kp_row *row)
{
	const struct kp_view *view = layout->view;
	const struct kp_report *report = view->report;
	struct kp_table *table = layout->table;
	const bool has_share = view->lead != KP_NOT_FOUND && row->counts[view->lead].known &&
			       report->totals[view->lead].value;
	const double share = has_share ? (double)row->counts[view->lead].value /
						 (double)report->totals[view->lead].value
				       : 0;

	add_names(layout, row);
	kp_table_cell(table, KP_NORMAL,
		      has_share ? kp_print(&table->arena, "%.1f%%", 100 * share) : NULL);
	add_bars(layout, row, share);
	for (size_t i = 0; i < report->events.length; i++) {
		const struct kp_count *count = &row->counts[i];
		const double figure = kp_ratio_value(&layout->ratios[i], row->counts, 0);
		const char *text =
			report->totals[i].known &&
					(!layout->life.is_whole || !kp_life_has(&layout->life, i) ||
					 i == view->lead)
				? kp_show_count(&table->arena, &report->events.items[i], count)
				: NULL;

		if (count->known && text && count->running_ns < count->enabled_ns)
			text = kp_print(
				&table->arena, "%s (%.0f%%)", text,
				floor(100 * (double)count->running_ns / (double)count->enabled_ns));
		kp_table_cell(table, count->value ? KP_NORMAL : KP_DIM, text);
		kp_table_cell(table, KP_ACCENT,
			      isnan(figure) ? NULL
					    : kp_print(&table->arena, "%.2f%s", figure,
						       layout->ratios[i].is_percent ? "%" : ""));
	}
	for (size_t i = 0; i < layout->first->metrics.length; i++) {
		const struct kp_metric *metric =
			i < row->metrics.length ? &row->metrics.items[i] : NULL;

		if (!metric || !kp_equal(metric->name, layout->first->metrics.items[i].name))
			kp_table_cell(table, KP_NORMAL, NULL);
		else
			kp_table_cell(table, KP_ACCENT,
				      kp_show_metric(&table->arena, metric,
						     kp_metric_unit(report, metric->name)));
	}
}

void kp_show_rows(const struct kp_view *view, const struct kp_rows *rows, enum kp_row_kind kind)
{
	KP_AUTO_TABLE table = { 0 };
	struct layout layout = { view,
				 kind,
				 &table,
				 NULL,
				 rows->items,
				 false,
				 .life = kp_life_events_of(view->report) };
	struct kp_row rest = KP_BLANK_ROW;

	if (!rows->length)
		return;
	layout.ratios =
		kp_arena_take(&table.arena, view->report->events.length * sizeof(*layout.ratios));
	kp_each(row, rows) {
		layout.has_several_pids |= row->pid != rows->items->pid;
		if (row->metrics.length > layout.first->metrics.length)
			layout.first = row;
	}
	layout.life.is_whole &= kind == KP_THREAD_ROWS || kind == KP_STEP_ROWS;
	if (kind == KP_THREAD_ROWS)
		layout.ambiguous = kp_ambiguous_labels(&table.arena, rows, view->by);
	add_columns(&layout);

	/* Rows that follow each other in time keep that order. */
	const struct kp_row **sorted = kp_rows_sorted(
		&table.arena, rows, kind >= KP_CONTEXT_ROWS ? KP_NOT_FOUND : view->lead);

	if (kind == KP_REGION_ROWS && !view->is_lead_chosen && kp_regions_have_times(rows))
		qsort(sorted, rows->length, sizeof(struct kp_row *), longest_first);
	for (size_t i = 0; i < KP_MIN(rows->length, view->top); i++)
		add_row(&layout, sorted[i]);
	rest.counts = kind == KP_THREAD_ROWS ? view->report->unattributed : NULL;
	for (size_t i = 0; rest.counts && i < view->report->events.length; i++) {
		if (rest.counts[i].value) {
			add_row(&layout, &rest);
			break;
		}
	}
	kp_table_print(&table, view->terminal);
	if (rows->length > view->top)
		kp_put_line(view->terminal, KP_DIM, "(%zu more rows)", rows->length - view->top);
	if (layout.life.is_whole && kind == KP_THREAD_ROWS)
		kp_put_line(view->terminal, KP_DIM,
			    "%s user-time  %s system-time  %s run-queue-time  %s blocked-time",
			    kp_stack_mark(view->terminal, 0), kp_stack_mark(view->terminal, 1),
			    kp_stack_mark(view->terminal, 2), kp_stack_mark(view->terminal, 3));
}
