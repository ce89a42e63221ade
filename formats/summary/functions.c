/* The table of what each function did itself. */
#include "core/report/functions.h"

#include "formats/summary/summary.h"

#define BAR_WIDTH 10

static void add_row(const struct kp_view *view, struct kp_table *table, size_t lead,
		    const struct kp_function *function)
{
	const struct kp_report *report = view->report;
	struct kp_arena *arena = &table->arena;
	const uint64_t total = report->totals[lead].value;
	const double share = total ? (double)function->counts[lead].value / (double)total : 0;

	kp_table_function(table, KP_NORMAL, "",
			  function->has_symbol ? function->name : KP_NO_SYMBOL);
	kp_table_cell(table, KP_DIM, function->module);
	kp_table_cell(table, KP_NORMAL, total ? kp_print(arena, "%.1f%%", 100 * share) : NULL);
	kp_table_cell(table, KP_ACCENT, kp_bar(view->terminal, arena, share, BAR_WIDTH));
	for (size_t i = 0; i < report->events.length; i++) {
		const struct kp_count *count = &function->counts[i];

		kp_table_cell(table, count->value ? KP_NORMAL : KP_DIM,
			      kp_show_count(arena, &report->events.items[i], count));
		kp_table_cell(table, KP_DIM,
			      count->has_samples ? kp_show_exact(arena, count->samples) : NULL);
	}
}

/* What the totals hold besides the functions shown, so that each column adds up. */
static void add_rest(const struct kp_view *view, struct kp_table *table, size_t lead,
		     const struct kp_functions *functions, size_t nr_shown)
{
	const struct kp_report *report = view->report;
	const size_t size = report->events.length * sizeof(struct kp_count);
	struct kp_count *others = kp_arena_take(&table->arena, size),
			*rest = kp_arena_take(&table->arena, size);
	bool has_rest = false;

	for (size_t i = 0; i < report->events.length; i++) {
		struct kp_count all = KP_EMPTY_SUM;

		others[i] = KP_EMPTY_SUM;
		for (size_t at = 0; at < functions->length; at++) {
			kp_count_add(&all, &functions->items[at].counts[i]);
			if (at >= nr_shown)
				kp_count_add(&others[i], &functions->items[at].counts[i]);
		}
		rest[i] = all.absent ? all : report->totals[i];
		rest[i].value -= KP_MIN(rest[i].value, all.value);
		rest[i].samples -= KP_MIN(rest[i].samples, all.samples);
		has_rest |= rest[i].value != 0;
	}
	if (nr_shown < functions->length)
		add_row(view, table, lead,
			&(struct kp_function){
				kp_print(&table->arena, "(%zu more)", functions->length - nr_shown),
				NULL, true, others });
	if (has_rest)
		add_row(view, table, lead,
			&(struct kp_function){ "(unattributed)", NULL, true, rest });
}

void kp_show_functions(const struct kp_view *view, size_t most)
{
	const struct kp_report *report = view->report;
	const size_t lead = kp_report_profiled_event(report, view->lead);
	KP_AUTO_TABLE table = { 0 };

	if (lead == KP_NOT_FOUND)
		return;

	const struct kp_functions functions = kp_functions_of(&table.arena, report, lead);
	const size_t nr_shown = KP_MIN(functions.length, most);

	if (!nr_shown)
		return;
	kp_table_column(&table, "function", KP_KEY | KP_SHRINKS | KP_LONG);
	kp_table_column(&table, "module", KP_SHRINKS);
	kp_table_column(&table, "share", KP_RIGHT);
	kp_table_column(&table, "", KP_SPARE);
	kp_each(event, &report->events) {
		kp_table_column(&table, event->name, KP_RIGHT);
		kp_table_column(&table, "samples", KP_RIGHT | KP_SPARE);
	}
	kp_each_in(function, functions.items, nr_shown)
		add_row(view, &table, lead, function);
	add_rest(view, &table, lead, &functions, nr_shown);
	kp_table_print(&table, view->terminal);
}
