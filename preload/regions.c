#include "preload/regions.h"

#include <string.h>

#define COPY_TRIES 1000

KP_THREAD_LOCAL uint32_t kp_nr_inherited_regions;
static struct kp_region *free_regions;

static struct kp_region *allocate(void)
{
	const size_t nr_words = kp.plan.nr_words;
	const size_t size = sizeof(struct kp_region) + 3 * nr_words * sizeof(uint64_t);
	struct kp_region *region = free_regions;

	if (region)
		free_regions = region->next_sibling;
	else if (!(region = kp_arena_take(&kp.own, size)))
		return NULL;
	/* Touching all of it now keeps its page faults out of the counts. */
	memset(region, 0, size);
	region->literal = region->name;
	region->entered = region->sum + nr_words;
	region->shown = region->sum + 2 * nr_words;
	return region;
}

struct kp_region *kp_region_child(struct kp_region *parent, const char *name)
{
	struct kp_region *root = NULL, **link = parent ? &parent->first_child : &root;

	while (*link && strncmp((*link)->name, name, KP_REGION_NAME_SIZE - 1) != 0)
		link = &(*link)->next_sibling;
	if (!*link && (*link = allocate())) {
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

static bool is_open(const struct kp_thread *thread, const struct kp_region *region)
{
	const struct kp_region *open = thread->region;

	while (open && open != region)
		open = open->parent;
	return open;
}

/* The thread takes no lock to enter or leave a region, so a copy is tried until it is whole. */
static void show(const struct kp_thread *thread, struct kp_region *region, const uint64_t *now)
{
	const size_t size = kp.plan.nr_words * sizeof(*now);
	uint64_t entered[KP_MAX_WORDS];
	bool open = false;

	for (int i = thread == kp_self ? 1 : COPY_TRIES; i; i--) {
		open = is_open(thread, region);
		memcpy(region->shown, region->sum, size);
		memcpy(entered, region->entered, size);
		atomic_thread_fence(memory_order_seq_cst);
		if (!thread->in_region_call && !memcmp(region->shown, region->sum, size))
			break;
	}
	/* It may have been entered after `now` was read. */
	const size_t clock = kp.plan.nr_groups ? (size_t)KP_WORD_ENABLED
					       : kp.plan.account_word + KP_ACCOUNT_CPU_NS;

	if (open && now[clock] >= entered[clock])
		kp_reading_advance(&kp.plan, region->shown, now, entered);
}

void kp_regions_measure(const struct kp_thread *thread, const uint64_t *now)
{
	for (struct kp_region *region = thread->record->regions;
	     region && (region = kp_region_next(region));)
		show(thread, region, now);
}

void kp_regions_note_open(const struct kp_thread *thread)
{
	for (const struct kp_region *open = thread->region; open && open->parent;
	     open = open->parent)
		kp_note("region '%s' was never ended; it is counted up to its thread's end",
			open->name);
}

void kp_regions_end(struct kp_thread *thread)
{
	if (!thread->region)
		return;
	kp_regions_note_open(thread);
	kp_direct_unmap(&kp.plan, thread->pages);
	thread->region = NULL;
	thread->in_region_call = false;
	thread->nr_regions = thread->nr_ignored_regions = 0;
}

/* NOLINTNEXTLINE(misc-no-recursion): bounded by KP_MAX_REGION_DEPTH */
static void merge(struct kp_region *into, struct kp_region *from)
{
	for (struct kp_region *child = from->first_child, *next; child; child = next) {
		next = child->next_sibling;
		merge(into ? kp_region_child(into, child->name) : NULL, child);
	}
	if (into) {
		into->calls += from->calls;
		kp_reading_advance(&kp.plan, into->shown, from->shown, kp_zero_reading);
	}
	from->next_sibling = free_regions;
	free_regions = from;
}

void kp_regions_merge(struct kp_region **into, struct kp_region *from)
{
	if (from && *into)
		merge(*into, from);
	else if (from)
		*into = from;
}

void kp_regions_forget(const struct kp_thread *forking)
{
	free_regions = NULL;
	if (!forking)
		return;
	kp_nr_inherited_regions += forking->nr_ignored_regions;
	for (const struct kp_region *open = forking->region; open && open->parent;
	     open = open->parent)
		kp_nr_inherited_regions++;
}
