/* "outer;inner 123" lines, for flamegraph.pl and speedscope. The report has one row. */
#include "core/report/functions.h"
#include "formats/exports.h"

void kp_write_folded(const struct kp_export *export)
{
	const struct kp_report *report = export->report;
	const size_t event = kp_report_profiled_event(report, export->event);

	kp_each(row, &report->threads) {
		kp_each(weight, &row->profile) {
			const struct kp_strings *stack = &report->stacks.items[weight->stack];

			if ((size_t)weight->event != event || !stack->length)
				continue;
			kp_each(name, stack) {
				fputs(name == stack->items ? "" : ";", export->file);
				for (const char *c = *name; *c; c++)
					fputc(*c == ';'		  ? ':'
					      : (uint8_t)*c < ' ' ? ' '
								  : *c,
					      export->file);
			}
			fprintf(export->file, " %ld\n", weight->value);
		}
	}
}
