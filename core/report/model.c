#include "core/report/model.h"

#include "core/base/sys.h"
#include "core/report/off_cpu.h"
#include "core/report/run.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *const kp_grouping_names[] = { "thread",	"name",	   "routine",	"process",
					  "program",	"command", "benchmark", "rank",
					  "region",	"cpu",	   "function",	"region,thread",
					  "region,rank" };

/* Lists of counts have room to spare, so that few new events need a copy. */
static size_t room_for(size_t length)
{
	size_t room = 4;

	while (room < length)
		room *= 2;
	return room;
}

static struct kp_count *absent_counts(struct kp_arena *arena, size_t length)
{
	const size_t room = room_for(length);
	struct kp_count *counts = kp_arena_take(arena, room * sizeof(*counts));

	for (size_t i = 0; i < room; i++)
		counts[i] = KP_EMPTY_SUM;
	return counts;
}

struct kp_count *kp_counts_new(struct kp_report *report)
{
	return absent_counts(&report->arena, report->events.length);
}

struct kp_row *kp_row_add(struct kp_report *report, struct kp_rows *rows)
{
	struct kp_row *row = kp_push(&report->arena, rows);

	*row = KP_BLANK_ROW;
	row->counts = kp_counts_new(report);
	return row;
}

static void widen(struct kp_report *report, struct kp_count **counts)
{
	if (*counts)
		*counts = memcpy(kp_counts_new(report), *counts,
				 (report->events.length - 1) * sizeof(**counts));
}

static void widen_rows(struct kp_report *report, const struct kp_rows *rows)
{
	kp_each(row, rows) {
		widen(report, &row->counts);
		kp_each(region, &row->regions)
			widen(report, &region->counts);
		kp_each(cpu, &row->cpus)
			widen(report, &cpu->counts);
		kp_each(thread, &row->threads)
			widen(report, &thread->counts);
	}
}

size_t kp_report_add_event(struct kp_report *report, const struct kp_column *event)
{
	const size_t position = report->events.length;

	*kp_push(&report->arena, &report->events) = *event;
	if (position < room_for(position))
		return position;
	widen(report, &report->totals);
	widen(report, &report->unattributed);
	widen_rows(report, &report->threads);
	widen_rows(report, &report->cpus);
	widen_rows(report, &report->intervals);
	widen_rows(report, &report->contexts);
	return position;
}

void kp_counts_add(const struct kp_report *report, struct kp_count *sums,
		   const struct kp_count *terms)
{
	for (size_t i = 0; i < report->events.length; i++)
		kp_count_add(&sums[i], &terms[i]);
}

void kp_report_balance(struct kp_report *report, const struct kp_count *whole)
{
	if (!report->unattributed)
		report->unattributed = kp_counts_new(report);
	for (size_t i = 0; i < report->events.length; i++) {
		struct kp_count rows = KP_EMPTY_SUM;

		kp_each(row, &report->threads)
			kp_count_add(&rows, &row->counts[i]);

		struct kp_count all = whole && !whole[i].absent ? whole[i] : (struct kp_count){ 0 };

		kp_count_reconcile(&rows, &all);
		kp_count_balance(&rows, &all, &report->totals[i], &report->unattributed[i]);
	}
}

void kp_report_stamp(struct kp_report *report, uint64_t run_id)
{
	char *id = kp_arena_take(&report->arena, KP_RUN_ID_SIZE);
	char *now = kp_arena_take(&report->arena, KP_TIMESTAMP_SIZE);

	kp_run_format_id(run_id, id);
	report->run_id = id;
	kp_host_read(&report->arena, &report->host);
	kp_format_timestamp(kp_clock_ns(CLOCK_REALTIME), now);
	report->process.started_at = now;
	report->process.started_monotonic_ns = kp_clock_ns(CLOCK_MONOTONIC);
}

int64_t kp_report_add_stack(struct kp_report *report, struct kp_index *known,
			    const char *const *names, size_t length)
{
	const size_t number = kp_index_add(&report->arena, known, length ? (const void *)names : "",
					   length * sizeof(*names));

	if (number == report->stacks.length)
		*kp_push(&report->arena, &report->stacks) =
			(struct kp_strings){ (const char **)known->keys.items[number].bytes, length,
					     length };
	return (int64_t)number;
}

size_t kp_report_find_event(const struct kp_report *report, const char *name)
{
	size_t found = KP_NOT_FOUND;

	for (size_t i = 0; i < report->events.length; i++) {
		if (kp_equal(report->events.items[i].name, name))
			return i;
		if (found == KP_NOT_FOUND && kp_equal_any_case(report->events.items[i].name, name))
			found = i;
	}
	return found;
}

bool kp_report_counts_idle_time(const struct kp_report *report)
{
	return report->target && kp_after(report->target, "CPUs ");
}

const char *kp_metric_unit(const struct kp_report *report, const char *metric)
{
	kp_each(unit, &report->metric_units)
		if (kp_equal(unit->key, metric))
			return unit->value;
	return NULL;
}

bool kp_report_is_simulated(const struct kp_report *report)
{
	kp_each(event, &report->events)
		if (kp_equal(event->source, "simulated"))
			return true;
	return report->host.simulator;
}

bool kp_report_is_real(const struct kp_report *report)
{
	kp_each(event, &report->events)
		if (event->source && !kp_equal(event->source, "simulated") &&
		    !kp_equal(event->status, "unavailable"))
			return true;
	return !kp_report_is_simulated(report);
}

size_t kp_report_lead_event(const struct kp_report *report)
{
	size_t lead = KP_NOT_FOUND;
	int best = 0;

	for (size_t i = 0; i < report->events.length; i++) {
		const struct kp_column *event = &report->events.items[i];
		int merit = kp_after(event->name, "cycles") ? 4 : 2;

		if (kp_equal(event->unit, "ns"))
			merit = kp_report_counts_idle_time(report) ? 1 : 5;
		else if (kp_report_counts_idle_time(report) &&
			 kp_equal_any_case(event->name, "context-switches"))
			merit = 3;
		else if (kp_equal(event->source, "simulated") &&
			 kp_after(event->name, "instructions"))
			merit = 6;
		if ((report->totals[i].has_samples && !report->totals[i].samples) ||
		    kp_equal(event->name, KP_OFF_CPU_EVENT))
			merit = 1;
		if (report->totals[i].known && merit > best) {
			best = merit;
			lead = i;
		}
	}
	return lead;
}

size_t kp_report_sampled_event(const struct kp_report *report, size_t preferred)
{
	const size_t waits = kp_report_find_event(report, KP_OFF_CPU_EVENT);
	size_t best = KP_NOT_FOUND;

	if (preferred != KP_NOT_FOUND && report->totals[preferred].samples)
		return preferred;
	for (size_t i = 0; i < report->events.length; i++)
		if (i != waits && report->totals[i].samples >
					  (best == KP_NOT_FOUND ? 0 : report->totals[best].samples))
			best = i;
	return best == KP_NOT_FOUND && waits != KP_NOT_FOUND && report->totals[waits].samples
		       ? waits
		       : best;
}

static const char *first_command(const struct kp_report *report, struct kp_arena *arena)
{
	size_t size = 1;

	if (report->target || !report->process.command.length)
		return kp_arena_copy(arena, report->target ? report->target : "(no command)");
	kp_each(word, &report->process.command)
		size += strlen(*word) + 1;

	char *title = kp_arena_take(arena, size), *end = title;

	kp_each(word, &report->process.command)
		end = stpcpy(stpcpy(end, word == report->process.command.items ? "" : " "), *word);
	return title;
}

const char *kp_report_title(const struct kp_report *report, struct kp_arena *arena)
{
	const char *first = first_command(report, arena);

	return report->nr_commands > 1 ? kp_arena_format(arena, "the sum of %ld commands: %s, ...",
							 report->nr_commands, first)
				       : first;
}

const char *kp_report_name(const struct kp_report *report, struct kp_arena *arena)
{
	return report->benchmark ? report->benchmark : kp_report_title(report, arena);
}

const char *kp_row_command(const struct kp_strings *words, char text[KP_COMMAND_SIZE])
{
	*text = '\0';
	kp_each(word, words)
		if (!kp_append(text, KP_COMMAND_SIZE, "%s%s", word == words->items ? "" : " ",
			       *word))
			break;
	return text;
}

bool kp_report_is_one_process(const struct kp_report *report)
{
	return !report->clock && report->nr_processes <= 1;
}

const char *kp_report_program(const struct kp_report *report)
{
	if (report->process.executable)
		return kp_basename(report->process.executable);
	return report->process.command.length ? kp_basename(report->process.command.items[0])
					      : NULL;
}

double kp_count_real(const struct kp_column *event, const struct kp_count *count)
{
	return (double)count->value * (event->scale ? strtod(event->scale, NULL) : 1);
}

int64_t kp_parse_timestamp(const char *text)
{
	struct tm parts = { 0 };
	const char *rest = text ? strptime(text, "%Y-%m-%dT%H:%M:%S", &parts) : NULL;
	uint64_t ms = 0;

	/* Nanoseconds overflow in 2262. */
	if (!rest || parts.tm_year < 70 || parts.tm_year > 300)
		return KP_NONE;
	if (*rest == '.')
		kp_scan_number(rest + 1, 10, &ms);
	return timegm(&parts) * KP_SECOND + (int64_t)KP_MIN(ms, 999) * KP_MS;
}
