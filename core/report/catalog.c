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

static void add_total(struct kp_catalog *catalog, struct kp_launch *launch,
		      const struct kp_column *event, const struct kp_count *count)
{
	const size_t at = kp_index_add_text(&catalog->arena, &catalog->events, event->name);
	char basis[128];

	if (at >= launch->nr_totals) {
		const size_t room = 2 * at + 8;
		struct kp_total *totals = kp_arena_alloc(&catalog->arena, room * sizeof(*totals));

		if (launch->nr_totals)
			memcpy(totals, launch->totals, launch->nr_totals * sizeof(*totals));
		launch->totals = totals;
		launch->nr_totals = (uint32_t)room;
	}

	struct kp_total *total = &launch->totals[at];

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

static void add_to_launch(struct kp_catalog *catalog, uint32_t number,
			  const struct kp_report *report)
{
	struct kp_launch *launch = &catalog->launches.items[number];
	const struct kp_process *process = &report->process;
	const int64_t start_ns = KP_MAX(kp_parse_timestamp(process->started_at), 0);
	const bool is_summary = kp_equal(report->trigger, "run");
	const char *command = command_of(catalog, report);
	const size_t known = number_of(catalog, &catalog->commands, command, &process->rank, 1);

	if (known == catalog->first_launches.length)
		*kp_push(&catalog->arena, &catalog->first_launches) = number;
	catalog->may_have_repeats |= catalog->first_launches.items[known] != number;
	/* Timestamps have milliseconds, and a child can start within its parent's. */
	if (!launch->command || is_summary ||
	    (!launch->has_summary &&
	     (start_ns < launch->start_ns ||
	      (start_ns == launch->start_ns && process->started_monotonic_ns < launch->root_ns)))) {
		launch->command = command;
		launch->program =
			kp_intern(&catalog->arena, &catalog->texts, kp_report_program(report));
		launch->rank = process->rank;
		launch->start_ns = start_ns;
		launch->root_ns = process->started_monotonic_ns;
		launch->failed = process->exit_code > 0 || process->signal > 0;
	}
	launch->has_summary |= is_summary;
	launch->is_simulated |= kp_report_is_simulated(report);
	launch->is_real |= kp_report_is_real(report);
	if (report->host.simulator)
		launch->simulator =
			kp_intern(&catalog->arena, &catalog->texts, report->host.simulator);
	launch->end_ns = KP_MAX(launch->end_ns,
				start_ns + KP_MIN(KP_MAX(process->elapsed_ns, 0), LONGEST_NS));
	launch->batch_ns = KP_MAX(launch->batch_ns, kp_parse_timestamp(report->batch_started_at));
}

static void count_processes(struct kp_catalog *catalog, uint32_t number,
			    const struct kp_report *report)
{
	struct kp_launch *launch = &catalog->launches.items[number];
	const size_t nr_known = catalog->processes.keys.length;

	if (report->nr_processes != KP_NONE)
		launch->nr_processes += (uint32_t)report->nr_processes;
	else if (number_of(catalog, &catalog->processes, text_or_empty(report->host.name),
			   (int64_t[]){ number, report->process.pid, report->process.rank },
			   3) == nr_known)
		launch->nr_processes++;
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
	entry->launch = (uint32_t)number_of(
		catalog, &catalog->run_ids, text_or_empty(report->run_id),
		(int64_t[]){ report->run_id ? 0 : (int64_t)catalog->entries.length }, 1);
	if (entry->launch == catalog->launches.length)
		kp_push(&catalog->arena, &catalog->launches)->directory = directory;
	kp_format(text, sizeof(text), "%s %s", text_or_empty(process->started_at),
		  text_or_empty(report->host.name));
	entry->image = (uint32_t)number_of(catalog, &catalog->images, text,
					   (int64_t[]){ entry->launch, process->pid, process->rank,
							process->started_monotonic_ns },
					   4);
	entry->is_copy =
		number_of(catalog, &catalog->seen, text_or_empty(report->trigger),
			  (int64_t[]){ entry->image, entry->final, entry->sequence }, 3) < nr_seen;
	if (entry->is_copy)
		return entry;
	add_to_launch(catalog, entry->launch, report);
	if (!entry->final)
		return entry;
	catalog->launches.items[entry->launch].has_final = catalog->has_final = true;
	count_processes(catalog, entry->launch, report);
	for (size_t i = 0; i < report->events.length; i++)
		if (!report->totals[i].absent)
			add_total(catalog, &catalog->launches.items[entry->launch],
				  &report->events.items[i], &report->totals[i]);
	return entry;
}

static size_t place_of(struct kp_catalog *catalog, struct kp_index *places,
		       const struct kp_launch *launch)
{
	return number_of(catalog, places, "", (int64_t[]){ launch->directory, launch->rank }, 2);
}

/* Each `kpshim run` supersedes the runs of its rank that were in its directory before. */
static void drop_superseded(struct kp_catalog *catalog)
{
	int64_t *newest_ns =
		kp_arena_alloc(&catalog->arena, catalog->launches.length * sizeof(*newest_ns));
	struct kp_index places = { 0 };

	kp_each(launch, &catalog->launches) {
		catalog->nr_stale += launch->is_stale;
		if (launch->directory && launch->batch_ns > 0) {
			int64_t *newest = &newest_ns[place_of(catalog, &places, launch)];

			*newest = KP_MAX(*newest, launch->batch_ns);
		}
	}
	for (size_t i = 0; places.keys.length && i < catalog->launches.length; i++) {
		struct kp_launch *launch = &catalog->launches.items[i];

		if (!launch->is_stale &&
		    launch->start_ns < newest_ns[place_of(catalog, &places, launch)]) {
			launch->is_stale = true;
			catalog->nr_superseded++;
		}
	}
}

static int by_start(const void *a, const void *b)
{
	const struct kp_launch *left = *(struct kp_launch *const *)a,
			       *right = *(struct kp_launch *const *)b;

	return (left->start_ns > right->start_ns) - (left->start_ns < right->start_ns);
}

static double value_of(const struct kp_launch *launch, size_t event)
{
	return event < launch->nr_totals ? launch->totals[event].value
					 : (double)(launch->end_ns - launch->start_ns);
}

static int by_value(const void *a, const void *b, void *event)
{
	const double left = value_of(*(struct kp_launch *const *)a, *(size_t *)event),
		     right = value_of(*(struct kp_launch *const *)b, *(size_t *)event);

	return left == right ? by_start(a, b) : left > right ? 1 : -1;
}

/* By CPU time or simulated instructions, or else by the first event that was counted. Of two in the
 * middle, the lower. */
static struct kp_launch *median_of(const struct kp_catalog *catalog,
				   const struct kp_repeats *repeats)
{
	const struct kp_launch *first = repeats->items[0];
	const char *lead = first->is_simulated ? "instructions" : "task-clock";
	size_t event = kp_index_find(&catalog->events, lead, strlen(lead));

	for (size_t i = 0;
	     i < first->nr_totals && (event >= first->nr_totals || !first->totals[event].basis);
	     i++)
		event = i;
	qsort_r(repeats->items, repeats->length, sizeof(struct kp_launch *), by_value, &event);

	struct kp_launch *median = repeats->items[(repeats->length - 1) / 2];

	qsort(repeats->items, repeats->length, sizeof(struct kp_launch *), by_start);
	return median;
}

static int64_t time_covered(struct kp_repeats *launches)
{
	int64_t covered_ns = 0, until_ns = 0;

	if (launches->length)
		qsort(launches->items, launches->length, sizeof(struct kp_launch *), by_start);
	kp_each(launch, launches) {
		covered_ns += KP_MAX((*launch)->end_ns - KP_MAX((*launch)->start_ns, until_ns), 0);
		until_ns = KP_MAX(until_ns, (*launch)->end_ns);
	}
	return covered_ns;
}

static void choose_launches(struct kp_catalog *catalog)
{
	struct kp_repeats chosen = { 0 };
	struct kp_index keys = { 0 };

	kp_each(launch, &catalog->launches) {
		if (launch->is_stale || launch->has_final != catalog->has_final)
			continue;

		/* Snapshots of different runs are at different points, and no repeats. Nor is a
		 * simulated run a repeat of a real one. */
		const size_t at = number_of(
			catalog, &keys, launch->command,
			(int64_t[]){ launch->rank, launch->is_simulated,
				     launch->has_final ? 0 : launch - catalog->launches.items },
			3);

		if (at == catalog->repeats.length)
			kp_push(&catalog->arena, &catalog->repeats);
		*kp_push(&catalog->arena, &catalog->repeats.items[at]) = launch;
		catalog->nr_runs++;
		catalog->nr_processes += launch->nr_processes;
	}
	catalog->nr_rounds = catalog->nr_runs;
	kp_each(repeats, &catalog->repeats) {
		struct kp_launch *median = median_of(catalog, repeats);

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
	choose_launches(catalog);
	kp_each(entry, &catalog->entries) {
		struct kp_entry **latest = &last[entry->image];

		if (entry->is_copy || catalog->launches.items[entry->launch].is_stale)
			continue;
		entry->is_chosen = entry->final && catalog->launches.items[entry->launch].is_chosen;
		if (!*latest || entry->final ||
		    (!(*latest)->final && entry->sequence > (*latest)->sequence))
			*latest = entry;
	}
	kp_each_in(latest, last, catalog->images.keys.length) {
		if (!*latest || (*latest)->final)
			continue;

		const struct kp_launch *launch = &catalog->launches.items[(*latest)->launch];

		/* A simulated run's one final report covers all its processes. */
		if (launch->is_simulated && launch->has_final)
			continue;
		(*latest)->is_chosen = !catalog->has_final;
		catalog->nr_processes += !catalog->has_final;
		catalog->nr_unfinished++;
	}
}

/* With one round, that is the median runs; with more, each command's latest runs in order. */
static struct kp_launch *launch_in_round(const struct kp_catalog *catalog,
					 const struct kp_repeats *repeats, size_t round)
{
	kp_each_in(launch, repeats->items, catalog->nr_rounds == 1 ? repeats->length : 0)
		if ((*launch)->is_chosen)
			return *launch;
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
	struct kp_repeats launches = { 0 };
	bool is_missing = false;

	for (size_t round = 0; round < series.length; round++) {
		bool is_counted = is_elapsed;

		launches.length = 0;
		kp_each(repeats, &catalog->repeats) {
			struct kp_launch *launch = launch_in_round(catalog, repeats, round);
			const struct kp_total *total = at < launch->nr_totals
							       ? &launch->totals[at]
							       : &(struct kp_total){ 0 };

			*kp_push(&catalog->arena, &launches) = launch;
			series.values[round] += total->value;
			series.partial |= total->partial || (!total->basis && !is_elapsed);
			is_counted |= total->basis != NULL;
			if (total->basis)
				series.basis = series.basis && series.basis != total->basis
						       ? "mixed"
						       : total->basis;
		}
		if (is_elapsed)
			series.values[round] = (double)time_covered(&launches);
		is_missing |= !is_counted;
	}
	if (is_missing)
		series.basis = NULL;
	return series;
}
