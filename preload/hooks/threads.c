/* New threads. One that we cannot track still starts, uncounted. */
#include "preload/threads.h"

#include "preload/real.h"
#include "preload/stacks.h"
#include "preload/symbols.h"

#include <limits.h>
#include <linux/futex.h>

#define START_WAIT_NS (50 * KP_MS)

struct creation {
	void *start, *argument;
	struct kp_frames frames;
	struct kp_thread *thread;
	uint32_t nr_starts;
};

static void reserve(void *context)
{
	struct creation *creation = context;

	kp_threads_split();

	struct kp_thread *thread = kp_thread_reserve(kp_symbol_at(creation->start));

	if (!thread)
		return;
	thread->start = creation->start;
	thread->argument = creation->argument;
	if (creation->frames.length)
		thread->record->created_at = kp_stacks_store(&creation->frames);
	creation->thread = thread;
	creation->nr_starts = thread->nr_starts;
}

static bool prepare(struct creation *creation, void *start, void *argument, const void *caller)
{
	creation->start = start;
	creation->argument = argument;
	creation->thread = NULL;
	kp_publish_run();
	kp_stacks_capture(caller, &creation->frames);
	kp_exclusively(reserve, creation);
	return creation->thread;
}

static void release(void *thread)
{
	kp_thread_release(thread);
}

/* Opening its counters borrows the lowest free descriptors, which the creator may want next. */
static void conclude(const struct creation *creation, bool created)
{
	const struct timespec patience = kp_timespec(START_WAIT_NS);

	if (!created)
		kp_exclusively(release, creation->thread);
	while (created && kp.plan.nr_groups && creation->thread->nr_starts == creation->nr_starts &&
	       kp_sys(SYS_futex, &creation->thread->nr_starts, FUTEX_WAIT_PRIVATE,
		      creation->nr_starts, &patience) != -ETIMEDOUT)
		;
}

static void begin(void *thread)
{
	kp_thread_begin(thread, true);
}

static void announce(struct kp_thread *thread)
{
	kp_exclusively_in_new_thread(begin, thread);
	thread->nr_starts++;
	if (kp.plan.nr_groups)
		kp_sys_long(SYS_futex, &thread->nr_starts, FUTEX_WAKE_PRIVATE, INT_MAX);
}

static void *run_posix(void *context)
{
	struct kp_thread *thread = context;

	announce(thread);
	return ((void *(*)(void *))thread->start)(thread->argument);
}

static int run_c11(void *context)
{
	struct kp_thread *thread = context;

	announce(thread);
	return ((thrd_start_t)thread->start)(thread->argument);
}

KP_EXPORT int pthread_create(pthread_t *id, const pthread_attr_t *attr, void *(*start)(void *),
			     void *argument)
{
	struct creation creation;

	if (!prepare(&creation, (void *)start, argument, __builtin_return_address(0)))
		return kp_real()->pthread_create(id, attr, start, argument);

	const int ret = kp_real()->pthread_create(id, attr, run_posix, creation.thread);

	conclude(&creation, !ret);
	return ret;
}

KP_EXPORT int thrd_create(thrd_t *id, thrd_start_t start, void *argument)
{
	struct creation creation;

	if (!prepare(&creation, (void *)start, argument, __builtin_return_address(0)))
		return kp_real()->thrd_create(id, start, argument);

	const int ret = kp_real()->thrd_create(id, run_c11, creation.thread);

	conclude(&creation, ret == thrd_success);
	return ret;
}
