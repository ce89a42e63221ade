/* What kpshim.h calls. Entering and leaving a known region takes no lock. */
#define KPSHIM_IMPLEMENTATION
#include "preload/kpshim.h"

#include "preload/regions.h"

#include <link.h>
#include <string.h>
#include <sys/auxv.h>

/* Reads 0 in any forked child, even one that we never saw: the counters' pages are gone there. */
static const volatile uint8_t *is_same_process;

static inline void read_now(const struct kp_thread *thread, uint64_t *reading)
{
	const struct kp_group *group = kp.plan.groups, *end = group + kp.plan.nr_groups;

	if (thread->region_accounts)
		kp_meter_read_accounts(&thread->meter, true, thread->region_accounts,
				       reading + kp.plan.account_word);
	for (; group != end; group++) {
		const kp_page *pages = thread->pages + group->first_fd;

		if (!*pages ||
		    !kp_direct_read(pages, group->nr_members, reading + group->first_word))
			kp_group_read(&thread->meter.counters, (size_t)(group - kp.plan.groups),
				      reading);
	}
}

static bool guard_against_forks(void)
{
	static uint8_t *page;

	if (!page && (page = kp_map(1, MAP_PRIVATE)))
		kp_sys_long(SYS_madvise, page, 1, MADV_WIPEONFORK);
	if (page)
		*page = 1;
	is_same_process = page;
	return page;
}

static void prepare_thread(KP_UNUSED void *unused)
{
	kp_threads_split();

	struct kp_thread *thread = kp_self;

	if (!thread && (thread = kp_thread_reserve(NULL)))
		kp_thread_begin(thread, false);
	if (!thread || thread->region || thread == kp_table.main || !guard_against_forks())
		return;
	if (!thread->pages)
		thread->pages = kp_arena_alloc(&kp.own, kp.plan.nr_fds * sizeof(kp_page));
	if (!thread->scratch)
		thread->scratch = kp_arena_alloc(&kp.own, kp.plan.nr_words * sizeof(uint64_t));
	if (!thread->pages || !thread->scratch)
		return;
	kp_counters_verify(&thread->meter.counters);
	thread->region_accounts = kp.plan.source_accounts;
	if (!kp_counters_read(&thread->meter.counters, thread->scratch))
		thread->region_accounts |= kp.plan.spare_accounts;
	thread->region_accounts &= KP_QUICK_ACCOUNTS;
	thread->scratch[kp.plan.account_word] = KP_ALL_ACCOUNTS;
	thread->region = thread->record->regions = kp_region_child(NULL, "");
	if (thread->region)
		kp_direct_map(&thread->meter.counters, !kp_table.paused, thread->pages);
	if (thread->region && kp.plan.nr_groups == 1 && *thread->pages && !thread->region_accounts)
		thread->nr_direct = kp.plan.nr_members;
}

static inline bool claim(struct kp_thread *thread)
{
	if (KP_UNLIKELY(!*is_same_process ||
			atomic_load_explicit(&thread->in_region_call, memory_order_relaxed)))
		return false;
	atomic_store_explicit(&thread->in_region_call, true, memory_order_relaxed);
	atomic_signal_fence(memory_order_seq_cst);
	return true;
}

/* NULL if the call must do nothing: so too in a signal handler that interrupted another. */
static inline struct kp_thread *enter_call(void)
{
	struct kp_thread *thread = kp_self;

	if (KP_UNLIKELY(!thread || !thread->region)) {
		kp_exclusively(prepare_thread, NULL);
		thread = kp_self;
		if (!thread || !thread->region)
			return NULL;
	}
	return atomic_load_explicit(&kp.active, memory_order_relaxed) && claim(thread) ? thread
										       : NULL;
}

static inline void leave_call(struct kp_thread *thread)
{
	atomic_store_explicit(&thread->in_region_call, false, memory_order_release);
}

/* Adds what has happened since it was entered to a region. */
static inline void charge(const struct kp_thread *thread, struct kp_region *region)
{
	kp_groups_advance(&kp.plan, region->sum, thread->scratch, region->entered);
	if (thread->region_accounts)
		kp_accounts_advance(&kp.plan, region->sum, thread->scratch, region->entered);
}

/* Our own work goes between these two, which keeps it out of the open regions. */
static void suspend_regions(struct kp_thread *thread)
{
	read_now(thread, thread->scratch);
	for (struct kp_region *open = thread->region; open->parent; open = open->parent) {
		charge(thread, open);
		memcpy(open->entered, thread->scratch, kp.plan.nr_words * sizeof(uint64_t));
	}
}

static void resume_regions(struct kp_thread *thread)
{
	read_now(thread, thread->scratch);
	for (struct kp_region *open = thread->region; open->parent; open = open->parent)
		memcpy(open->entered, thread->scratch, kp.plan.nr_words * sizeof(uint64_t));
}

static inline bool has_name(const struct kp_region *region, const char *name)
{
	return region->literal == name || !strcmp(region->name, name) ||
	       (region->name[KP_REGION_NAME_SIZE - 2] &&
		!strncmp(region->name, name, KP_REGION_NAME_SIZE - 1));
}

struct request {
	struct kp_thread *thread;
	const char *name;
	struct kp_region *region;
};

/* In a read-only segment of the program, which unlike a library is never unloaded. */
static bool is_literal(const char *name)
{
	const ElfW(Phdr) *segments = (const void *)getauxval(AT_PHDR);
	const size_t nr_segments = getauxval(AT_PHNUM);
	uintptr_t bias = 0;

	kp_each_in(segment, segments, nr_segments) {
		if (segment->p_type == PT_PHDR)
			bias = (uintptr_t)segments - segment->p_vaddr;
		if (segment->p_type == PT_LOAD &&
		    (uintptr_t)name - bias - segment->p_vaddr < segment->p_memsz)
			return !(segment->p_flags & PF_W);
	}
	return false;
}

static void add_region(void *context)
{
	struct request *request = context;
	struct kp_thread *thread = request->thread;
	size_t depth = 0;

	for (const struct kp_region *open = thread->region; open->parent; open = open->parent)
		depth++;
	if (depth == KP_MAX_REGION_DEPTH || thread->nr_regions == KP_MAX_REGIONS) {
		kp_note("some regions are not counted: a thread can have %d, nested %d deep",
			KP_MAX_REGIONS, KP_MAX_REGION_DEPTH);
		return;
	}
	if (strlen(request->name) >= KP_REGION_NAME_SIZE)
		kp_note("region names are cut to %d bytes", KP_REGION_NAME_SIZE - 1);
	request->region = kp_region_child(thread->region, request->name);
	if (!request->region)
		return;
	thread->nr_regions++;
	if (is_literal(request->name))
		request->region->literal = request->name;
	request->region->sum[kp.plan.account_word] = KP_ALL_ACCOUNTS & ~thread->region_accounts;
}

static __attribute__((noinline)) struct kp_region *find_region(struct kp_thread *thread,
							       const char *name)
{
	struct request request = { thread, name, thread->region->first_child };

	while (request.region && !has_name(request.region, name))
		request.region = request.region->next_sibling;
	if (!request.region) {
		suspend_regions(thread);
		kp_exclusively(add_region, &request);
		resume_regions(thread);
	}
	return thread->region->latest_child = request.region;
}

static __attribute__((noinline)) void begin_any_region(const char *name)
{
	struct kp_thread *thread = enter_call();

	if (!thread)
		return;
	name = name ? name : "(null)";

	struct kp_region *region = thread->region->latest_child;

	if (KP_UNLIKELY(thread->nr_ignored_regions))
		region = NULL;
	else if (KP_UNLIKELY(!region || !has_name(region, name)))
		region = find_region(thread, name);
	if (region) {
		region->calls++;
		read_now(thread, region->entered);
		thread->region = region;
	} else {
		thread->nr_ignored_regions++;
	}
	leave_call(thread);
}

static void end_out_of_turn(void *context)
{
	const struct request *request = context;
	struct kp_thread *thread = request->thread;
	const struct kp_region *named = thread->region;

	while (named->parent && !has_name(named, request->name))
		named = named->parent;
	if (!named->parent && kp_nr_inherited_regions)
		kp_nr_inherited_regions--;
	else if (!named->parent)
		kp_note("region '%.*s' was ended but not begun; that call is ignored",
			KP_REGION_NAME_SIZE, request->name);
	if (!named->parent)
		return;
	for (; thread->region != named; thread->region = thread->region->parent)
		kp_note("region '%s' was never ended; it is counted up to the end of '%s'",
			thread->region->name, named->name);
	thread->region = named->parent;
}

static __attribute__((noinline)) void end_any_region(const char *name)
{
	struct kp_thread *thread = enter_call();

	if (!thread)
		return;
	name = name ? name : "(null)";

	struct kp_region *region = thread->region;

	if (KP_UNLIKELY(thread->nr_ignored_regions)) {
		thread->nr_ignored_regions--;
	} else if (KP_UNLIKELY(!region->parent || !has_name(region, name))) {
		suspend_regions(thread);
		kp_exclusively(end_out_of_turn, &(struct request){ thread, name, NULL });
		resume_regions(thread);
	} else {
		read_now(thread, thread->scratch);
		thread->region = region->parent;
		charge(thread, region);
	}
	leave_call(thread);
}

/* These two call nothing for a literal name and counters in user space: half the instructions. */
static void region_begin(const char *name)
{
	struct kp_thread *thread = kp_self;

	if (thread && thread->nr_direct && !thread->nr_ignored_regions && claim(thread)) {
		struct kp_region *region = thread->region->latest_child;

		if (region && region->literal == name &&
		    kp_direct_read(thread->pages, thread->nr_direct, region->entered)) {
			region->calls++;
			thread->region = region;
			leave_call(thread);
			return;
		}
		leave_call(thread);
	}
	begin_any_region(name);
}

static void region_end(const char *name)
{
	struct kp_thread *thread = kp_self;

	if (thread && thread->nr_direct && !thread->nr_ignored_regions && claim(thread)) {
		struct kp_region *region = thread->region;
		const uint32_t nr_members = thread->nr_direct;
		uint64_t *now = thread->scratch;

		if (region->literal == name && kp_direct_read(thread->pages, nr_members, now)) {
			thread->region = region->parent;
			kp_block_advance(KP_WORD_VALUES + nr_members, region->sum, now,
					 region->entered);
			leave_call(thread);
			return;
		}
		leave_call(thread);
	}
	end_any_region(name);
}

static void snapshot(void)
{
	struct kp_thread *thread = kp_self && kp_self->region ? enter_call() : NULL;

	if (thread)
		suspend_regions(thread);
	kp_snapshot_on_request();
	if (thread) {
		resume_regions(thread);
		leave_call(thread);
	}
}

static void set_paused(void *paused)
{
	kp_threads_pause(*(const bool *)paused);
}

static void pause_counting(void)
{
	kp_exclusively(set_paused, &(bool){ true });
}

static void resume_counting(void)
{
	kp_exclusively(set_paused, &(bool){ false });
}

static size_t read_counters(struct kpshim_counter *counters, size_t capacity, size_t counter_size)
{
	struct kp_thread *thread = counters ? enter_call() : NULL;
	const size_t length = KP_MIN(capacity, kp.plan.events.length);

	if (!thread)
		return 0;
	read_now(thread, thread->scratch);
	if (thread->record == kp_table.first && kp_table.main_carry)
		kp_groups_advance(&kp.plan, thread->scratch, kp_table.main_carry, kp_zero_reading);
	for (size_t i = 0; i < length; i++) {
		const struct kp_count count = kp_plan_count(&kp.plan, i, thread->scratch);
		const struct kpshim_counter counter = { kp.plan.events.items[i].name,
							count.value,
							count.raw,
							count.enabled_ns,
							count.running_ns,
							count.known };

		memcpy((char *)counters + i * counter_size, &counter,
		       KP_MIN(counter_size, sizeof(counter)));
	}
	leave_call(thread);
	return length;
}

KP_EXPORT const struct kpshim_functions kpshim_api = {
	sizeof(kpshim_api), region_begin,    region_end,    snapshot,
	pause_counting,	    resume_counting, read_counters,
};

/* For other languages, which cannot include the header. */
KP_EXPORT __typeof__(region_begin) kpshim_region_begin __attribute__((alias("region_begin")));
KP_EXPORT __typeof__(region_end) kpshim_region_end __attribute__((alias("region_end")));
KP_EXPORT __typeof__(snapshot) kpshim_snapshot __attribute__((alias("snapshot")));
KP_EXPORT __typeof__(pause_counting) kpshim_pause __attribute__((alias("pause_counting")));
KP_EXPORT __typeof__(resume_counting) kpshim_resume __attribute__((alias("resume_counting")));
