#include "core/report/catalog.h"

#include <stdlib.h>
#include <string.h>

#define LONGEST_NS (INT64_MAX / 8)

static const char *text_or_empty(const char *text)
{
	return text ? text : "";
}

/* Only a hash is kept: there may be very many reports. */
static size_t number_of(struct kp_catalog *catalog, struct kp_index *index, const char *text,
			const int64_t *numbers, size_t nr_numbers)
{
	const uint64_t hash =
		kp_hash(kp_hash(0, numbers, nr_numbers * sizeof(*numbers)), text, strlen(text));

	return kp_index_add(&catalog->arena, index, &hash, sizeof(hash));
}

static const char *command_of(struct kp_catalog *catalog, const struct kp_report *report)
{
	char memory[4096] __attribute__((aligned(16)));
	KP_CLEANUP(kp_arena_deinit) struct kp_arena scratch;

	kp_arena_init(&scratch, memory, sizeof(memory));

	const char *title = kp_report_title(report, &scratch);

	/* The same watch on another host is no repeat, nor is a recording of something unknown. */
	if (report->target && !report->clock)
		title = kp_arena_format(&scratch, "%s on %s", title,
					text_or_empty(report->host.name));
	else if (!report->process.command.length)
		title = kp_arena_format(&scratch, "run %s", text_or_empty(report->run_id));
	return kp_intern(&catalog->arena, &catalog->texts, title);
}

static void add_total(struct kp_catalog *catalog, struct kp_trial *trial,
		      const struct kp_column *event, const struct kp_count *count)
{
	const size_t at = kp_index_add_text(&catalog->arena, &catalog->events, event->name);
	char basis[128];

	if (at >= trial->nr_totals) {
		const size_t room = 2 * at + 8;
		struct kp_total *totals = kp_arena_alloc(&catalog->arena, room * sizeof(*totals));

		if (trial->nr_totals)
			memcpy(totals, trial->totals, trial->nr_totals * sizeof(*totals));
		trial->totals = totals;
		trial->nr_totals = (uint32_t)room;
	}

	struct kp_total *total = &trial->totals[at];

	total->partial |= count->partial || !count->known;
	if (!count->known)
		return;
	kp_format(basis, sizeof(basis), "%s%s%s",
		  text_or_empty(count->source ? count->source : event->source),
		  event->scope ? ", " : "", text_or_empty(event->scope));
	total->value += kp_count_real(event, count);
	total->basis = kp_intern(&catalog->arena, &catalog->texts,
				 total->basis && !kp_equal(total->basis, basis) ? "mixed" : basis);
}

static void add_to_trial(struct kp_catalog *catalog, uint32_t number,
			 const struct kp_report *report)
{
	struct kp_trial *trial = &catalog->trials.items[number];
	const struct kp_process *process = &report->process;
	const int64_t start_ns = KP_MAX(kp_parse_timestamp(process->started_at), 0);
	const bool is_summary = kp_equal(report->trigger, "run");
	const char *command = command_of(catalog, report);
	const size_t known = number_of(catalog, &catalog->commands, command, &process->rank, 1);

	if (known == catalog->first_trials.length)
		*kp_push(&catalog->arena, &catalog->first_trials) = number;
	catalog->may_have_repeats |= catalog->first_trials.items[known] != number;
	/* Timestamps have milliseconds, and a child can start within its parent's. */
	if (!trial->command || is_summary ||
	    (!trial->has_summary &&
	     (start_ns < trial->start_ns ||
	      (start_ns == trial->start_ns && process->started_monotonic_ns < trial->root_ns)))) {
		trial->command = command;
		trial->rank = process->rank;
		trial->start_ns = start_ns;
		trial->root_ns = process->started_monotonic_ns;
		trial->failed = process->exit_code > 0 || process->signal > 0;
	}
	trial->has_summary |= is_summary;
	trial->end_ns = KP_MAX(trial->end_ns,
			       start_ns + KP_MIN(KP_MAX(process->elapsed_ns, 0), LONGEST_NS));
	trial->batch_ns = KP_MAX(trial->batch_ns, kp_parse_timestamp(report->batch_started_at));
}

static void count_processes(struct kp_catalog *catalog, uint32_t number,
			    const struct kp_report *report)
{
	struct kp_trial *trial = &catalog->trials.items[number];
	const size_t nr_known = catalog->processes.keys.length;

	if (report->nr_processes != KP_NONE)
		trial->nr_processes += (uint32_t)report->nr_processes;
	else if (number_of(catalog, &catalog->processes, text_or_empty(report->host.name),
			   (int64_t[]){ number, report->process.pid, report->process.rank },
			   3) == nr_known)
		trial->nr_processes++;
}

struct kp_entry *kp_catalog_add(struct kp_catalog *catalog, const struct kp_report *report,
				uint32_t directory)
{
	const struct kp_process *process = &report->process;
	const size_t nr_seen = catalog->seen.keys.length;
	struct kp_entry *entry = kp_push(&catalog->arena, &catalog->entries);
	char text[256];

	entry->final = report->final;
	entry->sequence = report->sequence;
	entry->trial = (uint32_t)number_of(
		catalog, &catalog->run_ids, text_or_empty(report->run_id),
		(int64_t[]){ report->run_id ? 0 : (int64_t)catalog->entries.length }, 1);
	if (entry->trial == catalog->trials.length)
		kp_push(&catalog->arena, &catalog->trials)->directory = directory;
	kp_format(text, sizeof(text), "%s %s", text_or_empty(process->started_at),
		  text_or_empty(report->host.name));
	entry->image = (uint32_t)number_of(catalog, &catalog->images, text,
					   (int64_t[]){ entry->trial, process->pid, process->rank,
							process->started_monotonic_ns },
					   4);
	entry->is_copy =
		number_of(catalog, &catalog->seen, text_or_empty(report->trigger),
			  (int64_t[]){ entry->image, entry->final, entry->sequence }, 3) < nr_seen;
	if (entry->is_copy)
		return entry;
	add_to_trial(catalog, entry->trial, report);
	if (!entry->final)
		return entry;
	catalog->trials.items[entry->trial].has_final = catalog->has_final = true;
	count_processes(catalog, entry->trial, report);
	for (size_t i = 0; i < report->events.length; i++)
		if (!report->totals[i].absent)
			add_total(catalog, &catalog->trials.items[entry->trial],
				  &report->events.items[i], &report->totals[i]);
	return entry;
}

static size_t place_of(struct kp_catalog *catalog, struct kp_index *places,
		       const struct kp_trial *trial)
{
	return number_of(catalog, places, "", (int64_t[]){ trial->directory, trial->rank }, 2);
}

/* Each `kpshim run` supersedes the runs of its rank that were in its directory before. */
static void drop_superseded(struct kp_catalog *catalog)
{
	int64_t *newest_ns =
		kp_arena_alloc(&catalog->arena, catalog->trials.length * sizeof(*newest_ns));
	struct kp_index places = { 0 };

	kp_each(trial, &catalog->trials) {
		catalog->nr_stale += trial->is_stale;
		if (trial->directory && trial->batch_ns > 0) {
			int64_t *newest = &newest_ns[place_of(catalog, &places, trial)];

			*newest = KP_MAX(*newest, trial->batch_ns);
		}
	}
	for (size_t i = 0; places.keys.length && i < catalog->trials.length; i++) {
		struct kp_trial *trial = &catalog->trials.items[i];

		if (!trial->is_stale &&
		    trial->start_ns < newest_ns[place_of(catalog, &places, trial)]) {
			trial->is_stale = true;
			catalog->nr_superseded++;
		}
	}
}

static int by_start(const void *a, const void *b)
{
	const struct kp_trial *left = *(struct kp_trial *const *)a,
			      *right = *(struct kp_trial *const *)b;

	return (left->start_ns > right->start_ns) - (left->start_ns < right->start_ns);
}

static double value_of(const struct kp_trial *trial, size_t event)
{
	return event < trial->nr_totals ? trial->totals[event].value
					: (double)(trial->end_ns - trial->start_ns);
}

static int by_value(const void *a, const void *b, void *event)
{
	const double left = value_of(*(struct kp_trial *const *)a, *(size_t *)event),
		     right = value_of(*(struct kp_trial *const *)b, *(size_t *)event);

	return left == right ? by_start(a, b) : left > right ? 1 : -1;
}

/* By CPU time, or else by the first event that was counted. Of two in the middle, the lower. */
static struct kp_trial *median_of(const struct kp_catalog *catalog,
				  const struct kp_repeats *repeats)
{
	const struct kp_trial *first = repeats->items[0];
	size_t event = kp_index_find(&catalog->events, "task-clock", strlen("task-clock"));

	for (size_t i = 0;
	     i < first->nr_totals && (event >= first->nr_totals || !first->totals[event].basis);
	     i++)
		event = i;
	qsort_r(repeats->items, repeats->length, sizeof(struct kp_trial *), by_value, &event);

	struct kp_trial *median = repeats->items[(repeats->length - 1) / 2];

	qsort(repeats->items, repeats->length, sizeof(struct kp_trial *), by_start);
	return median;
}

static int64_t time_covered(struct kp_repeats *trials)
{
	int64_t covered_ns = 0, until_ns = 0;

	if (trials->length)
		qsort(trials->items, trials->length, sizeof(struct kp_trial *), by_start);
	kp_each(trial, trials) {
		covered_ns += KP_MAX((*trial)->end_ns - KP_MAX((*trial)->start_ns, until_ns), 0);
		until_ns = KP_MAX(until_ns, (*trial)->end_ns);
	}
	return covered_ns;
}

static void choose_trials(struct kp_catalog *catalog)
{
	struct kp_repeats chosen = { 0 };
	struct kp_index keys = { 0 };

	kp_each(trial, &catalog->trials) {
		if (trial->is_stale || trial->has_final != catalog->has_final)
			continue;

		/* Snapshots of different runs are at different points, and no repeats. */
		const size_t at = number_of(
			catalog, &keys, trial->command,
			(int64_t[]){ trial->rank,
				     trial->has_final ? 0 : trial - catalog->trials.items },
			2);

		if (at == catalog->repeats.length)
			kp_push(&catalog->arena, &catalog->repeats);
		*kp_push(&catalog->arena, &catalog->repeats.items[at]) = trial;
		catalog->nr_runs++;
		catalog->nr_processes += trial->nr_processes;
	}
	catalog->nr_rounds = catalog->nr_runs;
	kp_each(repeats, &catalog->repeats) {
		struct kp_trial *median = median_of(catalog, repeats);

		median->is_chosen = true;
		*kp_push(&catalog->arena, &chosen) = median;
		catalog->nr_rounds = KP_MIN(catalog->nr_rounds, repeats->length);
	}
	catalog->elapsed_ns = time_covered(&chosen);
}

void kp_catalog_choose(struct kp_catalog *catalog)
{
	struct kp_entry **last = kp_arena_alloc(&catalog->arena, catalog->images.keys.length *
									 sizeof(struct kp_entry *));

	drop_superseded(catalog);
	choose_trials(catalog);
	kp_each(entry, &catalog->entries) {
		struct kp_entry **latest = &last[entry->image];

		if (entry->is_copy || catalog->trials.items[entry->trial].is_stale)
			continue;
		entry->is_chosen = entry->final && catalog->trials.items[entry->trial].is_chosen;
		if (!*latest || entry->final ||
		    (!(*latest)->final && entry->sequence > (*latest)->sequence))
			*latest = entry;
	}
	kp_each_in(latest, last, catalog->images.keys.length) {
		if (!*latest || (*latest)->final)
			continue;
		(*latest)->is_chosen = !catalog->has_final;
		catalog->nr_processes += !catalog->has_final;
		catalog->nr_unfinished++;
	}
}

/* With one round, that is the median runs; with more, each command's latest runs in order. */
static struct kp_trial *trial_in_round(const struct kp_catalog *catalog,
				       const struct kp_repeats *repeats, size_t round)
{
	kp_each_in(trial, repeats->items, catalog->nr_rounds == 1 ? repeats->length : 0)
		if ((*trial)->is_chosen)
			return *trial;
	return repeats->items[repeats->length - catalog->nr_rounds + round];
}

struct kp_series kp_catalog_series(struct kp_catalog *catalog, const char *event)
{
	const size_t at = kp_index_find(&catalog->events, event, strlen(event));
	const bool is_elapsed = at == KP_NOT_FOUND && kp_equal_any_case(event, "elapsed");
	struct kp_series series = { .values = kp_arena_alloc(&catalog->arena,
							     catalog->nr_rounds * sizeof(double)),
				    .length = catalog->nr_rounds,
				    .basis = is_elapsed ? "wall time" : NULL };
	struct kp_repeats trials = { 0 };
	bool is_missing = false;

	for (size_t round = 0; round < series.length; round++) {
		bool is_counted = is_elapsed;

		trials.length = 0;
		kp_each(repeats, &catalog->repeats) {
			struct kp_trial *trial = trial_in_round(catalog, repeats, round);
			const struct kp_total *total = at < trial->nr_totals
							       ? &trial->totals[at]
							       : &(struct kp_total){ 0 };

			*kp_push(&catalog->arena, &trials) = trial;
			series.values[round] += total->value;
			series.partial |= total->partial || (!total->basis && !is_elapsed);
			is_counted |= total->basis != NULL;
			if (total->basis)
				series.basis = series.basis && series.basis != total->basis
						       ? "mixed"
						       : total->basis;
		}
		if (is_elapsed)
			series.values[round] = (double)time_covered(&trials);
		is_missing |= !is_counted;
	}
	if (is_missing)
		series.basis = NULL;
	return series;
}
