/* "outer;inner 123" lines, for flamegraph.pl and speedscope. Each report has one row. */
#include "core/report/functions.h"
#include "formats/exports.h"

static void put_frame(FILE *file, const char *name)
{
	for (const char *c = name; *c; c++)
		fputc(*c == ';' ? ':' : (uint8_t)*c < ' ' ? ' ' : *c, file);
}

static void put_line(const struct kp_export *export, const struct kp_result *result,
		     const struct kp_weight *weight)
{
	const struct kp_strings *stack = &result->report->stacks.items[weight->stack];

	if (export->results.length > 1) {
		put_frame(export->file, result->name);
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
	const size_t chosen = kp_report_profiled_event(export->report, export->event);

	kp_each_in(result, export->results.items,
		   (chosen == KP_NOT_FOUND ? 0 : export->results.length)) {
		const struct kp_report *report = result->report;
		const size_t event =
			kp_report_find_event(report, export->report->events.items[chosen].name);

		kp_each(row, &report->threads)
			kp_each(weight, &row->profile)
				if ((size_t)weight->event == event &&
				    report->stacks.items[weight->stack].length)
					put_line(export, result, weight);
	}
}
