#include "preload/table/threads.h"

#include "preload/fds/keep.h"
#include "preload/table/signal_stacks.h"

#include <limits.h>
#include <string.h>

/* More CPU time than this outside the only known thread means that there are others. */
#define STRANGER_NS KP_MS

KP_THREAD_LOCAL struct kp_thread *kp_self;
KP_THREAD_LOCAL uint32_t kp_nr_inherited_regions;

KP_PER_PROCESS static struct kp_table table;
KP_PER_PROCESS static struct {
	struct kp_thread *_Atomic newest;
	struct kp_thread *free; /* each may still have a record to use again */
	uint64_t next_serial;
} pool;
static pthread_key_t ending_key;
static bool has_ending_key;

static void on_thread_end(void *context);

struct kp_table *kp_table(KP_UNUSED const struct kp_locked *locked)
{
	return &table;
}

const struct kp_thread *kp_newest_thread(void)
{
	return pool.newest;
}

static struct kp_thread *make_thread(const struct kp_locked *locked)
{
	struct kp_arena *arena = kp_own_memory(locked);
	const struct kp_plan *plan = &kp_config.plan;
	struct kp_thread *thread = kp_arena_alloc(arena, sizeof(*thread));
	struct kp_fd *fds = kp_arena_alloc(arena, plan->nr_fds * sizeof(*fds) + plan->nr_groups);

	if (!thread || !fds)
		return NULL;
	thread->meter.counters = (struct kp_counters){ .plan = plan,
						       .keeper = kp_fds_keeper(locked),
						       .fds = fds,
						       .faults = (uint8_t *)(fds + plan->nr_fds) };
	thread->older = pool.newest;
	pool.newest = thread;
	return thread;
}

static void enter(struct kp_thread *thread)
{
	const struct kp_libc *libc = kp_libc();

	kp_self = thread;
	if (!has_ending_key && libc->pthread_key_create)
		has_ending_key = !libc->pthread_key_create(&ending_key, on_thread_end);
	if (has_ending_key)
		libc->pthread_setspecific(ending_key, thread);
}

static void begin_life(struct kp_thread *thread, int64_t now_ns)
{
	thread->meter.skipped[KP_ACCOUNT_LIFE_NS] = (uint64_t)now_ns;
	thread->record->start_ns = now_ns - table.started_ns;
}

uint32_t kp_thread_first_group(uint64_t serial)
{
	/* `kpshim run` names itself as the root, and its child is the first to be counted. */
	const bool is_first = kp_config.settings.is_root ||
			      (kp_config.settings.marks_losses && !kp_life.is_forked &&
			       (uint64_t)kp_config.process.ppid == kp_config.settings.run.root_pid);
	const uint64_t first_turn = is_first ? 0 : (uint64_t)kp_life.pid;

	return kp_first_group(&kp_config.plan, first_turn + serial);
}

struct kp_thread *kp_thread_reserve(const struct kp_locked *locked, const char *routine)
{
	struct kp_thread *thread = pool.free ? pool.free : (pool.free = make_thread(locked));

	if (thread && !thread->record)
		thread->record = kp_arena_alloc(kp_own_memory(locked),
						sizeof(struct kp_record) + kp_reading_size());
	if (!thread || !thread->record)
		return NULL;
	/* The threads' library may have come since the start. */
	if (kp_self && !has_ending_key)
		enter(kp_self);
	pool.free = thread->next;
	*thread->record = (struct kp_record){ .routine = routine,
					      .serial = pool.next_serial++,
					      .end_ns = KP_NONE,
					      .created_at = KP_NONE };
	thread->nr_destructor_rounds = 0;
	thread->reported = NULL;
	thread->meter = (struct kp_meter){ .counters = thread->meter.counters };
	thread->meter.counters.is_lean = true;
	thread->meter.counters.first_group = kp_thread_first_group(thread->record->serial);
	/* The kernel's accounts run from the clone, so its life must begin before that. */
	begin_life(thread, kp_clock_ns(CLOCK_MONOTONIC));
	kp_counters_init(&thread->meter.counters, KP_FAULT_UNREADABLE);
	return thread;
}

void kp_thread_release(KP_UNUSED const struct kp_locked *locked, struct kp_thread *thread)
{
	thread->next = pool.free;
	pool.free = thread;
}

static void give_row(struct kp_thread *thread, pid_t tid)
{
	thread->tid = thread->record->tid = thread->meter.tid = tid;
	thread->previous = NULL;
	thread->next = table.live;
	if (table.live)
		table.live->previous = thread;
	table.live = thread;
	table.nr_live++;
	table.nr_rows++;
}

static void open_meter(const struct kp_locked *locked, struct kp_thread *thread, int64_t nr_tasks)
{
	if (!kp_config.plan.nr_groups)
		return;
	kp_fds_borrow(locked, nr_tasks);
	kp_meter_open(&thread->meter);
	if (thread == table.main)
		kp_fds_grow_table(locked);
	kp_fds_settle(locked);
}

void kp_thread_open(const struct kp_locked *locked, struct kp_thread *thread, pid_t tid,
		    int64_t nr_tasks)
{
	give_row(thread, tid);
	open_meter(locked, thread, nr_tasks);
}

void kp_thread_begin(KP_UNUSED const struct kp_locked *locked, struct kp_thread *thread,
		     bool is_new)
{
	enter(thread);
	if (is_new)
		kp_signal_stack_give(&thread->signal_stack);
	kp_meter_start(&thread->meter, is_new, table.paused);
	if (!is_new)
		begin_life(thread, kp_clock_ns(CLOCK_MONOTONIC));
}

/* Until the split, the first thread's groups are the inherited ones, and so is their reading. */
static void read_main_and_whole(bool is_caller, uint64_t *reading)
{
	const struct kp_plan *plan = &kp_config.plan;
	const uint64_t *whole = table.whole_reading;
	uint64_t *accounts = reading + plan->account_word;

	kp_meter_read(&table.whole, false, table.whole_reading);
	kp_meter_read_accounts(&table.main->meter, is_caller,
			       plan->source_accounts | kp_quick_accounts(), accounts);
	memcpy(reading, whole, plan->account_word * sizeof(*reading));
	if (kp_config.whole_target.inherit &&
	    whole[plan->account_word + KP_ACCOUNT_CPU_NS] >
		    accounts[KP_ACCOUNT_CPU_NS] + kp_aside_cpu_ns() + STRANGER_NS)
		kp_each_in(group, plan->groups, plan->nr_groups)
			reading[group->first_word + KP_WORD_FAULT] = KP_FAULT_SHARED;
}

void kp_thread_measure(KP_UNUSED const struct kp_locked *locked, struct kp_thread *thread,
		       bool is_caller)
{
	struct kp_record *record = thread->record;
	const struct kp_task task = { .tid = record->tid, .read_text = kp_read_text_unseen };
	char name[KP_THREAD_NAME_SIZE + 1] = "";

	thread->meter.name = name;
	if (thread == table.main)
		read_main_and_whole(is_caller, record->reading);
	else
		kp_meter_read(&thread->meter, is_caller, record->reading);
	thread->meter.name = NULL;
	if (is_caller)
		kp_sys_long(SYS_prctl, PR_GET_NAME, record->name);
	else if (*name || kp_task_read(&task, "comm", name, sizeof(name)) >= 0)
		kp_format(record->name, sizeof(record->name), "%s", name);
}

void kp_thread_adjust(const struct kp_thread *thread, uint64_t *reading)
{
	if (!thread->record->serial && table.main_carry)
		kp_groups_sum(&kp_config.plan, reading, reading, table.main_carry, kp_zero_reading);
}

void kp_threads_split(const struct kp_locked *locked)
{
	const struct kp_plan *plan = &kp_config.plan;
	struct kp_thread *main = table.main;

	if (table.is_split)
		return;
	if (main) {
		table.main_carry = kp_arena_alloc(kp_own_memory(locked), kp_reading_size());
		if (!table.main_carry)
			return;
		read_main_and_whole(main == kp_self, table.main_carry);
	}
	table.is_split = true;
	kp_counters_make_lean(&table.whole.counters);
	for (size_t i = 0; i < plan->nr_groups; i++)
		if (!kp_stays_inherited(&plan->groups[i]))
			kp_group_close(&table.whole.counters, i, KP_FAULT_UNREADABLE);
	if (main)
		open_meter(locked, main, 1);
	if (main && !table.paused)
		kp_counters_switch(&main->meter.counters, true);
	table.main = NULL;
}

void kp_threads_pause(const struct kp_locked *locked, bool paused)
{
	kp_fds_span(locked);
	table.paused = paused;
	if (!paused)
		kp_meter_pause(&table.whole, false, false);
	for (struct kp_thread *thread = table.live; thread; thread = thread->next)
		kp_meter_pause(&thread->meter, thread == kp_self, paused);
	if (paused)
		kp_meter_pause(&table.whole, false, true);
}

static void end_regions(const struct kp_locked *locked, struct kp_thread *thread)
{
	kp_regions_note_open(locked, thread->region);
	kp_regions_settle(locked, thread->record->regions, thread->record->reading);
	kp_direct_unmap(&kp_config.plan, thread->pages);
	thread->region = NULL;
	thread->nr_regions = thread->nr_ignored_regions = thread->nr_direct = 0;
}

static void end(const struct kp_locked *locked, void *context)
{
	struct kp_thread *thread = context;
	struct kp_record *record = thread->record;

	if (kp_config.plan.nr_groups)
		kp_fds_span(locked);
	kp_thread_measure(locked, thread, true);
	record->end_ns = kp_clock_ns(CLOCK_MONOTONIC) - table.started_ns;
	kp_meter_end_life(&thread->meter, table.started_ns + record->end_ns, record->reading);
	if (thread->region)
		end_regions(locked, thread);
	kp_thread_adjust(thread, record->reading);
	if (thread->reported)
		kp_reading_sum(&kp_config.plan, record->reading, kp_zero_reading, record->reading,
			       thread->reported);
	kp_self = NULL;
	if (thread == table.main)
		table.main = NULL;
	kp_meter_close(&thread->meter);
	kp_signal_stack_take_back();
	*(thread->previous ? &thread->previous->next : &table.live) = thread->next;
	if (thread->next)
		thread->next->previous = thread->previous;
	table.nr_live--;
	thread->tid = 0;
	if (kp_log_add(locked, record))
		thread->record = NULL;
	kp_thread_release(locked, thread);
}

/* Runs however the thread ends. It waits for the last round, to count the host's destructors. */
static void on_thread_end(void *context)
{
	struct kp_thread *thread = context;

	if (++thread->nr_destructor_rounds < PTHREAD_DESTRUCTOR_ITERATIONS)
		kp_libc()->pthread_setspecific(ending_key, thread);
	else
		kp_with_table(end, thread);
}

struct kp_legacy kp_threads_legacy(void)
{
	if (kp_self)
		kp_nr_inherited_regions += kp_self->nr_ignored_regions;
	for (const struct kp_region *open = kp_self ? kp_self->region : NULL; open && open->parent;
	     open = open->parent)
		kp_nr_inherited_regions++;
	table.whole.counters.is_lean = true;
	return (struct kp_legacy){ table.whole.counters, table.paused };
}

bool kp_threads_start(const struct kp_locked *locked, const struct kp_counters *inherited)
{
	table.whole.counters = *inherited;
	table.whole_reading = kp_arena_alloc(kp_own_memory(locked), kp_reading_size());
	kp_self = NULL;
	if (!table.whole_reading)
		return false;
	table.main = kp_thread_reserve(locked, "main");
	if (!table.main)
		return false;
	give_row(table.main, kp_sys(SYS_gettid));
	enter(table.main);
	kp_sys_long(SYS_prctl, PR_GET_NAME, table.main->record->name);
	table.started_realtime_ns = kp_clock_ns(CLOCK_REALTIME);
	table.started_ns = kp_clock_ns(CLOCK_MONOTONIC);
	kp_meter_start(&table.main->meter, false, false);
	begin_life(table.main, table.started_ns);
	kp_meter_start(&table.whole, false, false);
	kp_life.start_cpu_ns = (int64_t)table.whole.skipped[KP_ACCOUNT_CPU_NS];
	return true;
}
