/* Which threads, regions, programs and commands changed by more than their repeats vary. */
#include "core/gate/movers.h"
#include "core/sample/demangle.h"

#include <string.h>

/* Machines drift between runs, for all rows at once, so a time must move by more than a count. */
#define TIME_DRIFT 0.1

struct candidate {
	const struct kp_series *series[2]; /* NULL on a side that lacks the row */
};

struct candidates {
	struct candidate *items;
	size_t length, capacity;
	size_t nr_rows[2];
};

static struct candidates match_by_name(struct kp_comparison *comparison, const char *event,
				       enum kp_grouping kind)
{
	struct candidates all = { 0 };
	struct kp_index names = { 0 };

	for (size_t side = 0; side < 2; side++) {
		kp_each(series, &comparison->reports[side]->repeats->series) {
			if (series->kind != kind || !kp_equal_any_case(series->event, event))
				continue;

			const size_t at =
				kp_index_add_text(&comparison->arena, &names, series->name);

			(at < all.length ? &all.items[at] : kp_push(&comparison->arena, &all))
				->series[side] = series;
			all.nr_rows[side]++;
		}
	}
	return all;
}

/* What two commands must have in common, from the most to the least. */
enum likeness {
	SHARED_WORDS,
	PROGRAM,
	NOTHING
};

static struct kp_index words_of(struct kp_arena *arena, const struct candidates *all, size_t side)
{
	struct kp_index words = { 0 };

	kp_each(candidate, all) {
		char *rest = candidate->series[side]
				     ? kp_arena_copy(arena, candidate->series[side]->name)
				     : NULL;

		for (const char *word; (word = kp_next_item(&rest, ' '));)
			kp_index_add_text(arena, &words, word);
	}
	return words;
}

/* A word that the other side never has is likely the name of a checkout, or a random one. */
static uint64_t key_of(const char *command, enum likeness likeness,
		       const struct kp_index *other_words)
{
	uint64_t key = 0;

	for (size_t length; likeness != NOTHING && *command;
	     command += length + !!command[length]) {
		length = strcspn(command, " ");
		if (likeness == PROGRAM)
			return kp_hash(0, command, length);
		if (kp_index_find(other_words, command, length) != KP_NOT_FOUND)
			key = kp_hash(key, command, length);
	}
	return key;
}

/* Joins a command that is gone with a new one, where no other is as much like them. */
static void match_leftovers(struct kp_arena *arena, struct candidates *all, enum likeness likeness,
			    const struct kp_index words[2])
{
	KP_LIST(struct {
		struct candidate *last[2];
		size_t nr[2];
	})
	groups = { 0 };
	struct kp_index keys = { 0 };

	kp_each(candidate, all) {
		if (!candidate->series[0] == !candidate->series[1])
			continue;

		const size_t side = !candidate->series[0];
		const uint64_t key = key_of(candidate->series[side]->name, likeness, &words[!side]);
		const size_t at = kp_index_add(arena, &keys, &key, sizeof(key));

		if (at >= groups.length)
			kp_push(arena, &groups);
		groups.items[at].last[side] = candidate;
		groups.items[at].nr[side]++;
	}
	kp_each(group, &groups) {
		if (!group->last[0] || !group->last[1] || group->nr[0] + group->nr[1] > 2)
			continue;
		group->last[0]->series[1] = group->last[1]->series[1];
		group->last[1]->series[1] = NULL;
	}
}

/* A row that a side lacks did nothing there, in each of its runs. */
static const struct kp_series *zeros_like(struct kp_comparison *comparison,
					  const struct kp_finding *total, size_t side,
					  const struct kp_series *other)
{
	struct kp_series *zeros = kp_arena_take(&comparison->arena, sizeof(*zeros));

	*zeros = *other;
	zeros->length = kp_comparison_rounds(comparison, side, total);
	zeros->values = kp_arena_alloc(&comparison->arena, zeros->length * sizeof(double));
	return zeros;
}

static bool has_moved(struct kp_comparison *comparison, const struct kp_finding *total,
		      const struct candidate *candidate, double tail, struct kp_mover *mover)
{
	const struct kp_series *series[2];
	double medians[2];

	for (size_t side = 0; side < 2; side++) {
		series[side] = candidate->series[side] ? candidate->series[side]
						       : zeros_like(comparison, total, side,
								    candidate->series[!side]);
		medians[side] = kp_median(&comparison->arena, kp_values_of(series[side]));
		if (series[side]->partial)
			return false;
	}

	const bool drifts = kp_equal(total->unit, "ns") && !comparison->terms->is_paired &&
			    total->verdict != KP_EXCEEDED;
	const double least =
		fmax(kp_least_move(total, medians[0]), drifts ? TIME_DRIFT * medians[0] : 0);
	const bool fell = medians[1] < medians[0];

	if (fabs(medians[1] - medians[0]) <= least)
		return false;

	/* Only an interval's low end is as strict as `tail`, so a fall is judged as a rise back. */
	const struct kp_shift shift = kp_shift_of_series(
		comparison, (const struct kp_series *[]){ series[fell], series[!fell] }, tail,
		true);

	mover->base = !candidate->series[0] ? NAN : fell ? shift.changed : shift.base;
	mover->changed = !candidate->series[1] ? NAN : fell ? shift.base : shift.changed;
	return shift.low > least;
}

struct kp_movers kp_moved_rows(struct kp_comparison *comparison, const struct kp_finding *total,
			       enum kp_grouping kind)
{
	struct candidates all = match_by_name(comparison, total->event, kind);
	struct kp_movers movers = { 0 };

	/* A side with no rows at all says nothing of them. */
	if (kind != KP_BY_REGION && !(all.nr_rows[0] && all.nr_rows[1]))
		return movers;
	if (kind == KP_BY_PROGRAM || kind == KP_BY_COMMAND) {
		if (!comparison->terms->has_by && all.nr_rows[0] == 1 && all.nr_rows[1] == 1)
			return movers;

		const struct kp_index words[] = { words_of(&comparison->arena, &all, 0),
						  words_of(&comparison->arena, &all, 1) };

		for (enum likeness likeness = SHARED_WORDS; likeness <= NOTHING; likeness++)
			match_leftovers(&comparison->arena, &all, likeness, words);
	}
	kp_each(candidate, &all) {
		const struct kp_series *named = candidate->series[!!candidate->series[1]];
		struct kp_mover mover = { 0 };

		if (!named || !has_moved(comparison, total, candidate,
					 KP_USUAL_TAIL / (double)all.length, &mover))
			continue;
		mover.name = kind == KP_BY_THREAD ? kp_demangle(&comparison->arena, named->name)
						  : named->name;
		*kp_push(&comparison->arena, &movers) = mover;
	}
	return movers;
}
