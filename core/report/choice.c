/* Which runs are repeats of each other, and which of them stand for the rest. */
#include "core/report/catalog.h"

#include <stdlib.h>

static size_t place_of(struct kp_catalog *catalog, struct kp_index *places,
		       const struct kp_launch *launch)
{
	return kp_catalog_number(
		catalog, places, NULL,
		(int64_t[]){ launch->directory, launch->rank, kp_launch_identity(launch) }, 3);
}

/* Each `kpshim run` supersedes the runs of its name and rank that were in its directory before. */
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
		const int64_t newest = newest_ns[place_of(catalog, &places, launch)];

		/* The clock may have been set back since its own batch began. */
		if (!launch->is_stale && launch->batch_ns != newest && launch->start_ns < newest) {
			launch->is_stale = true;
			catalog->nr_superseded++;
		}
	}
}

/* CPU time or simulated instructions, or else the first event that was counted. */
static const struct kp_tally *lead_of(const struct kp_catalog *catalog,
				      const struct kp_launch *launch)
{
	const struct kp_tally *first = NULL;

	kp_each(term, &launch->terms) {
		const struct kp_tally *tally = &catalog->tallies.items[term->series];

		if (tally->series.kind != KP_TOTAL || !term->basis)
			continue;
		if (kp_equal(tally->series.event,
			     launch->is_simulated ? "instructions" : "task-clock"))
			return tally;
		first = first ? first : tally;
	}
	return first;
}

static int by_lead(const void *a, const void *b)
{
	const struct kp_launch *left = *(struct kp_launch *const *)a,
			       *right = *(struct kp_launch *const *)b;

	if (left->lead == right->lead)
		return (left->start_ns > right->start_ns) - (left->start_ns < right->start_ns);
	return left->lead > right->lead ? 1 : -1;
}

/* Of two in the middle, the lower. */
static struct kp_launch *median_of(const struct kp_catalog *catalog, struct kp_launches *repeats)
{
	const struct kp_tally *lead = lead_of(catalog, repeats->items[0]);

	kp_each(launch, repeats) {
		(*launch)->lead = lead ? 0 : (double)((*launch)->end_ns - (*launch)->start_ns);
		kp_each(term, &(*launch)->terms)
			if (&catalog->tallies.items[term->series] == lead)
				(*launch)->lead += term->value;
	}
	qsort(repeats->items, repeats->length, sizeof(struct kp_launch *), by_lead);

	struct kp_launch *median = repeats->items[(repeats->length - 1) / 2];

	kp_launches_sort(repeats);
	return median;
}

struct grouping {
	struct kp_catalog *catalog;
	struct kp_index benchmarks, members;
	KP_LIST(size_t) positions; /* of each member in its benchmark */
};

static void add_launch(struct grouping *grouping, struct kp_launch *launch)
{
	struct kp_catalog *catalog = grouping->catalog;
	const char *command = launch->name ? NULL : launch->outcome.command;

	launch->benchmark = (uint32_t)kp_catalog_number(
		catalog, &grouping->benchmarks, catalog->splits_commands ? command : NULL,
		(int64_t[]){ kp_launch_identity(launch) }, 1);
	if (launch->benchmark == catalog->benchmarks.length)
		*kp_push(&catalog->arena, &catalog->benchmarks) =
			(struct kp_benchmark){ .name = launch->name, .tag = launch->tag };

	struct kp_benchmark *benchmark = &catalog->benchmarks.items[launch->benchmark];
	/* Snapshots of different runs are at different points, and no repeats. Nor is a simulated
	 * run a repeat of a real one. */
	const size_t member = kp_catalog_number(
		catalog, &grouping->members, command,
		(int64_t[]){ launch->benchmark, launch->rank, launch->is_simulated,
			     launch->has_final ? 0 : launch - catalog->launches.items },
		4);

	if (member == grouping->positions.length) {
		*kp_push(&catalog->arena, &grouping->positions) = benchmark->members.length;
		kp_push(&catalog->arena, &benchmark->members);
		catalog->nr_members++;
	}
	*kp_push(&catalog->arena, &benchmark->members.items[grouping->positions.items[member]]) =
		launch;
	benchmark->nr_runs += launch->outcome.nr_runs;
	catalog->nr_runs += (size_t)launch->outcome.nr_runs;
	catalog->nr_processes += launch->nr_processes;
}

static int64_t add_known(int64_t sum, int64_t term)
{
	return sum == KP_NONE || term == KP_NONE ? KP_NONE : sum + term;
}

static void choose_medians(struct kp_catalog *catalog, struct kp_benchmark *benchmark,
			   struct kp_time_span *spans)
{
	struct kp_index commands = { 0 };

	kp_each(member, &benchmark->members) {
		struct kp_launch *median = median_of(catalog, member);
		const size_t nr_known = commands.keys.length;

		median->is_chosen = true;
		spans[member - benchmark->members.items] =
			(struct kp_time_span){ median->start_ns, median->end_ns };
		benchmark->nr_ranks = add_known(benchmark->nr_ranks, median->nr_ranks);
		if (benchmark->name)
			benchmark->nr_commands = 1;
		else if (kp_catalog_number(catalog, &commands, median->outcome.command, NULL, 0) ==
			 nr_known)
			benchmark->nr_commands =
				add_known(benchmark->nr_commands, median->nr_commands);
	}
	benchmark->elapsed_ns = kp_time_covered(spans, benchmark->members.length);
}

static void choose_launches(struct kp_catalog *catalog)
{
	struct grouping grouping = { .catalog = catalog };
	struct kp_launches launches = { 0 };

	kp_each(launch, &catalog->launches)
		if (!launch->is_stale && launch->has_final == catalog->has_final)
			*kp_push(&catalog->arena, &launches) = launch;
	kp_launches_sort(&launches);
	kp_each(launch, &launches)
		add_launch(&grouping, *launch);

	struct kp_time_span *spans = kp_arena_take(&catalog->arena,
						   catalog->nr_members * sizeof(*spans)),
			    *next = spans;

	kp_each(benchmark, &catalog->benchmarks) {
		choose_medians(catalog, benchmark, next);
		next += benchmark->members.length;
	}
	catalog->elapsed_ns = kp_time_covered(spans, catalog->nr_members);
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
