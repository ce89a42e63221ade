#include "simulator/regions.h"

#include "core/report/region_name.h"

#define NAME_SIZE 128
#define MAX_DEPTH 64
#define MAX_REGIONS 4096

struct kp_simulated_region {
	struct kp_simulated_region *parent, *first_child, *next_sibling;
	struct kp_region_record *record; /* NULL in the root */
	uint32_t depth;
	char name[NAME_SIZE];
};

/* As struct kpshim_counter, whose header needs a libc. */
struct counter {
	const char *name;
	uint64_t value, raw, enabled_ns, running_ns;
	int known;
};

static void read_name(char name[NAME_SIZE], Addr given)
{
	if (given)
		kp_copy_text(name, NAME_SIZE, given);
	else
		VG_(strcpy)(name, "(null)");
}

static struct kp_simulated_region *add_region(struct kp_simulated_thread *thread, const char *name)
{
	struct kp_simulated_region *parent = thread->region;
	const char *above = parent->record ? parent->record->path : "";
	char part[KP_ESCAPED_SIZE(NAME_SIZE)];

	if (parent->depth == MAX_DEPTH || thread->nr_regions == MAX_REGIONS) {
		kp_remark(KP_RECORD_NOTE,
			  "some regions are not counted: a thread can have %d, nested %d deep",
			  MAX_REGIONS, MAX_DEPTH);
		return NULL;
	}

	struct kp_simulated_region *region = VG_(calloc)("kp.region", 1, sizeof(*region));

	region->parent = parent;
	region->next_sibling = parent->first_child;
	region->depth = parent->depth + 1;
	VG_(strcpy)(region->name, name);
	kp_escape_region(part, name);
	region->record =
		kp_record_add(sizeof(*region->record) + VG_(strlen)(above) + VG_(strlen)(part) + 2);
	region->record->thread = thread->number;
	VG_(sprintf)(region->record->path, "%s%s%s", above, parent->record ? "/" : "", part);
	kp_record_commit(region->record, KP_RECORD_REGION);
	thread->nr_regions++;
	return parent->first_child = region;
}

void kp_region_begin(struct kp_simulated_thread *thread, Addr given)
{
	char name[NAME_SIZE];

	kp_threads_keep_totals();
	read_name(name, given);
	if (!thread->root)
		thread->region = thread->root = VG_(calloc)("kp.region", 1, sizeof(*thread->root));

	struct kp_simulated_region *region = thread->region->first_child;

	while (region && VG_(strcmp)(region->name, name))
		region = region->next_sibling;
	if (thread->nr_ignored_regions || (!region && !(region = add_region(thread, name)))) {
		thread->nr_ignored_regions++;
		return;
	}
	VG_(memcpy)
	(region->record->entered, thread->counts->running, sizeof(region->record->entered));
	region->record->calls++;
	region->record->is_open = true;
	thread->region = region;
}

static void leave(struct kp_simulated_thread *thread)
{
	struct kp_region_record *record = thread->region->record;

	record->is_open = false;
	for (size_t i = 0; i < KP_NR_QUANTITIES; i++)
		record->sum[i] += thread->counts->running[i] - record->entered[i];
	thread->region = thread->region->parent;
}

void kp_region_end(struct kp_simulated_thread *thread, Addr given)
{
	const struct kp_simulated_region *named = thread->region;
	char name[NAME_SIZE];

	read_name(name, given);
	while (named && (!named->record || VG_(strcmp)(named->name, name)))
		named = named->parent;
	if (thread->nr_ignored_regions) {
		thread->nr_ignored_regions--;
	} else if (!named && thread->nr_inherited_regions) {
		thread->nr_inherited_regions--;
	} else if (!named) {
		kp_remark(KP_RECORD_NOTE,
			  "region '%s' was ended but not begun; that call is ignored", name);
	} else {
		for (; thread->region != named; leave(thread))
			kp_remark(
				KP_RECORD_NOTE,
				"region '%s' was never ended; it is counted up to the end of '%s'",
				thread->region->name, name);
		leave(thread);
	}
}

/* NOLINTNEXTLINE(misc-no-recursion): bounded by MAX_DEPTH */
static void free_tree(struct kp_simulated_region *region)
{
	for (struct kp_simulated_region *next; region; region = next) {
		next = region->next_sibling;
		free_tree(region->first_child);
		VG_(free)(region);
	}
}

void kp_regions_close(struct kp_simulated_thread *thread)
{
	for (; thread->region != thread->root; leave(thread))
		kp_remark(KP_RECORD_NOTE,
			  "region '%s' was never ended; it is counted up to its thread's end",
			  thread->region->name);
	free_tree(thread->root);
	thread->region = thread->root = NULL;
}

uint32_t kp_nr_open_regions(const struct kp_simulated_thread *thread)
{
	return thread->nr_inherited_regions + thread->nr_ignored_regions +
	       (thread->region ? thread->region->depth : 0);
}

size_t kp_read_counters(const struct kp_simulated_thread *thread, Addr counters, size_t capacity,
			size_t counter_size)
{
	const size_t length = KP_MIN(capacity, kp_options.nr_events);

	if (!VG_(am_is_valid_for_client)(counters, length * counter_size, VKI_PROT_WRITE))
		return 0;
	kp_threads_keep_totals();
	for (size_t i = 0; i < length; i++) {
		const uint32_t quantities = kp_options.events[i].quantities;
		/* The program can read the engine's memory, and the options last. */
		struct counter counter = { .name = kp_options.events[i].name,
					   .known = quantities != 0 };

		for (size_t quantity = 0; quantity < KP_NR_QUANTITIES; quantity++)
			counter.value +=
				quantities >> quantity & 1 ? thread->counts->running[quantity] : 0;
		counter.raw = counter.value;
		VG_(memcpy)
		((char *)counters + i * counter_size, &counter,
		 KP_MIN(counter_size, sizeof(counter)));
	}
	return length;
}
