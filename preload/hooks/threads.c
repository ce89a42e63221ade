/*
 * New threads. One that we cannot track still starts, uncounted.
 *
 * libc gets the host's own argument, which leak checkers follow, and an id of ours, by which the
 * new thread finds its launch. The host's id is only ever written, once, before either goes on.
 */
#include "preload/table/threads.h"

#include "preload/hooks/unwind.h"
#include "preload/table/symbols.h"

#define MAX_SPINS 50
/* C11's results, the same in every libc. */
#define THREAD_SUCCESS 0
#define THREAD_ERROR 2

/* The steps of a handover, above which stands its thread's serial number. */
enum {
	UNCLAIMED,
	CLAIMED,
	HANDED_OVER,
	NR_STEPS
};

KP_PER_PROCESS static struct kp_thread *launching;

struct creation {
	struct kp_code start;
	pthread_t *host_id;
	int32_t created_at;
	struct kp_thread *thread;
	uint64_t serial;
	pid_t pid;
};

static void reserve(const struct kp_locked *locked, void *context)
{
	struct creation *creation = context;

	kp_threads_split(locked);

	struct kp_thread *thread =
		kp_thread_reserve(locked, kp_symbol_of(locked, &creation->start));

	if (!thread)
		return;
	thread->record->created_at = creation->created_at;
	creation->thread = thread;
	creation->serial = thread->record->serial;
	creation->pid = kp_life.pid;
	thread->launch.next = launching;
	thread->launch.start = creation->start.address;
	thread->launch.id = 0;
	thread->launch.host_id = creation->host_id;
	thread->launch.handover = creation->serial * NR_STEPS + UNCLAIMED;
	launching = thread;
}

static bool prepare(struct creation *creation, pthread_t *id, const void *start, const void *caller)
{
	kp_publish_run();
	if (!kp_life.active)
		return false;
	*creation = (struct creation){
		.start = { start, kp_module_at(start) },
		.host_id = id,
		.created_at = kp_config.settings.with_stacks ? kp_unwind(caller) : (int32_t)KP_NONE,
	};
	kp_with_table(reserve, creation);
	return creation->thread;
}

static void unlist(const struct kp_thread *thread)
{
	struct kp_thread **link = &launching;

	while (*link != thread)
		link = &(*link)->launch.next;
	*link = thread->launch.next;
}

/* Not under the lock: a collector may have protected the page, and needs its signal. */
static void hand_over(struct kp_launch *launch, uint64_t serial)
{
	const uint64_t base = serial * NR_STEPS;

	if (atomic_compare_exchange_strong(&launch->handover, &(uint_fast64_t){ base + UNCLAIMED },
					   base + CLAIMED)) {
		*launch->host_id = launch->id;
		launch->handover = base + HANDED_OVER;
	}
	for (uint32_t turns = 0; launch->handover == base + CLAIMED; turns++)
		if (turns > 1000)
			kp_sleep_ns(20 * KP_US);
}

/* Until both have had the lock, the creator and the new thread stand still. */
static void open_thread(const struct kp_locked *locked, struct kp_thread *thread, pid_t tid)
{
	kp_thread_open(locked, thread, tid, kp_table(locked)->nr_live == 1 ? 2 : 0);
}

static bool needs_opening(const struct creation *creation)
{
	return creation->thread->launch.handover / NR_STEPS == creation->serial &&
	       creation->thread->launch.start;
}

/* Until the thread has begun, its id is sure to be valid. A CPU clock's number holds the tid. */
static void open_unless_begun(const struct kp_locked *locked, void *context)
{
	const struct creation *creation = context;
	clockid_t clock;

	if (needs_opening(creation) &&
	    !kp_libc()->pthread_getcpuclockid(creation->thread->launch.id, &clock))
		open_thread(locked, creation->thread, ~(clock >> 3));
}

static void release(const struct kp_locked *locked, void *thread)
{
	unlist(thread);
	kp_thread_release(locked, thread);
}

/*
 * Opening counters borrows the lowest free descriptor, which the creator may want next. So it must
 * be over before the creator goes on: whichever of the two threads gets the lock first does it.
 */
static void conclude(struct creation *creation, bool created)
{
	if (created)
		hand_over(&creation->thread->launch, creation->serial);
	/* A handler may have forked meanwhile. */
	if (creation->pid != kp_life.pid)
		return;
	if (!created)
		kp_with_table_anyway(release, creation->thread);
	else if (needs_opening(creation))
		kp_with_table_as_owner(open_unless_begun, creation);
}

struct arrival {
	struct kp_thread *thread;
	const void *start;
};

/* For a moment, a launch that has failed may have the same id. */
static struct kp_thread *find_launch(pthread_t id)
{
	struct kp_thread *found = NULL;

	for (struct kp_thread *thread = launching; thread; thread = thread->launch.next) {
		if (thread->launch.id == id && found)
			return NULL;
		if (thread->launch.id == id)
			found = thread;
	}
	return found;
}

static void arrive(const struct kp_locked *locked, void *context)
{
	struct arrival *arrival = context;
	struct kp_thread *thread = find_launch(kp_libc()->pthread_self());

	if (!thread)
		return;
	*arrival = (struct arrival){ thread, thread->launch.start };
	unlist(thread);
	if (kp_life.active && !thread->tid)
		open_thread(locked, thread, kp_sys(SYS_gettid));
	__atomic_store_n(&thread->launch.start, NULL, __ATOMIC_RELEASE);
	if (kp_life.active)
		kp_thread_begin(locked, thread, true);
}

/* Gives the host's start routine. Its counters are off while it spins, so that shows in no row. */
static __attribute__((noinline)) const void *announce(void)
{
	struct arrival arrival = { 0 };

	kp_table_linger();
	/* musl writes the id only once the thread runs. */
	for (uint32_t nr_tries = 0; !arrival.thread; nr_tries++) {
		if (nr_tries > MAX_SPINS)
			kp_sleep_ns(20 * KP_US);
		kp_with_table_anyway(arrive, &arrival);
	}
	hand_over(&arrival.thread->launch, arrival.thread->record->serial);
	return arrival.start;
}

static void *run_posix(void *argument)
{
	return ((void *(*)(void *))announce())(argument);
}

static int run_c11(void *argument)
{
	return ((int (*)(void *))announce())(argument);
}

KP_EXPORT int pthread_create(pthread_t *id, const pthread_attr_t *attr, void *(*start)(void *),
			     void *argument)
{
	struct creation creation;

	if (!kp_find_threads_library())
		return ENOSYS;
	if (!prepare(&creation, id, (void *)start, __builtin_return_address(0)))
		return kp_next()->pthread_create(id, attr, start, argument);

	const int ret =
		kp_next()->pthread_create(&creation.thread->launch.id, attr, run_posix, argument);

	conclude(&creation, !ret);
	return ret;
}

KP_HOOK(int, thrd_create, (pthread_t * id, int (*start)(void *), void *argument))
{
	struct creation creation;

	if (!kp_find_threads_library() || !kp_next()->thrd_create)
		return THREAD_ERROR;
	if (!prepare(&creation, id, (void *)start, __builtin_return_address(0)))
		return kp_next()->thrd_create(id, start, argument);

	const int ret = kp_next()->thrd_create(&creation.thread->launch.id, run_c11, argument);

	conclude(&creation, ret == THREAD_SUCCESS);
	return ret;
}
