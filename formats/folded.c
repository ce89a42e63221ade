/* "outer;inner 123" lines, for flamegraph.pl and speedscope. */
#include "core/report/functions.h"
#include "formats/exports.h"
#include "formats/summary/summary.h"

static void put_frame(FILE *file, const char *name)
{
	for (const char *c = name; *c; c++)
		fputc(*c == ';' ? ':' : (uint8_t)*c < ' ' ? ' ' : *c, file);
}

/* The frame that a row's stacks start at, or NULL. */
static const char *root_of(struct kp_arena *arena, const struct kp_export *export,
			   const struct kp_row *row)
{
	const enum kp_grouping by = export->by;
	const int64_t id = by == KP_BY_THREAD ? row->tid : by == KP_BY_PROCESS ? row->pid : KP_NONE;

	if (by == KP_BY_CPU || (by == KP_BY_BENCHMARK && export->results.length > 1))
		return NULL;
	if (by == KP_BY_RANK && row->rank != KP_NONE)
		return kp_print(arena, "rank %ld", row->rank);

	const char *label = kp_group_label(arena, row, by);

	return id == KP_NONE ? label : kp_print(arena, "%s (%ld)", label, id);
}

static void put_line(const struct kp_export *export, const struct kp_result *result,
		     const char *root, const struct kp_weight *weight)
{
	const struct kp_strings *stack = &result->report->stacks.items[weight->stack];

	if (export->results.length > 1) {
		put_frame(export->file, result->name);
		fputc(';', export->file);
	}
	if (root) {
		put_frame(export->file, root);
		fputc(';', export->file);
	}
	kp_each(name, stack) {
		fputs(name == stack->items ? "" : ";", export->file);
		put_frame(export->file, *name);
	}
	fprintf(export->file, " %ld\n", weight->value);
}

void kp_write_folded(const struct kp_export *export)
{
	KP_CLEANUP(kp_arena_deinit) struct kp_arena arena = { 0 };
	const size_t chosen = kp_report_profiled_event(export->report, export->event);

	kp_each_in(result, export->results.items,
		   (chosen == KP_NOT_FOUND ? 0 : export->results.length)) {
		const struct kp_report *report = result->report;
		const size_t event =
			kp_report_find_event(report, export->report->events.items[chosen].name);

		kp_each(row, &report->threads) {
			const char *root = root_of(&arena, export, row);

			kp_each(weight, &row->profile)
				if ((size_t)weight->event == event &&
				    report->stacks.items[weight->stack].length)
					put_line(export, result, root, weight);
		}
	}
}
