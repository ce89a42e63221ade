/* Where each thread was blocked. */
#include "core/report/off_cpu.h"
#include "formats/summary/summary.h"

#include <stdlib.h>
#include <string.h>

#define MAX_GROUPS 10
#define MAX_PLACES 4
#define MAX_CALLS 4

struct place {
	const char *calls, *channel;
	double ns, nr_waits;
	int64_t channel_ns; /* of the heaviest stack, which names the channel */
};

struct places {
	struct place *items;
	size_t length, capacity;
};

static int longest_first(const void *a, const void *b)
{
	const struct place *left = a, *right = b;

	if (left->ns != right->ns)
		return left->ns < right->ns ? 1 : -1;
	return strcmp(left->calls, right->calls);
}

static struct places places_of(struct kp_arena *arena, const struct kp_report *report,
			       const struct kp_row *row, size_t event)
{
	struct places places = { 0 };
	struct kp_index known = { 0 };

	kp_each(weight, &row->profile) {
		const struct kp_strings *stack = &report->stacks.items[weight->stack];

		if ((size_t)weight->event != event)
			continue;

		const char *calls = kp_wait_place(arena, stack, MAX_CALLS);
		const size_t at = kp_index_add_text(arena, &known, calls);
		struct place *place =
			at < places.length ? &places.items[at] : kp_push(arena, &places);

		place->calls = calls;
		place->ns += (double)weight->value;
		place->nr_waits += (double)weight->samples;
		if (weight->value > place->channel_ns) {
			place->channel_ns = weight->value;
			place->channel = kp_wait_channel(stack);
		}
	}
	if (places.length)
		qsort(places.items, places.length, sizeof(struct place), longest_first);
	return places;
}

static void add_places(const struct kp_view *view, struct kp_table *table, const struct kp_row *row,
		       size_t event)
{
	struct kp_arena *arena = &table->arena;
	const struct places places = places_of(arena, view->report, row, event);
	const size_t most = view->top == SIZE_MAX ? SIZE_MAX : MAX_PLACES;

	for (size_t i = 0; i < KP_MIN(places.length, most); i++) {
		const struct place *place = &places.items[i];

		kp_table_cell(table, KP_DIM,
			      i || row->tid == KP_NONE || view->by != KP_BY_THREAD
				      ? NULL
				      : kp_print(arena, "%ld", row->tid));
		kp_table_cell(table, KP_NORMAL, i ? NULL : kp_group_label(arena, row, view->by));
		kp_table_cell(table, KP_BOLD, kp_show_amount(arena, place->ns, "ns"));
		kp_table_cell(table, KP_NORMAL, kp_show_amount(arena, place->nr_waits, "count"));
		kp_table_function(table, KP_NORMAL, "", place->calls);
		kp_table_cell(table, KP_DIM, place->channel);
	}
}

void kp_show_waits(const struct kp_view *view)
{
	const struct kp_report *report = view->report;
	const size_t event = kp_report_find_event(report, KP_OFF_CPU_EVENT);
	const size_t most = view->top == SIZE_MAX ? SIZE_MAX : KP_MIN(view->top, MAX_GROUPS);
	KP_AUTO_TABLE table = { 0 };

	if (event == KP_NOT_FOUND)
		return;

	const struct kp_row **sorted = kp_rows_sorted(&table.arena, &report->threads, event);

	kp_table_column(&table, "tid", KP_KEY | KP_RIGHT);
	kp_table_column(&table, kp_grouping_names[view->by], KP_KEY | KP_SHRINKS);
	kp_table_column(&table, "off CPU", KP_KEY | KP_RIGHT);
	kp_table_column(&table, "waits", KP_KEY | KP_RIGHT);
	kp_table_column(&table, "blocked in", KP_KEY | KP_SHRINKS | KP_LONG);
	kp_table_column(&table, "in the kernel", KP_KEY | KP_SHRINKS);
	for (size_t i = 0; i < KP_MIN(report->threads.length, most); i++)
		add_places(view, &table, sorted[i], event);
	kp_table_print(&table, view->terminal);
	if (report->threads.length > most && sorted[most]->counts[event].value)
		kp_put_line(view->terminal, KP_DIM, "(others waited less; --top all shows them)");
}
