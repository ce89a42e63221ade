#include "preload/fds/aside.h"

#include "core/base/file.h"
#include "preload/fds/gate.h"

#include <sys/stat.h>

#define RANGE_UNSHARE 2
/* Without close_range, copies past this number live as long as the job. */
#define MAX_SINGLE_CLOSES 1024
#define MAX_LINGER_NS (100 * KP_MS)

KP_PER_PROCESS static struct {
	atomic_uint_fast64_t cpu_ns;
	atomic_bool expects_threads;
} asides;
/* The thread aside has its caller's thread pointer. */
static KP_THREAD_LOCAL enum {
	IN_SIGHT,
	IN_PLACE,
	ASIDE
} whereabouts;

struct errand {
	kp_job *job;
	void *context;
	struct kp_span kept;
	bool shares_table;
	bool is_done;
};

/* While a copy of a host's descriptor lives, its pipe sees no end and its port stays taken. */
static bool leave_table(const struct errand *errand)
{
	const struct kp_span kept = errand->kept;

	if (errand->shares_table)
		return !kp_sys(SYS_close_range, kept.last + 1, UINT32_MAX, RANGE_UNSHARE) &&
		       (kept.first < 1 || !kp_sys(SYS_close_range, 0, kept.first - 1, 0));
	for (int number = 0; number < MAX_SINGLE_CLOSES; number++)
		if (number < kept.first || number > kept.last)
			kp_close(number);
	return true;
}

static void run_errand(void *context)
{
	struct errand *errand = context;

	kp_name_helper();
	if (!leave_table(errand))
		return;
	errand->job(errand->context);
	errand->is_done = true;
	asides.cpu_ns += (uint64_t)KP_MAX(kp_clock_ns(CLOCK_THREAD_CPUTIME_ID), 0);
}

/* Its caller wakes before it is gone, and unshare() refuses a host that seems to have threads. */
static void await_end(int tid)
{
	const int64_t deadline_ns = kp_clock_ns(CLOCK_MONOTONIC) + MAX_LINGER_NS;

	for (int turns = 0; !kp_sys(SYS_tgkill, kp_life.pid, tid, 0); turns++) {
		if (turns < 200)
			continue;
		if (kp_clock_ns(CLOCK_MONOTONIC) > deadline_ns)
			break;
		kp_sleep_ns(20 * KP_US);
	}
}

static bool try_errand(struct errand *errand, bool shares_table)
{
	errand->shares_table = shares_table;

	const int tid = kp_call_in_clone(errand, run_errand,
					 KP_CLONE_ASIDE | (shares_table ? CLONE_FILES : 0));

	if (tid > 0 && kp_count_tasks() <= 2)
		await_end(tid);
	return errand->is_done;
}

static void run_in_place(kp_job *job, void *context)
{
	whereabouts = IN_PLACE;
	kp_gate_shut();
	job(context);
	kp_gate_open();
	whereabouts = IN_SIGHT;
}

void kp_aside(kp_job *job, void *context, struct kp_span kept)
{
	const bool was_in_place = whereabouts == IN_PLACE;
	struct errand errand = { .job = job, .context = context, .kept = kept };

	if (whereabouts == ASIDE) {
		job(context);
		return;
	}
	whereabouts = ASIDE;

	const bool is_done =
		(kp_config.leeway >= KP_MAY_USE_NEW_CALLS && try_errand(&errand, true)) ||
		(kp_config.leeway >= KP_MAY_CLONE && try_errand(&errand, false));

	whereabouts = was_in_place ? IN_PLACE : IN_SIGHT;
	if (!is_done && was_in_place)
		job(context);
	else if (!is_done)
		run_in_place(job, context);
}

/* A job holds a directory and a file in it at most. */
static bool has_free_numbers(void)
{
	KP_AUTO_CLOSE const int first = kp_open_at(AT_FDCWD, "/", O_PATH);
	KP_AUTO_CLOSE const int second = kp_sys(SYS_fcntl, first, F_DUPFD_CLOEXEC, 0);

	return second >= 0;
}

void kp_out_of_sight(kp_job *job, void *context, struct kp_span kept)
{
	if (whereabouts != IN_SIGHT)
		job(context);
	else if (!kp_may_have_threads() && has_free_numbers())
		run_in_place(job, context);
	else
		kp_aside(job, context, kept);
}

bool kp_is_aside(void)
{
	return whereabouts == ASIDE;
}

bool kp_host_may_have_locked(int number)
{
	struct flock lock = { .l_type = F_WRLCK };

	/* Another's read lock may hide the host's. */
	return !kp_sys(SYS_fcntl, number, F_OFD_GETLK, &lock) &&
	       (lock.l_type == F_RDLCK || (lock.l_type == F_WRLCK && lock.l_pid == kp_life.pid));
}

void kp_close_sparing_locks(int number)
{
	/* In the host's table, a descriptor that stays open is the lesser harm. */
	if (kp_is_aside() || !kp_host_may_have_locked(number))
		kp_close(number);
}

struct reading {
	const char *path;
	char *text;
	size_t size;
	int length;
};

static void read_text(void *context)
{
	struct reading *reading = context;

	reading->length = kp_read_text_at(AT_FDCWD, reading->path, reading->text, reading->size);
}

int kp_read_text_unseen(const char *path, char *text, size_t size)
{
	struct reading reading = { path, text, size, -EIO };

	kp_out_of_sight(read_text, &reading, KP_NO_SPAN);
	return reading.length;
}

uint64_t kp_aside_cpu_ns(void)
{
	return asides.cpu_ns;
}

int64_t kp_count_tasks(void)
{
	struct stat status = { 0 };

	kp_sys_long(SYS_newfstatat, AT_FDCWD, "/proc/self/task", &status, 0);
	return (int64_t)status.st_nlink - 2;
}

void kp_expect_threads(void)
{
	asides.expects_threads = true;
}

bool kp_may_have_threads(void)
{
	return asides.expects_threads || (!kp_libc_has_one_thread() && kp_count_tasks() != 1);
}
