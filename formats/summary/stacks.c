/* What the stacks say: the hottest functions, and where threads were created. */
#include "core/report/off_cpu.h"
#include "core/sample/demangle.h"
#include "formats/summary/summary.h"

#include <stdlib.h>

#define MAX_GROUPS 10
#define MAX_FUNCTIONS 8
#define MAX_CREATOR_FRAMES 4

struct function {
	const char *name;
	double own, with_callees;
	const struct kp_weight *latest; /* so that recursion counts once */
};

static int hottest_first(const void *a, const void *b)
{
	const struct function *left = a, *right = b;

	if (left->own != right->own)
		return left->own < right->own ? 1 : -1;
	return (left->with_callees < right->with_callees) -
	       (left->with_callees > right->with_callees);
}

static void add_functions(const struct kp_view *view, struct kp_table *table,
			  const struct kp_row *row, size_t event, const char *label)
{
	KP_LIST(struct function) functions = { 0 };
	struct kp_index names = { 0 };
	struct kp_arena *arena = &table->arena;
	double all = 0;

	kp_each(weight, &row->profile) {
		const struct kp_strings *stack = &view->report->stacks.items[weight->stack];

		if ((size_t)weight->event != event)
			continue;
		all += (double)weight->value;
		for (size_t depth = 0; depth < stack->length; depth++) {
			const size_t at = kp_index_add_text(arena, &names, stack->items[depth]);
			struct function *function = at < functions.length
							    ? &functions.items[at]
							    : kp_push(arena, &functions);

			function->name = stack->items[depth];
			function->own += depth + 1 == stack->length ? (double)weight->value : 0;
			function->with_callees +=
				function->latest == weight ? 0 : (double)weight->value;
			function->latest = weight;
		}
	}
	if (!functions.length || all == 0)
		return;
	qsort(functions.items, functions.length, sizeof(struct function), hottest_first);
	for (size_t i = 0;
	     i < KP_MIN(functions.length, view->top == SIZE_MAX ? SIZE_MAX : MAX_FUNCTIONS); i++) {
		const struct function *function = &functions.items[i];

		kp_table_cell(table, KP_DIM,
			      i || row->tid == KP_NONE || view->by != KP_BY_THREAD
				      ? NULL
				      : kp_print(arena, "%ld", row->tid));
		kp_table_cell(table, KP_NORMAL, i ? NULL : label);
		kp_table_cellf(table, KP_NORMAL, "%.1f%%", 100 * function->own / all);
		kp_table_cell(table, KP_ACCENT,
			      kp_bar(view->terminal, arena, function->own / all, 6));
		kp_table_cellf(table, KP_DIM, "%.1f%%", 100 * function->with_callees / all);
		kp_table_function(table, KP_NORMAL, "", function->name);
	}
}

void kp_show_hottest(const struct kp_view *view)
{
	const struct kp_report *report = view->report;
	const size_t waits = kp_report_find_event(report, KP_OFF_CPU_EVENT);
	const size_t event =
		kp_report_sampled_event(report, view->lead == waits ? KP_NOT_FOUND : view->lead);
	KP_AUTO_TABLE table = { 0 };
	const struct kp_index ambiguous =
		kp_ambiguous_labels(&table.arena, &view->report->threads, view->by);

	if (event == KP_NOT_FOUND || event == waits)
		return;

	const struct kp_row **sorted = kp_rows_sorted(&table.arena, &report->threads, event);

	kp_table_column(&table, "tid", KP_KEY | KP_RIGHT);
	kp_table_column(&table, kp_grouping_names[view->by],
			KP_KEY | KP_SHRINKS | (ambiguous.keys.length ? KP_KEEPS_END : 0));
	kp_table_column(&table, "self", KP_RIGHT);
	kp_table_column(&table, "", KP_SPARE);
	kp_table_column(&table, "total", KP_RIGHT);
	kp_table_column(&table,
			kp_print(&table.arena, "hottest functions, by %s",
				 report->events.items[event].name),
			KP_SHRINKS | KP_LONG);
	for (size_t i = 0;
	     i < KP_MIN(report->threads.length,
			view->top == SIZE_MAX ? SIZE_MAX : KP_MIN(view->top, MAX_GROUPS));
	     i++)
		add_functions(view, &table, sorted[i], event,
			      kp_telling_label(&table.arena, &ambiguous, sorted[i],
					       kp_group_label(&table.arena, sorted[i], view->by)));
	kp_table_print(&table, view->terminal);
}

const char *kp_creator_calls(struct kp_arena *arena, const struct kp_strings *stack)
{
	const char *calls = "";

	for (size_t i = 0; i < KP_MIN(stack->length, MAX_CREATOR_FRAMES); i++)
		calls = kp_print(arena, "%s%s%s", calls, i ? " < " : "",
				 kp_demangle(arena, stack->items[stack->length - 1 - i]));
	return calls;
}

void kp_show_creators(const struct kp_view *view)
{
	const struct kp_report *report = view->report;
	KP_AUTO_TABLE table = { 0 };
	struct kp_index seen = { 0 };

	kp_table_column(&table, "routine", KP_KEY | KP_SHRINKS);
	kp_table_column(&table, "created from", KP_SHRINKS);
	kp_each(row, &report->threads) {
		const size_t nr_seen = seen.keys.length;

		if (row->created_at == KP_NONE || nr_seen >= view->top ||
		    kp_index_add(&table.arena, &seen,
				 (int64_t[]){ row->created_at, (intptr_t)row->start_routine },
				 2 * sizeof(int64_t)) < nr_seen)
			continue;
		kp_table_function(&table, KP_NORMAL, "",
				  kp_group_label(&table.arena, row, KP_BY_ROUTINE));
		kp_table_function(
			&table, KP_NORMAL, "",
			kp_creator_calls(&table.arena, &report->stacks.items[row->created_at]));
	}
	kp_table_print(&table, view->terminal);
}
