#include "preload/table/regions.h"

#include <string.h>

#define COPY_TRIES 100000

KP_PER_PROCESS static struct kp_region *free_regions;

static struct kp_region *allocate(const struct kp_locked *locked)
{
	const size_t nr_words = kp_config.plan.nr_words;
	const size_t size = sizeof(struct kp_region) + 3 * nr_words * sizeof(uint64_t);
	struct kp_region *region = free_regions;

	if (region)
		free_regions = region->next_sibling;
	else if (!(region = kp_arena_take(kp_own_memory(locked), size)))
		return NULL;
	/* Touching all of it now keeps its page faults out of the counts. */
	memset(region, 0, size);
	region->literal = region->name;
	region->times[0].shortest = UINT64_MAX;
	region->sums[0] = region->words;
	region->sums[1] = region->words + nr_words;
	region->entered = region->words + 2 * nr_words;
	return region;
}

struct kp_region *kp_region_child(const struct kp_locked *locked, struct kp_region *parent,
				  const char *name)
{
	struct kp_region *root = NULL, **link = parent ? &parent->first_child : &root;

	while (*link && strncmp((*link)->name, name, KP_REGION_NAME_SIZE - 1) != 0)
		link = &(*link)->next_sibling;
	if (!*link && (*link = allocate(locked))) {
		(*link)->parent = parent;
		kp_format((*link)->name, KP_REGION_NAME_SIZE, "%s", name);
	}
	return *link;
}

struct kp_region *kp_region_next(const struct kp_region *region)
{
	if (region->first_child)
		return region->first_child;
	while (region && !region->next_sibling)
		region = region->parent;
	return region ? region->next_sibling : NULL;
}

/* A region may have been entered after `now` was read. */
static bool is_before(const uint64_t *now, const uint64_t *entered)
{
	const struct kp_plan *plan = &kp_config.plan;
	const uint64_t unknown = now[plan->account_word] | entered[plan->account_word];

	kp_each_in(group, plan->groups, plan->nr_groups)
		if (!now[group->first_word] && now[group->first_word + KP_WORD_ENABLED] <
						       entered[group->first_word + KP_WORD_ENABLED])
			return true;
	for (size_t i = 1; i < KP_ACCOUNT_WORDS; i++)
		if (!(unknown & KP_ACCOUNT_BIT(i)) &&
		    now[plan->account_word + i] < entered[plan->account_word + i])
			return true;
	return false;
}

/* An open call will last longer yet, so it is the shortest only if it is the first. */
static struct kp_times times_so_far(const struct kp_region *region, uint64_t steps)
{
	const struct kp_times ended = region->times[steps >> 1 & 1];
	const uint64_t began = region->began, held = region->held, now = kp_ticks();

	if (!(steps & 1) && !held)
		return ended;

	struct kp_times times =
		kp_times_with_call(ended, steps & 1 ? now - KP_MIN(began, now) : held);

	if (ended.shortest <= ended.longest)
		times.shortest = ended.shortest;
	return times;
}

/* Gives its calls, and in `counts` and `times` its sum and the open call so far. */
static uint64_t read_region(const struct kp_region *region, const uint64_t *now, uint64_t *counts,
			    struct kp_times *times)
{
	const struct kp_plan *plan = &kp_config.plan;
	uint64_t entered[KP_MAX_WORDS];

	for (int i = 0; i < COPY_TRIES; i++) {
		const uint64_t steps = region->steps, calls = region->calls;

		memcpy(counts, kp_region_sum(region, steps), kp_reading_size());
		if (steps & 1)
			memcpy(entered, region->entered, kp_reading_size());
		*times = times_so_far(region, steps);
		atomic_thread_fence(memory_order_acquire);
		if (kp_region_steps(region) != steps)
			continue;
		if (steps & 1 && !is_before(now, entered))
			kp_reading_advance(plan, counts, now, entered);
		return calls;
	}
	kp_each_in(group, plan->groups, plan->nr_groups)
		counts[group->first_word + KP_WORD_FAULT] = KP_FAULT_UNREADABLE;
	counts[plan->account_word] = KP_ALL_ACCOUNTS;
	return region->calls;
}

/* `to` may be `from`. */
static void settle(struct kp_region *to, const struct kp_region *from, const uint64_t *now)
{
	uint64_t counts[KP_MAX_WORDS];
	struct kp_times times;

	to->calls = read_region(from, now, counts, &times) - from->nr_reported_calls;
	times.total -= KP_MIN(times.total, from->reported_ticks);
	to->times[0] = times;
	to->lacks_extremes = from->lacks_extremes || from->nr_reported_calls;
	kp_reading_sum(&kp_config.plan, to->words, kp_zero_reading, counts,
		       from->reported ? from->reported : kp_zero_reading);
	to->steps = to->nr_reported_calls = to->reported_ticks = to->held = 0;
	to->reported = NULL;
}

void kp_regions_settle(KP_UNUSED const struct kp_locked *locked, struct kp_region *root,
		       const uint64_t *now)
{
	for (struct kp_region *region = root; region; region = kp_region_next(region))
		settle(region, region, now);
}

/* NOLINTNEXTLINE(misc-no-recursion): bounded by KP_MAX_REGION_DEPTH */
struct kp_region *kp_regions_copy(const struct kp_locked *locked, const struct kp_region *root,
				  const uint64_t *now, struct kp_arena *arena)
{
	struct kp_region *copy =
		root ? kp_arena_alloc(arena, sizeof(*copy) + kp_reading_size()) : NULL;

	if (!copy)
		return NULL;
	memcpy(copy->name, root->name, sizeof(copy->name));
	settle(copy, root, now);

	struct kp_region **link = &copy->first_child;

	for (const struct kp_region *child = root->first_child;
	     (*link = kp_regions_copy(locked, child, now, arena)); child = child->next_sibling) {
		(*link)->parent = copy;
		link = &(*link)->next_sibling;
	}
	return copy;
}

void kp_regions_mark_reported(const struct kp_locked *locked, struct kp_region *root,
			      const uint64_t *now)
{
	for (struct kp_region *region = root; region; region = kp_region_next(region)) {
		struct kp_times times;

		if (!region->reported)
			region->reported = kp_arena_take(kp_own_memory(locked), kp_reading_size());
		if (!region->reported)
			continue;
		region->nr_reported_calls = read_region(region, now, region->reported, &times);
		region->reported_ticks = times.total;
	}
}

/* NOLINTNEXTLINE(misc-no-recursion): bounded by KP_MAX_REGION_DEPTH */
static void merge(const struct kp_locked *locked, struct kp_region *into, struct kp_region *from)
{
	for (struct kp_region *child = from->first_child, *next; child; child = next) {
		next = child->next_sibling;
		merge(locked, into ? kp_region_child(locked, into, child->name) : NULL, child);
	}
	if (into) {
		into->calls += from->calls;
		into->times->total += from->times->total;
		into->times->shortest = KP_MIN(into->times->shortest, from->times->shortest);
		into->times->longest = KP_MAX(into->times->longest, from->times->longest);
		into->lacks_extremes |= from->lacks_extremes;
		kp_reading_advance(&kp_config.plan, into->words, from->words, kp_zero_reading);
	}
	from->next_sibling = free_regions;
	free_regions = from;
}

void kp_regions_merge(const struct kp_locked *locked, struct kp_region **into,
		      struct kp_region *from)
{
	if (from && *into)
		merge(locked, *into, from);
	else if (from)
		*into = from;
}

void kp_regions_note_open(const struct kp_locked *locked, const struct kp_region *innermost)
{
	for (const struct kp_region *open = innermost; open && open->parent; open = open->parent)
		if (open->steps & 1)
			kp_note(locked,
				"region '%s' was never ended; it is counted up to its thread's end",
				open->name);
}
