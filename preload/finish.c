/* When a report is written: snapshots, and one final report on whichever way out comes first. */
#include "preload/output.h"
#include "preload/signals.h"
#include "preload/threads.h"

/* A child that has used less than this only forked to exec. */
#define MERE_FORK_NS (2 * KP_MS)
/* How long a thread lets another, which has reported, end the process as the report says. */
#define GIVE_WAY_NS (200 * KP_MS)
#define MERGE_WINDOW_NS (100 * KP_MS)

static pid_t finisher; /* the thread that wrote the final report */
static int64_t nr_snapshots;
static int64_t merge_until_ns;

void kp_finish_init(void)
{
	finisher = 0;
	nr_snapshots = 0;
	merge_until_ns = 0;
}

static void snapshot(const char *trigger)
{
	if (finisher)
		return;
	kp_gather(&(struct kp_occasion){ trigger, false, ++nr_snapshots, KP_NONE, KP_NONE });
}

/* Signals that come during a snapshot merge with it, or a stream of them would starve the host. */
static void snapshot_on_signal(void *context)
{
	const int64_t nr_at_arrival = *(const int64_t *)context;
	const bool was_pending = merge_until_ns && kp_clock_ns(CLOCK_MONOTONIC) < merge_until_ns;

	merge_until_ns = 0;
	if (was_pending || nr_at_arrival < kp_output_nr_published)
		return;
	snapshot("signal");
	if (kp_output_saw_signal())
		merge_until_ns = kp_clock_ns(CLOCK_MONOTONIC) + MERGE_WINDOW_NS;
}

void kp_snapshot_on_signal(void)
{
	kp_exclusively(snapshot_on_signal, &(int64_t){ kp_output_nr_published });
}

static void snapshot_on_request(KP_UNUSED void *unused)
{
	snapshot("api");
}

void kp_snapshot_on_request(void)
{
	kp_exclusively(snapshot_on_request, NULL);
}

struct ending {
	struct kp_occasion occasion;
	bool won;
	bool lost;
};

static bool only_forked_to_exec(const struct kp_occasion *occasion)
{
	return kp.is_forked && kp_equal(occasion->trigger, "exec") && !kp_output_is_reserved() &&
	       kp_clock_ns(CLOCK_PROCESS_CPUTIME_ID) -
			       (int64_t)kp_table.whole.skipped[KP_ACCOUNT_CPU_NS] <
		       MERE_FORK_NS;
}

static void finish(void *context)
{
	struct ending *ending = context;
	const pid_t tid = kp_sys(SYS_gettid);

	ending->lost = finisher && finisher != tid;
	if (finisher || only_forked_to_exec(&ending->occasion))
		return;
	finisher = tid;
	ending->won = true;
	kp_gather(&ending->occasion);
	if (kp_equal(ending->occasion.trigger, "sandbox")) {
		kp_output_close();
		kp_signals_arm(false);
		kp.active = false;
	}
}

static bool end_with(const char *trigger, int64_t exit_code, int64_t signal)
{
	struct ending ending = { .occasion = { trigger, true, KP_NONE, exit_code, signal } };

	kp_exclusively_or_never(finish, &ending);
	if (!ending.lost)
		return ending.won;
	kp_sleep_ns(GIVE_WAY_NS);
	/* The other's exec may have failed. */
	kp_exclusively_or_never(finish, &ending);
	return ending.won;
}

void kp_finish_exit(int status)
{
	end_with("exit", status & 0xff, KP_NONE);
}

void kp_finish_signal(int number)
{
	end_with("fatal-signal", KP_NONE, number);
}

bool kp_finish_ahead(const char *trigger)
{
	return end_with(trigger, kp_equal(trigger, "exit") ? 0 : KP_NONE, KP_NONE);
}

bool kp_has_finished(void)
{
	return finisher;
}

static void write_placeholder(void)
{
	kp_gather(&(struct kp_occasion){ "sandbox", false, KP_NONE, KP_NONE, KP_NONE });
}

static void carry_on(KP_UNUSED void *unused)
{
	finisher = 0;
	kp_signals_arm(true);
	if (kp_output_is_reserved())
		write_placeholder();
	else
		kp_output_retract();
}

void kp_carry_on(void)
{
	const int saved_errno = errno;

	if (kp_sys(SYS_getpid) == kp.pid)
		kp.active = true;
	kp_exclusively(carry_on, NULL);
	errno = saved_errno;
}

static void reserve(void *user)
{
	if (!finisher && kp_output_needs_reservation(*(const uid_t *)user))
		write_placeholder();
}

void kp_reserve_report(uid_t user)
{
	kp_exclusively(reserve, &user);
}
