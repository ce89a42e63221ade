/*
 * Entering and leaving a known region takes no lock, and a signal handler may
 * do the same in the middle of it, or never return: a region is the current one before it opens
 * and after it closes, so the handler's regions are always other ones.
 *
 * The clock is read outside the counters, so that it adds nothing to a region's own counts.
 */
#include "preload/hooks/regions.h"

#include "preload/fds/keep.h"
#include "preload/table/threads.h"

#include <string.h>

/* Reads 0 in any forked child, even one that we never saw: the counters' pages are gone there. */
static uint32_t *fork_guard;

static inline void read_now(const struct kp_thread *thread, uint64_t *reading)
{
	const struct kp_plan *plan = &kp_config.plan;

	if (thread->region_accounts)
		kp_meter_read_accounts(&thread->meter, true, thread->region_accounts,
				       reading + plan->account_word);
	for (uint32_t i = 0; i < plan->nr_groups; i++) {
		const struct kp_group *group = &plan->groups[i];
		const kp_page *pages = thread->pages + group->first_fd;

		if (!*pages ||
		    !kp_direct_read(pages, group->nr_members, reading + group->first_word))
			kp_group_read(&thread->meter.counters, i, reading);
	}
}

static bool guard_against_forks(struct kp_thread *thread)
{
	if (!fork_guard && (fork_guard = kp_map(1, MAP_PRIVATE)))
		kp_sys_long(SYS_madvise, fork_guard, 1, MADV_WIPEONFORK);
	if (fork_guard)
		*fork_guard = 1;
	thread->is_same_process = fork_guard;
	return fork_guard;
}

static uint64_t spared_accounts(void)
{
	kp_each_in(group, kp_config.plan.groups, kp_config.plan.nr_groups)
		if (group->ends_in_switches)
			return KP_ACCOUNT_BIT(KP_ACCOUNT_SWITCHES);
	return 0;
}

/* One read of a whole group costs less than a lean one and the thread's account. */
static void complete_counters(const struct kp_locked *locked, struct kp_thread *thread)
{
	struct kp_counters *counters = &thread->meter.counters;

	if (!spared_accounts())
		return;
	kp_counters_switch(counters, false);
	kp_fds_borrow(locked, 1);
	kp_counters_complete(counters, &(struct kp_target){ .pid = thread->tid, .cpu = -1 });
	kp_fds_settle(locked);
	kp_counters_switch(counters, !thread->meter.paused);
}

static uint64_t accounts_for_regions(const struct kp_thread *thread)
{
	const struct kp_counters *counters = &thread->meter.counters;
	uint64_t reading[KP_MAX_WORDS];

	return (kp_config.plan.plain_accounts | (counters->is_lean ? spared_accounts() : 0) |
		(kp_counters_read(counters, reading) ? 0 : kp_config.plan.spare_accounts)) &
	       kp_quick_accounts();
}

static void prepare_thread(const struct kp_locked *locked, KP_UNUSED void *unused)
{
	const struct kp_plan *plan = &kp_config.plan;

	kp_threads_split(locked);

	struct kp_thread *thread = kp_self;

	if (!thread && (thread = kp_thread_reserve(locked, NULL))) {
		kp_thread_open(locked, thread, kp_sys(SYS_gettid), 0);
		kp_thread_begin(locked, thread, false);
	}
	if (!thread || thread->region || thread == kp_table(locked)->main ||
	    !guard_against_forks(thread))
		return;
	if (!thread->pages)
		thread->pages =
			kp_arena_alloc(kp_own_memory(locked), plan->nr_fds * sizeof(kp_page));
	if (!thread->pages || !(thread->record->regions = kp_region_child(locked, NULL, "")))
		return;
	complete_counters(locked, thread);
	thread->region = thread->record->regions;
	thread->region_accounts = accounts_for_regions(thread);
	kp_direct_map(&thread->meter.counters, !thread->meter.paused, thread->pages);
	if (plan->nr_groups == 1 && *thread->pages && !thread->region_accounts)
		thread->nr_direct = plan->nr_members;
}

/* NULL if the call must do nothing. */
static inline struct kp_thread *prepared_thread(void)
{
	struct kp_thread *thread = kp_self;

	if (KP_UNLIKELY(!thread || !thread->region)) {
		kp_with_table(prepare_thread, NULL);
		thread = kp_self;
		if (!thread || !thread->region)
			return NULL;
	}
	return atomic_load_explicit(&kp_life.active, memory_order_relaxed) &&
			       *thread->is_same_process
		       ? thread
		       : NULL;
}

static inline void make_current(struct kp_thread *thread, struct kp_region *region)
{
	atomic_signal_fence(memory_order_seq_cst);
	thread->region = region;
	atomic_signal_fence(memory_order_seq_cst);
}

static inline void set_closing(struct kp_region *region, bool is_closing)
{
	region->is_closing = is_closing;
	atomic_signal_fence(memory_order_seq_cst);
}

/* Closes an open region, once its next times are written. `now` may be its next sum. */
static inline void charge(const struct kp_thread *thread, struct kp_region *region,
			  const uint64_t *now)
{
	const uint64_t steps = kp_region_steps(region);
	const uint64_t *sum = kp_region_sum(region, steps);
	uint64_t *next = kp_region_sum(region, steps + 1);

	kp_groups_sum(&kp_config.plan, next, sum, now, region->entered);
	if (thread->region_accounts)
		kp_accounts_sum(&kp_config.plan, next, sum, now, region->entered);
	kp_region_close(region, steps);
}

/* The call goes on afterwards, so its time is only held. */
static void suspend(const struct kp_thread *thread, struct kp_region *region, const uint64_t *now,
		    uint64_t ticks)
{
	const uint64_t valid = kp_region_steps(region) >> 1 & 1;

	region->times[valid ^ 1] = region->times[valid];
	region->held = ticks - region->began;
	charge(thread, region, now);
}

static void outside_regions(struct kp_thread *thread, kp_job *job, void *context)
{
	const uint64_t mask = kp_set_signal_mask(UINT64_MAX);
	uint64_t now[kp_config.plan.nr_words];

	memset(now, 0, sizeof(now));
	read_now(thread, now);

	uint64_t ticks = kp_ticks();

	for (struct kp_region *open = thread->region; open->parent; open = open->parent) {
		open->is_suspended = kp_region_steps(open) & 1 && !open->is_closing;
		if (open->is_suspended)
			suspend(thread, open, now, ticks);
	}
	job(context);
	ticks = kp_ticks();
	read_now(thread, now);
	for (struct kp_region *open = thread->region; open->parent; open = open->parent) {
		if (!open->is_suspended)
			continue;
		memcpy(open->entered, now, sizeof(now));
		open->began = ticks - open->held;
		kp_region_open(open);
		atomic_thread_fence(memory_order_release);
		open->held = 0;
	}
	kp_set_signal_mask(mask);
}

static inline bool has_name(const struct kp_region *region, const char *name)
{
	return region->literal == name || !strcmp(region->name, name) ||
	       (region->name[KP_REGION_NAME_SIZE - 2] &&
		!strncmp(region->name, name, KP_REGION_NAME_SIZE - 1));
}

struct request {
	kp_locked_work *work;
	const char *name;
	struct kp_region *region;
};

static void serve(void *context)
{
	struct request *request = context;

	kp_with_table(request->work, request);
}

static void add_region(const struct kp_locked *locked, void *context)
{
	struct request *request = context;
	struct kp_thread *thread = kp_self;
	size_t depth = 0;

	for (const struct kp_region *open = thread->region; open->parent; open = open->parent)
		depth++;
	if (depth == KP_MAX_REGION_DEPTH || thread->nr_regions == KP_MAX_REGIONS) {
		kp_note(locked,
			"some regions are not counted: a thread can have %d, nested %d deep",
			KP_MAX_REGIONS, KP_MAX_REGION_DEPTH);
		return;
	}
	if (strlen(request->name) >= KP_REGION_NAME_SIZE)
		kp_note(locked, "region names are cut to %d bytes", KP_REGION_NAME_SIZE - 1);
	request->region = kp_region_child(locked, thread->region, request->name);
	if (!request->region)
		return;
	thread->nr_regions++;
	if (kp_is_constant(request->name))
		request->region->literal = request->name;
	kp_each_in(sum, request->region->sums, 2)
		(*sum)[kp_config.plan.account_word] |= KP_ALL_ACCOUNTS & ~thread->region_accounts;
}

static __attribute__((noinline)) struct kp_region *find_region(struct kp_thread *thread,
							       const char *name)
{
	struct request request = { add_region, name, thread->region->first_child };

	while (request.region && !has_name(request.region, name))
		request.region = request.region->next_sibling;
	if (!request.region)
		outside_regions(thread, serve, &request);
	return thread->region->latest_child = request.region;
}

/* The region is the current one. */
static __attribute__((noinline)) void open_region(struct kp_thread *thread,
						  struct kp_region *region)
{
	read_now(thread, region->entered);
	kp_region_open(region);
}

static inline void enter(struct kp_thread *thread, struct kp_region *region)
{
	make_current(thread, region);
	region->calls++;
	set_closing(region, false);
	region->began = kp_ticks();
}

static __attribute__((noinline)) void begin_any_region(const char *name)
{
	struct kp_thread *thread = prepared_thread();

	if (!thread)
		return;
	name = name ? name : "(null)";

	struct kp_region *region = thread->region->latest_child;

	if (KP_UNLIKELY(thread->nr_ignored_regions))
		region = NULL;
	else if (KP_UNLIKELY(!region || !has_name(region, name)))
		region = find_region(thread, name);
	if (region) {
		enter(thread, region);
		open_region(thread, region);
	} else {
		/* This keeps the quick way shut. */
		thread->region->latest_child = NULL;
		thread->nr_ignored_regions++;
	}
}

/* A jump out of a handler may have left the current region closed. */
static __attribute__((noinline)) void close_region(struct kp_thread *thread,
						   struct kp_region *region)
{
	set_closing(region, true);

	const uint64_t steps = kp_region_steps(region);
	uint64_t *next = kp_region_sum(region, steps + 1);

	if (steps & 1) {
		read_now(thread, next);
		kp_region_time(region, steps);
		charge(thread, region, next);
	}
	make_current(thread, region->parent);
}

static void end_out_of_turn(const struct kp_locked *locked, void *context)
{
	const struct request *request = context;
	struct kp_thread *thread = kp_self;
	const struct kp_region *named = thread->region;

	while (named->parent && !has_name(named, request->name))
		named = named->parent;
	if (!named->parent && kp_nr_inherited_regions)
		kp_nr_inherited_regions--;
	else if (!named->parent)
		kp_note(locked, "region '%.*s' was ended but not begun; that call is ignored",
			KP_REGION_NAME_SIZE, request->name);
	while (named->parent && thread->region != named->parent) {
		if (thread->region != named)
			kp_note(locked,
				"region '%s' was never ended; it is counted up to the end of '%s'",
				thread->region->name, named->name);
		close_region(thread, thread->region);
	}
}

static __attribute__((noinline)) void end_any_region(const char *name)
{
	struct kp_thread *thread = prepared_thread();

	if (!thread)
		return;
	name = name ? name : "(null)";
	if (KP_UNLIKELY(thread->nr_ignored_regions))
		thread->nr_ignored_regions--;
	else if (KP_UNLIKELY(!thread->region->parent || !has_name(thread->region, name)))
		outside_regions(thread, serve, &(struct request){ end_out_of_turn, name, NULL });
	else
		close_region(thread, thread->region);
}

static inline bool reads_directly(const struct kp_thread *thread)
{
	return thread && thread->nr_direct && *thread->is_same_process;
}

/* These two call nothing for a literal name and counters in user space: half the instructions. */
KP_EXPORT void kpshim_region_begin(const char *name)
{
	struct kp_thread *thread = kp_self;
	struct kp_region *region = reads_directly(thread) ? thread->region->latest_child : NULL;

	if (!region || region->literal != name) {
		begin_any_region(name);
		return;
	}
	enter(thread, region);
	if (kp_direct_read(thread->pages, thread->nr_direct, region->entered))
		kp_region_open(region);
	else
		open_region(thread, region);
}

KP_EXPORT void kpshim_region_end(const char *name)
{
	struct kp_thread *thread = kp_self;

	if (!reads_directly(thread) || thread->nr_ignored_regions ||
	    thread->region->literal != name) {
		end_any_region(name);
		return;
	}

	struct kp_region *region = thread->region;
	const uint32_t nr_members = thread->nr_direct;

	set_closing(region, true);

	const uint64_t steps = kp_region_steps(region);
	uint64_t *next = kp_region_sum(region, steps + 1);

	if (!(steps & 1) || !kp_direct_read(thread->pages, nr_members, next)) {
		close_region(thread, region);
		return;
	}
	kp_region_time(region, steps);
	kp_block_sum(KP_WORD_VALUES + nr_members, next, kp_region_sum(region, steps), next,
		     region->entered);
	kp_region_close(region, steps);
	make_current(thread, region->parent);
}

void kp_outside_regions(kp_job *job, void *context)
{
	struct kp_thread *thread = kp_self && kp_self->region ? prepared_thread() : NULL;

	if (thread)
		outside_regions(thread, job, context);
	else
		job(context);
}

bool kp_read_own_row(uint64_t *reading)
{
	const struct kp_thread *thread = prepared_thread();
	uint64_t *accounts = reading + kp_config.plan.account_word;

	if (!thread)
		return false;
	memset(reading, 0, kp_reading_size());
	accounts[0] = KP_ALL_ACCOUNTS;
	read_now(thread, reading);
	/* The group has counted switches only since it was completed. */
	if (spared_accounts() & accounts[0])
		kp_meter_read_accounts(&thread->meter, true,
				       thread->region_accounts | spared_accounts(), accounts);
	kp_thread_adjust(thread, reading);
	return true;
}
