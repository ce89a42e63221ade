/* The difference between two reports of one process. */
#include "core/report/life.h"
#include "core/report/merge.h"
#include "core/report/regions.h"

#include <string.h>

/* The count of a span in which the event got no counter, or before which it got none. */
static struct kp_count scale_anew(const struct kp_count *later, const struct kp_count *earlier)
{
	struct kp_count change =
		kp_count_scaled(later->raw - KP_MIN(later->raw, earlier->raw),
				later->enabled_ns - KP_MIN(later->enabled_ns, earlier->enabled_ns),
				later->running_ns - KP_MIN(later->running_ns, earlier->running_ns));

	change.source = later->source;
	kp_count_mark_partial(&change, later->partial && !later->starved_ns);
	return change;
}

static bool needs_scaling_anew(const struct kp_count *later, const struct kp_count *earlier)
{
	if (!later->has_times || !earlier->has_times || (!later->known && !later->starved_ns))
		return false;
	if (!earlier->known)
		return earlier->starved_ns && !later->estimated && !later->partial;
	return later->running_ns == earlier->running_ns && later->enabled_ns > earlier->enabled_ns;
}

void kp_count_subtract(struct kp_count *later, const struct kp_count *earlier)
{
	if (needs_scaling_anew(later, earlier)) {
		*later = scale_anew(later, earlier);
		return;
	}
	if (earlier->absent || !later->known)
		return;
	if (!earlier->known || !kp_equal(later->source, earlier->source)) {
		*later = (struct kp_count){
			.reason = "the earlier count is unknown, or from another source"
		};
		return;
	}
	/* An estimate can fall when its scaling changes. */
	later->value -= KP_MIN(later->value, earlier->value);
	later->raw -= KP_MIN(later->raw, earlier->raw);
	later->enabled_ns -= KP_MIN(later->enabled_ns, earlier->enabled_ns);
	later->running_ns -= KP_MIN(later->running_ns, earlier->running_ns);
	later->samples -= KP_MIN(later->samples, earlier->samples);
	later->estimated -= KP_MIN(later->estimated, earlier->estimated);
	later->estimated = KP_MIN(later->estimated, later->value);
	later->partial |= earlier->partial;
	later->starved_ns = 0;
	later->evidence = (struct kp_evidence){ 0 };
	/* The estimate may be for work before the span, or rest on too little of it. */
	if (later->estimated &&
	    (earlier->partial || later->running_ns < later->enabled_ns / (KP_MAX_STRETCH + 1))) {
		later->value -= later->estimated;
		later->estimated = 0;
		later->partial = true;
	}
}

static void subtract_counts(size_t length, struct kp_count *later, const struct kp_count *earlier)
{
	for (size_t i = 0; i < length; i++)
		kp_count_subtract(&later[i], &earlier[i]);
}

static void subtract_thread(size_t nr_events, const struct kp_row *later,
			    const struct kp_row *earlier)
{
	subtract_counts(nr_events, later->counts, earlier->counts);
	kp_each(region, &later->regions) {
		kp_each(old, &earlier->regions) {
			if (!kp_equal(region->name, old->name))
				continue;
			subtract_counts(nr_events, region->counts, old->counts);
			kp_region_subtract(region, old);
		}
	}
}

/* Each report numbers its own stacks, so weights are matched by their names. */
static size_t weight_number(struct kp_arena *arena, struct kp_index *index,
			    const struct kp_report *report, const struct kp_weight *weight)
{
	uint64_t hash = kp_hash(0, &weight->event, sizeof(weight->event));

	kp_each(name, &report->stacks.items[weight->stack])
		hash = kp_hash(hash, *name, strlen(*name) + 1);
	return kp_index_add(arena, index, &hash, sizeof(hash));
}

static void subtract_profile(const struct kp_report *later, struct kp_row *row,
			     const struct kp_report *earlier, const struct kp_row *before)
{
	KP_CLEANUP(kp_arena_deinit) struct kp_arena arena = { 0 };
	KP_LIST(uint64_t) owed = { 0 };
	struct kp_index index = { 0 };
	size_t nr_kept = 0;

	kp_each(weight, &before->profile) {
		const size_t at = weight_number(&arena, &index, earlier, weight);

		*(at < owed.length ? &owed.items[at] : kp_push(&arena, &owed)) +=
			(uint64_t)weight->value;
	}
	kp_each(weight, &row->profile) {
		const size_t at = weight_number(&arena, &index, later, weight);

		if (at < owed.length) {
			const uint64_t part = KP_MIN(owed.items[at], (uint64_t)weight->value);

			owed.items[at] -= part;
			weight->value -= (int64_t)part;
		}
		if (weight->value)
			row->profile.items[nr_kept++] = *weight;
	}
	row->profile.length = nr_kept;
}

static size_t number_of(struct kp_arena *arena, struct kp_index *index, const struct kp_row *row)
{
	/* A tid can be used again, and a row of folded threads has none. */
	const char *key = row->tid == KP_NONE
				  ? kp_arena_format(arena, "%s %s", row->name ? row->name : "",
						    row->start_routine ? row->start_routine : "")
				  : kp_arena_format(arena, "%ld@%ld", row->tid, row->start_ns);

	return kp_index_add_text(arena, index, key);
}

void kp_report_subtract(struct kp_report *later, const struct kp_report *earlier)
{
	const size_t nr_events = KP_MIN(later->events.length, earlier->events.length);
	KP_LIST(const struct kp_row *) old = { 0 };
	struct kp_life_events life = kp_life_events_of(later);
	struct kp_index index = { 0 };
	size_t nr_kept = 0;

	life.is_whole &= later->events.length == earlier->events.length;
	kp_each(row, &earlier->threads)
		if (number_of(&later->arena, &index, row) == old.length)
			*kp_push(&later->arena, &old) = row;
	kp_each(row, &later->threads) {
		const size_t number = number_of(&later->arena, &index, row);
		const struct kp_row *before = number < old.length ? old.items[number] : NULL;

		if (before) {
			kp_life_align(&life, row->counts, before->counts);
			subtract_thread(nr_events, row, before);
			subtract_profile(later, row, earlier, before);
		}
		if (!before || before->tid == KP_NONE || !kp_equal(before->state, "exited"))
			later->threads.items[nr_kept++] = *row;
	}
	later->threads.length = nr_kept;
	kp_life_align(&life, later->totals, earlier->totals);
	subtract_counts(nr_events, later->totals, earlier->totals);
	later->process.elapsed_ns -= KP_MIN(later->process.elapsed_ns, earlier->process.elapsed_ns);
}
