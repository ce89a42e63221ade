/* RFC 4180, a row for each thread, CPU, region, function or GPU context. */
#include "core/report/functions.h"
#include "formats/exports.h"
#include "formats/terminal.h"

#include <string.h>

static void put_text(FILE *file, const char *text)
{
	KP_CLEANUP(kp_arena_deinit) struct kp_arena arena = { 0 };
	const char *first = text ? text + strspn(text, " \t\r\n") : "";

	if (!text)
		return;
	/* A spreadsheet would run what starts like a formula. */
	const bool is_risky = (*first && strchr("=+-@", *first)) || *text == '\t' || *text == '\r';
	const bool is_quoted = is_risky || strpbrk(text, ",;\"\t\r\n") || first != text;

	fprintf(file, "%s%s", is_quoted ? "\"" : "", is_risky ? "'" : "");
	for (; *text; text++) {
		if (*text == '"')
			fputs("\"\"", file);
		else if ((uint8_t)*text < ' ' && !strchr("\t\r\n", *text))
			fputs(kp_printable(&arena, (char[]){ *text, '\0' }), file);
		else
			fputc(*text, file);
	}
	fputs(is_quoted ? "\"" : "", file);
}

static void put_number(FILE *file, int64_t number)
{
	if (number != KP_NONE)
		fprintf(file, "%ld", number);
	fputc(',', file);
}

static void put_thread(FILE *file, const struct kp_row *row)
{
	const char *const texts[] = { row->name, row->start_routine, row->program, row->state };

	put_number(file, row->pid);
	put_number(file, row->tid);
	kp_each_in(text, texts, KP_LENGTH(texts)) {
		put_text(file, *text);
		fputc(',', file);
	}
	put_number(file, row->rank);
	put_number(file, KP_MAX(row->nr_threads, 1));
	put_number(file, row->start_ns);
	put_number(file, row->end_ns);
}

static void put_cpu(FILE *file, const struct kp_row *row)
{
	put_number(file, row->cpu);
}

static void put_region(FILE *file, const struct kp_row *row)
{
	put_text(file, row->name);
	fputc(',', file);
	put_number(file, row->calls);
}

static void put_function(FILE *file, const struct kp_row *row)
{
	put_text(file, row->name);
	fputc(',', file);
	put_text(file, row->program);
	fputc(',', file);
}

static void put_context(FILE *file, const struct kp_row *row)
{
	put_number(file, row->id);
	put_number(file, row->start_ns);
	put_number(file, row->end_ns);
}

static void put_table(const struct kp_export *export, const char *heading,
		      const struct kp_rows *rows, void (*put_keys)(FILE *, const struct kp_row *))
{
	const struct kp_columns *events = &export->report->events;
	FILE *file = export->file;

	fputs(heading, file);
	kp_each(event, events) {
		fputc(',', file);
		put_text(file, event->name);
	}
	fputs("\r\n", file);
	kp_each(row, rows) {
		put_keys(file, row);
		for (size_t i = 0; i < events->length; i++) {
			fputs(i ? "," : "", file);
			if (row->counts[i].known && events->items[i].scale)
				fprintf(file, "%.9g",
					kp_count_real(&events->items[i], &row->counts[i]));
			else if (row->counts[i].known)
				fprintf(file, "%lu", row->counts[i].value);
		}
		fputs("\r\n", file);
	}
}

static void put_functions(const struct kp_export *export)
{
	KP_CLEANUP(kp_arena_deinit) struct kp_arena arena = { 0 };
	const struct kp_functions functions = kp_functions_of(
		&arena, export->report, kp_report_profiled_event(export->report, export->event));
	struct kp_rows rows = { 0 };

	kp_each(function, &functions)
		*kp_push(&arena, &rows) = (struct kp_row){ .name = function->name,
							   .program = function->module,
							   .counts = function->counts };
	put_table(export, "function,module", &rows, put_function);
}

void kp_write_csv(const struct kp_export *export)
{
	const struct kp_report *report = export->report;

	if (export->by == KP_BY_FUNCTION)
		put_functions(export);
	else if (export->by == KP_BY_CPU || (!report->threads.length && report->cpus.length))
		put_table(export, "cpu", &report->cpus, put_cpu);
	else if (!report->threads.length && report->contexts.length)
		put_table(export, "context,start_ns,end_ns", &report->contexts, put_context);
	else if (export->by == KP_BY_REGION && report->threads.length)
		put_table(export, "region,calls", &report->threads.items->regions, put_region);
	else
		put_table(
			export,
			"pid,tid,name,start_routine,program,state,rank,nr_threads,start_ns,end_ns",
			&report->threads, put_thread);
}
