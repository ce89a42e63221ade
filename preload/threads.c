#include "preload/threads.h"

#include "preload/descriptors.h"
#include "preload/regions.h"
#include "preload/signals.h"

#include <limits.h>
#include <pthread.h>
#include <string.h>
#include <sys/prctl.h>

/* More CPU time than this outside the only known thread means that there are others. */
#define STRANGER_NS KP_MS

struct kp_table kp_table;
KP_THREAD_LOCAL struct kp_thread *kp_self;

static struct {
	struct kp_thread *free_threads;
	struct kp_record *free_records;
	uint64_t nr_ended_rows;
} pool;
static pthread_key_t ending_key;

static size_t reading_size(void)
{
	return kp.plan.nr_words * sizeof(uint64_t);
}

static struct kp_thread *allocate_thread(void)
{
	struct kp_thread *thread = pool.free_threads;

	if (thread) {
		pool.free_threads = thread->next_free;
		return thread;
	}
	thread = kp_arena_alloc(&kp.own, sizeof(*thread));
	if (!thread)
		return NULL;

	struct kp_counters *counters = &thread->meter.counters;

	*counters = (struct kp_counters){
		.plan = &kp.plan,
		.keeper = &kp_fds_keeper,
		.fds = kp_arena_alloc(&kp.own, kp.plan.nr_fds * sizeof(struct kp_fd)),
		.faults = kp_arena_alloc(&kp.own, kp.plan.nr_groups),
	};
	return counters->fds && counters->faults ? thread : NULL;
}

struct kp_thread *kp_thread_reserve(const char *routine)
{
	struct kp_record *record = pool.free_records;

	if (record)
		pool.free_records = record->next;
	else
		record = kp_arena_alloc(&kp.own, sizeof(*record) + reading_size());

	struct kp_thread *thread = record ? allocate_thread() : NULL;

	if (!thread)
		return NULL;
	*record = (struct kp_record){ .previous = kp_table.last,
				      .live = thread,
				      .routine = routine,
				      .end_ns = KP_NONE,
				      .created_at = KP_NONE };
	*(kp_table.last ? &kp_table.last->next : &kp_table.first) = record;
	kp_table.last = record;
	thread->record = record;
	thread->nr_destructor_rounds = 0;
	thread->nr_direct = 0;
	thread->meter =
		(struct kp_meter){ .counters = thread->meter.counters, .scheduler.number = -1 };
	kp_counters_init(&thread->meter.counters, KP_FAULT_UNREADABLE);
	return thread;
}

static void free_record(struct kp_record *record)
{
	*(record->previous ? &record->previous->next : &kp_table.first) = record->next;
	*(record->next ? &record->next->previous : &kp_table.last) = record->previous;
	record->next = pool.free_records;
	pool.free_records = record;
}

static void free_thread(struct kp_thread *thread)
{
	thread->next_free = pool.free_threads;
	pool.free_threads = thread;
}

void kp_thread_release(struct kp_thread *thread)
{
	free_record(thread->record);
	free_thread(thread);
}

static void give_row(struct kp_thread *thread, pid_t tid)
{
	thread->record->tid = thread->meter.tid = tid;
	kp_table.nr_threads++;
}

static void enter(struct kp_thread *thread)
{
	kp_self = thread;
	pthread_setspecific(ending_key, thread);
}

void kp_thread_open(struct kp_thread *thread, pid_t tid)
{
	give_row(thread, tid);
	thread->record->start_ns = kp_clock_ns(CLOCK_MONOTONIC) - kp.started_ns;
	thread->nr_openings++;
	kp_meter_open(&thread->meter);
}

void kp_thread_begin(struct kp_thread *thread, bool is_new)
{
	if (thread->meter.tid)
		kp_counters_verify(&thread->meter.counters);
	else
		kp_thread_open(thread, kp_sys(SYS_gettid));
	enter(thread);
	if (is_new)
		kp_signal_stack_give(&thread->signal_stack);
	else
		kp_meter_zero(&thread->meter);
	thread->meter.paused = kp_table.paused;
	if (!kp_table.paused)
		kp_counters_switch(&thread->meter.counters, true);
}

/* Until the split, the first thread's groups are the inherited ones, and so is their reading. */
static void read_main_and_whole(uint64_t *reading)
{
	const struct kp_meter *meter = &kp_table.main->meter;
	const bool is_caller = kp_table.main == kp_self;
	const uint64_t *whole = kp_table.whole_reading;
	uint64_t *accounts = reading + kp.plan.account_word;

	kp_meter_read(&kp_table.whole, false, kp_table.whole_reading);
	kp_meter_read_accounts(meter, is_caller, kp.plan.source_accounts | KP_QUICK_ACCOUNTS,
			       accounts);
	memcpy(reading, whole, kp.plan.account_word * sizeof(*reading));
	if (kp.whole_target.inherit && whole[kp.plan.account_word + KP_ACCOUNT_CPU_NS] >
					       accounts[KP_ACCOUNT_CPU_NS] + STRANGER_NS)
		kp_each_in(group, kp.plan.groups, kp.plan.nr_groups)
			reading[group->first_word + KP_WORD_FAULT] = KP_FAULT_SHARED;
}

static void measure(struct kp_thread *thread)
{
	struct kp_record *record = thread->record;
	const struct kp_task task = kp_task_of(record->tid, thread == kp_self);
	char name[KP_THREAD_NAME_SIZE + 1];

	if (thread == kp_table.main)
		read_main_and_whole(record->reading);
	else
		kp_meter_read(&thread->meter, task.is_caller, record->reading);
	kp_regions_measure(thread, record->reading);
	if (record == kp_table.first && kp_table.main_carry)
		kp_groups_advance(&kp.plan, record->reading, kp_table.main_carry, kp_zero_reading);
	if (task.is_caller)
		kp_sys_long(SYS_prctl, PR_GET_NAME, record->name);
	else if (kp_task_read(&task, "comm", name, sizeof(name)) >= 0)
		kp_format(record->name, sizeof(record->name), "%s", name);
}

void kp_threads_measure(void)
{
	/* The caller first, so that reading the others is not charged to its row. */
	if (kp_self)
		measure(kp_self);
	for (const struct kp_record *record = kp_table.first; record; record = record->next)
		if (record->live && record->tid && record->live != kp_self)
			measure(record->live);
	if (!kp_table.main)
		kp_meter_read(&kp_table.whole, false, kp_table.whole_reading);
}

static bool stays_inherited(const struct kp_group *group)
{
	return kp.whole_target.inherit && !group->takes_slots;
}

bool kp_whole_counts(size_t event)
{
	const struct kp_placement *place = &kp.plan.placements[event];

	return !kp_table.is_split || place->source != KP_SOURCE_PERF ||
	       stays_inherited(&kp.plan.groups[place->group]);
}

void kp_threads_split(void)
{
	struct kp_thread *main = kp_table.main;

	if (kp_table.is_split)
		return;
	kp_fds_grow_table();
	if (main) {
		kp_table.main_carry = kp_arena_alloc(&kp.own, reading_size());
		if (!kp_table.main_carry)
			return;
		read_main_and_whole(kp_table.main_carry);
	}
	kp_table.is_split = true;
	kp_table.main = NULL;
	/* Two copies of an event would compete for the same few slots. */
	for (size_t i = 0; i < kp.plan.nr_groups; i++)
		if (!stays_inherited(&kp.plan.groups[i]))
			kp_group_close(&kp_table.whole.counters, i, KP_FAULT_UNREADABLE);
	if (!main)
		return;
	kp_meter_open(&main->meter);
	if (!kp_table.paused)
		kp_counters_switch(&main->meter.counters, true);
}

void kp_threads_pause(bool paused)
{
	kp_table.paused = paused;
	if (!paused)
		kp_meter_pause(&kp_table.whole, false);
	for (const struct kp_record *record = kp_table.first; record; record = record->next)
		if (record->live && record->tid)
			kp_meter_pause(&record->live->meter, paused);
	if (paused)
		kp_meter_pause(&kp_table.whole, true);
}

static void end(void *context)
{
	struct kp_thread *thread = context;
	struct kp_record *record = thread->record;

	measure(thread);
	record->end_ns = kp_clock_ns(CLOCK_MONOTONIC) - kp.started_ns;
	kp_regions_end(thread);
	record->live = NULL;
	kp_self = NULL;
	if (thread == kp_table.main)
		kp_table.main = NULL;
	kp_meter_close(&thread->meter);
	kp_signal_stack_take_back();
	free_thread(thread);
	if (pool.nr_ended_rows < KP_MAX_ROWS || record == kp_table.first || !kp_fold(record))
		pool.nr_ended_rows++;
	else
		free_record(record);
}

/* Runs however the thread ends. It waits for the last round, to count the host's destructors. */
static void on_thread_end(void *context)
{
	struct kp_thread *thread = context;

	if (++thread->nr_destructor_rounds < PTHREAD_DESTRUCTOR_ITERATIONS)
		pthread_setspecific(ending_key, thread);
	else
		kp_exclusively(end, thread);
}

bool kp_threads_start(const struct kp_counters *inherited)
{
	memset(&pool, 0, sizeof(pool));
	kp_table = (struct kp_table){ .whole = { .counters = *inherited, .scheduler.number = -1 },
				      .whole_reading = kp_arena_alloc(&kp.own, reading_size()) };
	kp_self = NULL;
	if (!kp_table.whole_reading ||
	    (!kp.is_forked && pthread_key_create(&ending_key, on_thread_end)))
		return false;
	kp_table.main = kp_thread_reserve("main");
	if (!kp_table.main)
		return false;
	give_row(kp_table.main, kp_sys(SYS_gettid));
	enter(kp_table.main);
	kp_sys_long(SYS_prctl, PR_GET_NAME, kp_table.first->name);
	kp.started_realtime_ns = kp_clock_ns(CLOCK_REALTIME);
	kp.started_ns = kp_clock_ns(CLOCK_MONOTONIC);
	kp_meter_zero(&kp_table.main->meter);
	kp_meter_zero(&kp_table.whole);
	kp_counters_switch(inherited, true);
	return true;
}
