/* New threads. One that we cannot track still starts, uncounted. */
#include "preload/threads.h"

#include "preload/real.h"
#include "preload/stacks.h"
#include "preload/symbols.h"

struct creation {
	void *start, *argument;
	struct kp_frames frames;
	struct kp_thread *thread;
	uint32_t nr_openings;
	const pthread_t *id;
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
	creation->nr_openings = thread->nr_openings;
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

/* Until the thread has begun, its id is sure to be valid. A CPU clock's number holds the tid. */
static void open_unless_begun(void *context)
{
	const struct creation *creation = context;
	clockid_t clock;

	if (creation->thread->nr_openings == creation->nr_openings &&
	    !pthread_getcpuclockid(*creation->id, &clock))
		kp_thread_open(creation->thread, ~(clock >> 3));
}

/*
 * Opening counters borrows the lowest free descriptor, which the creator may want next. So it must
 * be over before the creator goes on: whichever of the two threads gets the lock first does it.
 */
static void conclude(struct creation *creation, const pthread_t *id, bool created)
{
	creation->id = id;
	if (created)
		kp_exclusively_as_owner(open_unless_begun, creation);
	else
		kp_exclusively(release, creation->thread);
}

static void begin(void *thread)
{
	kp_thread_begin(thread, true);
}

/* Its counters are still off, so spinning while the creator opens them shows in no row. */
static void announce(struct kp_thread *thread)
{
	kp_lock_linger();
	kp_exclusively_as_owner(begin, thread);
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

	conclude(&creation, id, !ret);
	return ret;
}

KP_EXPORT int thrd_create(thrd_t *id, thrd_start_t start, void *argument)
{
	struct creation creation;

	if (!prepare(&creation, (void *)start, argument, __builtin_return_address(0)))
		return kp_real()->thrd_create(id, start, argument);

	const int ret = kp_real()->thrd_create(id, run_c11, creation.thread);

	conclude(&creation, id, ret == thrd_success);
	return ret;
}
