/* RFC 4180, a row for each thread, CPU, region, function, interval or GPU context. */
#include "core/report/functions.h"
#include "core/report/roster.h"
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

static void put_region_of_rank(FILE *file, const struct kp_row *row)
{
	put_region(file, row);
	put_number(file, row->rank);
}

static void put_region_of_thread(FILE *file, const struct kp_row *row)
{
	put_region_of_rank(file, row);
	put_number(file, row->pid);
	put_number(file, row->tid);
	put_text(file, row->program);
	fputc(',', file);
}

static void put_names(FILE *file, const struct kp_row *row)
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

static void put_interval(FILE *file, const struct kp_row *row)
{
	put_number(file, row->start_ns);
	put_number(file, row->end_ns);
}

static void put_interval_cpu(FILE *file, const struct kp_row *row)
{
	put_interval(file, row);
	put_cpu(file, row);
}

static void put_interval_thread(FILE *file, const struct kp_row *row)
{
	put_interval(file, row);
	put_number(file, row->pid);
	put_number(file, row->tid);
	put_names(file, row);
}

/* Each interval's threads or CPUs, with the interval's times. */
static struct kp_rows interval_parts(struct kp_arena *arena, const struct kp_report *report,
				     bool of_cpus)
{
	const struct kp_roster roster = kp_roster_of(arena, report);
	struct kp_rows rows = { 0 };

	kp_each(interval, &report->intervals) {
		kp_each(part, (of_cpus ? &interval->cpus : &interval->threads)) {
			struct kp_row *row = kp_push(arena, &rows);

			*row = of_cpus ? *part : *kp_roster_find(&roster, interval, part);
			row->counts = part->counts;
			row->start_ns = interval->start_ns;
			row->end_ns = interval->end_ns;
		}
	}
	return rows;
}

static struct kp_rows function_rows(struct kp_arena *arena, const struct kp_export *export,
				    const struct kp_report *report)
{
	const size_t chosen =
		export->event == KP_NOT_FOUND
			? KP_NOT_FOUND
			: kp_report_find_event(report,
					       export->report->events.items[export->event].name);
	const struct kp_functions functions =
		kp_functions_of(arena, report, kp_report_profiled_event(report, chosen));
	struct kp_rows rows = { 0 };

	kp_each(function, &functions)
		*kp_push(arena, &rows) = (struct kp_row){ .name = function->name,
							  .program = function->module,
							  .counts = function->counts };
	return rows;
}

/* Every thread's regions, with its ids, and its name as their `program`. */
static struct kp_rows owned_regions(struct kp_arena *arena, const struct kp_report *report)
{
	struct kp_rows rows = { 0 };

	kp_each(owner, &report->threads) {
		kp_each(region, &owner->regions) {
			struct kp_row *row = kp_push(arena, &rows);

			*row = *region;
			row->rank = owner->rank;
			row->pid = owner->pid;
			row->tid = owner->tid;
			row->program = owner->name;
		}
	}
	return rows;
}

struct table {
	const struct kp_export *export;
	const char *heading;
	void (*put_keys)(FILE *, const struct kp_row *);
	/* The columns after the events, which are there only if some row needs them. */
	bool has_benchmark, has_failure, has_partial, has_estimate;
	size_t nr_times; /* of regions */
	struct kp_columns events;
};

static struct kp_rows rows_of(struct kp_arena *arena, const struct table *table,
			      const struct kp_report *report)
{
	if (table->put_keys == put_interval)
		return report->intervals;
	if (table->export->intervals)
		return interval_parts(arena, report, table->put_keys == put_interval_cpu);
	if (table->put_keys == put_names)
		return function_rows(arena, table->export, report);
	if (table->nr_times)
		return owned_regions(arena, report);
	return table->put_keys == put_cpu	? report->cpus
	       : table->put_keys == put_context ? report->contexts
						: report->threads;
}

static const char *events_that(struct kp_arena *arena, const struct kp_result *result,
			       bool (*applies)(const struct kp_result *, size_t))
{
	const char *names = "";

	for (size_t i = 0; i < result->report->events.length; i++)
		if (applies(result, i))
			names = kp_arena_format(arena, "%s%s%s", names, *names ? " " : "",
						result->report->events.items[i].name);
	return names;
}

static void put_last(FILE *file, bool is_there, const char *text)
{
	if (is_there) {
		fputc(',', file);
		put_text(file, text);
	}
}

static void put_count(FILE *file, const struct kp_column *event, const struct kp_count *count)
{
	if (count->known && event->scale)
		fprintf(file, "%.9g", kp_count_real(event, count));
	else if (count->known)
		fprintf(file, "%lu", count->value);
}

static const char *const time_titles[] = { "elapsed_ns", "min_ns", "max_ns", "slowest_thread_ns" };

static void put_times(FILE *file, const struct kp_row *row, size_t nr_times)
{
	const int64_t times[] = { row->elapsed_ns, row->min_ns, row->max_ns,
				  row->slowest_thread_ns };

	kp_each_in(ns, times, KP_MIN(nr_times, KP_LENGTH(times))) {
		fputc(',', file);
		if (*ns != KP_NONE)
			fprintf(file, "%ld", *ns);
	}
}

static void put_rows(const struct table *table, const struct kp_result *result)
{
	KP_CLEANUP(kp_arena_deinit) struct kp_arena arena = { 0 };
	const struct kp_columns *events = &table->events;
	const struct kp_report *report = result->report;
	const struct kp_rows rows = rows_of(&arena, table, report);
	const char *partial = events_that(&arena, result, kp_result_is_partial);
	const char *estimated = events_that(&arena, result, kp_result_is_estimated);
	size_t *positions = kp_arena_take(&arena, events->length * sizeof(*positions));
	FILE *file = table->export->file;

	for (size_t i = 0; i < events->length; i++)
		positions[i] = kp_report_find_event(report, events->items[i].name);
	kp_each(row, &rows) {
		table->put_keys(file, row);
		for (size_t i = 0; i < events->length; i++) {
			fputs(i ? "," : "", file);
			if (positions[i] != KP_NOT_FOUND)
				put_count(file, &report->events.items[positions[i]],
					  &row->counts[positions[i]]);
		}
		put_last(file, table->export->by == KP_BY_COMMAND, row->command);
		put_last(file, table->has_benchmark, report->benchmark);
		put_last(file, table->has_failure, result->failure);
		put_last(file, table->has_partial, partial);
		put_times(file, row, table->nr_times);
		put_last(file, table->has_estimate, estimated);
		fputs("\r\n", file);
	}
}

static struct table table_for(const struct kp_export *export)
{
	const struct kp_report *report = export->report;

	if (export->intervals == KP_WHOLE_INTERVALS)
		return (struct table){ export, "start_ns,end_ns", .put_keys = put_interval };
	if (export->intervals == KP_INTERVAL_CPUS)
		return (struct table){ export, "start_ns,end_ns,cpu",
				       .put_keys = put_interval_cpu };
	if (export->intervals == KP_INTERVAL_THREADS)
		return (struct table){ export, "start_ns,end_ns,pid,tid,name,program",
				       .put_keys = put_interval_thread };
	if (export->by == KP_BY_FUNCTION)
		return (struct table){ export, "function,module", .put_keys = put_names };
	if (export->by == KP_BY_CPU || (!report->threads.length && report->cpus.length))
		return (struct table){ export, "cpu", .put_keys = put_cpu };
	if (!report->threads.length && report->contexts.length)
		return (struct table){ export, "context,start_ns,end_ns", .put_keys = put_context };
	if (export->by == KP_BY_REGION && report->threads.length)
		return (struct table){ export, "region,calls", .put_keys = put_region,
				       .nr_times = 3 };
	if (export->by == KP_BY_REGION_THREAD)
		return (struct table){ export, "region,calls,rank,pid,tid,name",
				       .put_keys = put_region_of_thread, .nr_times = 3 };
	if (export->by == KP_BY_REGION_RANK)
		return (struct table){ export, "region,calls,rank", .put_keys = put_region_of_rank,
				       .nr_times = 4 };
	return (struct table){
		export, "pid,tid,name,start_routine,program,state,rank,nr_threads,start_ns,end_ns",
		.put_keys = put_thread
	};
}

/* A sampled event had its column before the four times were counted, and keeps it. */
static struct kp_columns ordered_events(struct kp_arena *arena, const struct kp_report *report)
{
	struct kp_columns ordered = { 0 };
	size_t first_time = KP_NOT_FOUND;

	kp_each(event, &report->events) {
		if (first_time == KP_NOT_FOUND && kp_equal(event->name, "user-time"))
			first_time = ordered.length;
		*kp_push(arena, &ordered) = *event;
		if (first_time == KP_NOT_FOUND || !kp_equal(event->status, "sampled"))
			continue;
		memmove(&ordered.items[first_time + 1], &ordered.items[first_time],
			(ordered.length - 1 - first_time) * sizeof(*event));
		ordered.items[first_time++] = *event;
	}
	return ordered;
}

void kp_write_csv(const struct kp_export *export)
{
	KP_CLEANUP(kp_arena_deinit) struct kp_arena arena = { 0 };
	struct table table = table_for(export);
	FILE *file = export->file;

	kp_each(result, &export->results) {
		table.has_benchmark |= result->report->benchmark != NULL;
		table.has_failure |= result->failure != NULL;
		table.has_partial |= *events_that(&arena, result, kp_result_is_partial) != '\0';
		table.has_estimate |= *events_that(&arena, result, kp_result_is_estimated) != '\0';
	}
	fputs(table.heading, file);
	table.events = ordered_events(&arena, export->report);
	kp_each(event, &table.events)
		put_last(file, true, event->name);
	put_last(file, export->by == KP_BY_COMMAND, "command");
	put_last(file, table.has_benchmark, "benchmark");
	put_last(file, table.has_failure, "failed");
	put_last(file, table.has_partial, "partial");
	kp_each_in(title, time_titles, table.nr_times)
		put_last(file, true, *title);
	put_last(file, table.has_estimate, "estimated");
	fputs("\r\n", file);
	kp_each(result, &export->results)
		put_rows(&table, result);
}
