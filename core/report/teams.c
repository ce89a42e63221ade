#include "core/report/teams.h"

#include "core/report/regions.h"

#include <stdlib.h>
#include <string.h>

/* A helper does less than this share of the busiest thread's work. */
#define HELPER_SHARE 0.05

struct team {
	const struct kp_row *busiest;
	double sum, size;
};

static int64_t size_of(const struct kp_row *row)
{
	return KP_MAX(row->nr_threads, 1);
}

static double work_of(const struct kp_row *row, size_t event)
{
	return (double)row->counts[event].value / (double)size_of(row);
}

/* worker-1 and worker-2 have one stem. */
static uint64_t stem_of(const char *name)
{
	uint64_t hash = 0;

	for (; name && *name; name++)
		if (*name < '0' || *name > '9')
			hash = kp_hash(hash, name, 1);
	return hash;
}

static uint64_t hash_of(const char *text)
{
	return text ? kp_hash(1, text, strlen(text)) : 0;
}

static size_t number_of(struct kp_arena *arena, struct kp_index *index, const struct kp_row *row,
			uint64_t job)
{
	const uint64_t key[] = { (uint64_t)row->pid, (uint64_t)row->rank, hash_of(row->benchmark),
				 job };

	return kp_index_add(arena, index, key, sizeof(key));
}

static void note_busiest(struct team *team, const struct kp_row *row, size_t event)
{
	if (!team->busiest || work_of(row, event) > work_of(team->busiest, event))
		team->busiest = row;
}

/* Runtimes start all their threads in one routine, so there only its name gives a helper away. */
static bool is_member(const struct kp_row *row, const struct team *team, const struct team *process,
		      size_t event)
{
	const double most = work_of(team->busiest, event);

	if (!row->counts[event].known || kp_equal(row->start_routine, "main") ||
	    most < HELPER_SHARE * work_of(process->busiest, event))
		return false;
	return work_of(row, event) >= HELPER_SHARE * most ||
	       stem_of(row->name) == stem_of(team->busiest->name);
}

struct kp_load *kp_team_loads(struct kp_arena *arena, const struct kp_report *report, size_t event)
{
	const size_t length = report->threads.length;
	const struct kp_row *rows = report->threads.items;
	struct kp_load *loads = kp_arena_alloc(arena, length * sizeof(*loads));
	struct team *teams = kp_arena_alloc(arena, 2 * length * sizeof(*teams));
	struct {
		struct team *team, *process;
	} *of = kp_arena_take(arena, length * sizeof(*of));
	struct kp_index index = { 0 };

	for (size_t i = 0; i < length; i++) {
		const uint64_t job = rows[i].start_routine ? hash_of(rows[i].start_routine)
							   : stem_of(rows[i].name);

		of[i].team = &teams[number_of(arena, &index, &rows[i], job | 1)];
		of[i].process = &teams[number_of(arena, &index, &rows[i], 0)];
		note_busiest(of[i].team, &rows[i], event);
		note_busiest(of[i].process, &rows[i], event);
	}
	for (size_t i = 0; i < length; i++) {
		if (!is_member(&rows[i], of[i].team, of[i].process, event)) {
			of[i].team = NULL;
			continue;
		}
		of[i].team->sum += (double)rows[i].counts[event].value;
		of[i].team->size += (double)size_of(&rows[i]);
	}
	for (size_t i = 0; i < length; i++) {
		const struct team *team = of[i].team;
		const double size = (double)size_of(&rows[i]);

		if (team && team->size > 1)
			loads[i] = (struct kp_load){ size * work_of(team->busiest, event),
						     size * team->sum / team->size };
	}
	return loads;
}

static size_t usual_measure(const struct kp_report *report)
{
	kp_each(row, &report->threads)
		if (!kp_regions_have_times(&row->regions))
			return kp_report_lead_event(report);
	return KP_NOT_FOUND;
}

/* The amount is negative if it is unknown. */
static struct kp_region_part part_of(const struct kp_row *owner, const struct kp_row *region,
				     bool is_rank, size_t event)
{
	struct kp_region_part part = { owner, region, -1, is_rank ? 1 : size_of(owner), false };

	if (event == KP_NOT_FOUND)
		part.amount = (double)(is_rank ? region->slowest_thread_ns : region->elapsed_ns);
	else if (region->counts[event].known)
		part.amount = (double)region->counts[event].value;
	part.amount /= (double)part.nr_members;
	return part;
}

static int largest_first(const void *a, const void *b)
{
	const struct kp_region_part *left = a, *right = b;

	if (left->amount == right->amount)
		return (left->owner > right->owner) - (left->owner < right->owner);
	return left->amount < right->amount ? 1 : -1;
}

static int costliest_first(const void *a, const void *b)
{
	const struct kp_spread *left = a, *right = b;
	const double x = kp_spread_loss(left), y = kp_spread_loss(right);

	if (x != y)
		return x < y ? 1 : -1;
	if (left->most != right->most)
		return left->most < right->most ? 1 : -1;
	return strcmp(left->region, right->region);
}

/* A member that was given no work still has the others' routine, or comes as often as they do. */
static bool only_helps(const struct kp_region_part *part, const struct kp_region_part *slowest)
{
	return part->amount < HELPER_SHARE * slowest->amount &&
	       part->region->calls != slowest->region->calls &&
	       (!kp_equal(part->owner->start_routine, slowest->owner->start_routine) ||
		stem_of(part->owner->name) != stem_of(slowest->owner->name));
}

static void settle(struct kp_spread *spread, bool of_ranks)
{
	double sum = 0;

	qsort(spread->parts.items, spread->parts.length, sizeof(struct kp_region_part),
	      largest_first);
	spread->most = spread->parts.items->amount;
	kp_each(part, &spread->parts) {
		part->is_helper = !of_ranks && only_helps(part, spread->parts.items);
		if (part->is_helper)
			continue;
		spread->least = part->amount;
		spread->nr_members += KP_MIN(part->nr_members, INT32_MAX);
		sum += part->amount * (double)KP_MIN(part->nr_members, INT32_MAX);
	}
	spread->mean = sum / (double)spread->nr_members;
}

/* One row for a whole team does not say how its threads shared a region. */
static void drop_merged(struct kp_spreads *spreads)
{
	size_t nr_kept = 0;

	kp_each(spread, spreads)
		if (spread->parts.length > 1 || spread->parts.items->nr_members == 1)
			spreads->items[nr_kept++] = *spread;
	spreads->nr_merged = spreads->length - nr_kept;
	spreads->length = nr_kept;
}

struct kp_spreads kp_spreads_of(struct kp_arena *arena, const struct kp_report *report,
				enum kp_grouping by, size_t event)
{
	struct kp_spreads spreads = { .event = event == KP_NOT_FOUND ? usual_measure(report)
								     : event };
	const bool of_ranks = by == KP_BY_REGION_RANK;
	struct kp_index index = { 0 };

	kp_each(owner, &report->threads) {
		/* A launcher is no rank. */
		if (of_ranks && owner->rank == KP_NONE)
			continue;
		kp_each(region, &owner->regions) {
			const struct kp_region_part part =
				part_of(owner, region, of_ranks, spreads.event);

			if (part.amount < 0 || !region->name ||
			    (part.amount == 0 && !region->calls))
				continue;

			const size_t at = number_of(arena, &index, of_ranks ? &KP_BLANK_ROW : owner,
						    hash_of(region->name));

			if (at == spreads.length)
				kp_push(arena, &spreads)->region = region->name;
			*kp_push(arena, &spreads.items[at].parts) = part;
		}
	}
	drop_merged(&spreads);
	kp_each(spread, &spreads)
		settle(spread, of_ranks);
	if (spreads.length)
		qsort(spreads.items, spreads.length, sizeof(struct kp_spread), costliest_first);
	return spreads;
}
