/* How each region's time is spread over threads or ranks, and what that costs. */
#include "core/report/teams.h"
#include "formats/summary/summary.h"

#define BAR_WIDTH 10

struct layout {
	const struct kp_view *view;
	struct kp_spreads spreads;
	bool of_ranks, has_several_pids;
};

static const struct kp_column *measure_of(const struct layout *layout)
{
	static const struct kp_column wall_time = { .name = "elapsed", .unit = "ns" };

	return layout->spreads.event == KP_NOT_FOUND
		       ? &wall_time
		       : &layout->view->report->events.items[layout->spreads.event];
}

static void add_amount(const struct layout *layout, struct kp_table *table, enum kp_style style,
		       double amount)
{
	const struct kp_count count = kp_count_exact((uint64_t)KP_MIN(amount + 0.5, 0x1p63));

	kp_table_cell(table, style, kp_show_count(&table->arena, measure_of(layout), &count));
}

static void add_number(struct kp_table *table, enum kp_style style, int64_t number)
{
	kp_table_cell(table, style,
		      number == KP_NONE ? NULL : kp_print(&table->arena, "%ld", number));
}

static void add_team(const struct layout *layout, struct kp_table *table,
		     const struct kp_spread *spread)
{
	const struct kp_row *slowest = spread->parts.items->owner;

	kp_table_cell(table, KP_NORMAL, spread->region);
	add_number(table, KP_DIM, layout->has_several_pids ? slowest->pid : KP_NONE);
	add_number(table, KP_NORMAL, spread->nr_members);
	add_amount(layout, table, KP_NORMAL, spread->least);
	add_amount(layout, table, KP_NORMAL, spread->mean);
	add_amount(layout, table, KP_NORMAL, spread->most);
	if (spread->nr_members > 1 && spread->mean > 0) {
		kp_table_cellf(table, KP_ACCENT, "%.2fx", spread->most / spread->mean);
		add_amount(layout, table, KP_BOLD, kp_spread_loss(spread));
	} else {
		kp_table_cell(table, KP_NORMAL, NULL);
		kp_table_cell(table, KP_NORMAL, NULL);
	}
}

static void tell_of_more(const struct kp_view *view, size_t length)
{
	if (length > view->top)
		kp_put_line(view->terminal, KP_DIM, "(%zu more rows)", length - view->top);
}

static void show_teams(const struct layout *layout)
{
	static const char *const figures[] = { "least", "mean", "most", "imbalance", "lost" };
	const struct kp_view *view = layout->view;
	KP_AUTO_TABLE table = { 0 };

	kp_table_column(&table, "region", KP_KEY | KP_SHRINKS | KP_LONG);
	kp_table_column(&table, "pid", KP_KEY | KP_RIGHT);
	kp_table_column(&table, layout->of_ranks ? "ranks" : "threads", KP_RIGHT);
	kp_each_in(title, figures, KP_LENGTH(figures))
		kp_table_column(&table, *title, KP_RIGHT);
	kp_each_in(spread, layout->spreads.items, KP_MIN(layout->spreads.length, view->top))
		add_team(layout, &table, spread);
	kp_table_print(&table, view->terminal);
	tell_of_more(view, layout->spreads.length);
	kp_put_line(
		view->terminal, KP_DIM,
		"%s for each %s; lost is the most less the mean, which an even split would save",
		measure_of(layout)->name, layout->of_ranks ? "rank" : "thread");
}

static void add_part(const struct layout *layout, struct kp_table *table,
		     const struct kp_spread *spread, const struct kp_region_part *part)
{
	const struct kp_view *view = layout->view;
	struct kp_arena *arena = &table->arena;
	const bool shows_lead = view->lead != KP_NOT_FOUND && view->lead != layout->spreads.event;

	kp_table_cell(table, KP_NORMAL, spread->region);
	add_number(table, KP_DIM, layout->of_ranks ? part->owner->rank : part->owner->tid);
	kp_table_cell(table, KP_NORMAL,
		      layout->of_ranks ? NULL : kp_group_label(arena, part->owner, KP_BY_THREAD));
	add_number(table, KP_NORMAL, part->nr_members > 1 ? part->nr_members : KP_NONE);
	add_number(table, KP_NORMAL, part->region->calls);
	add_amount(layout, table, KP_NORMAL, part->amount);
	kp_table_cell(table, part->is_helper ? KP_DIM : KP_ACCENT,
		      part->is_helper ? "(helper)"
				      : kp_bar(view->terminal, arena,
					       spread->most > 0 ? part->amount / spread->most : 0,
					       BAR_WIDTH));
	kp_table_cell(table, KP_NORMAL, kp_show_time(arena, part->region->min_ns));
	kp_table_cell(table, KP_NORMAL, kp_show_time(arena, part->region->max_ns));
	kp_table_cell(table, KP_NORMAL,
		      shows_lead ? kp_show_count(arena, &view->report->events.items[view->lead],
						 &part->region->counts[view->lead])
				 : NULL);
}

static void show_parts(const struct layout *layout)
{
	const struct kp_view *view = layout->view;
	KP_AUTO_TABLE table = { 0 };
	size_t length = 0;

	kp_table_column(&table, "region", KP_KEY | KP_SHRINKS);
	kp_table_column(&table, layout->of_ranks ? "rank" : "tid", KP_KEY | KP_RIGHT);
	kp_table_column(&table, "thread", KP_SHRINKS);
	kp_table_column(&table, "threads", KP_RIGHT);
	kp_table_column(&table, "calls", KP_RIGHT);
	kp_table_column(&table, measure_of(layout)->name, KP_RIGHT);
	kp_table_column(&table, "", KP_LEFT);
	kp_table_column(&table, "min", KP_RIGHT);
	kp_table_column(&table, "max", KP_RIGHT);
	kp_table_column(&table,
			view->lead == KP_NOT_FOUND ? ""
						   : view->report->events.items[view->lead].name,
			KP_RIGHT);
	kp_each(spread, &layout->spreads)
		kp_each(part, &spread->parts)
			if (length++ < view->top)
				add_part(layout, &table, spread, part);
	kp_table_print(&table, view->terminal);
	tell_of_more(view, length);
}

void kp_show_spreads(const struct kp_view *view)
{
	KP_CLEANUP(kp_arena_deinit) struct kp_arena arena = { 0 };
	struct layout layout = { view,
				 kp_spreads_of(&arena, view->report, view->by,
					       view->is_lead_chosen ? view->lead : KP_NOT_FOUND),
				 view->by == KP_BY_REGION_RANK, false };

	if (layout.spreads.nr_merged)
		kp_put_line(view->terminal, KP_DIM,
			    "no spread for %s, whose threads are merged into one row",
			    kp_show_number_of(&arena, layout.spreads.nr_merged, "region"));
	if (!layout.spreads.length)
		return;
	kp_each(spread, &layout.spreads)
		layout.has_several_pids |=
			!layout.of_ranks && spread->parts.items->owner->pid !=
						    layout.spreads.items->parts.items->owner->pid;
	show_teams(&layout);
	show_parts(&layout);
}
