#include "preload/hooks/death.h"

#include "core/base/file.h"
#include "preload/fds/aside.h"
#include "preload/process/fate.h"
#include "preload/report/finish.h"
#include "preload/table/threads.h"

/* A thread that has run for this long has taken the signals that it had. */
#define PROGRESS_NS (100 * KP_US)
#define PATIENCE_NS (50 * KP_MS)
#define STAT_STATE 3

static void stop(KP_UNUSED int number)
{
	kp_fate_yield();
}

static void stop_others(void)
{
	struct kp_action action = { .handler.plain = stop,
				    .flags = SA_RESTART,
				    .mask = UINT64_MAX };

	kp_action_add_restorer(&action);
	kp_sys_long(SYS_rt_sigaction, KP_LIBC_SIGNAL, &action, NULL, sizeof(action.mask));
	for (const struct kp_thread *thread = kp_newest_thread(); thread; thread = thread->older)
		if (thread != kp_self && thread->tid)
			kp_sys_long(SYS_tgkill, kp_life.pid, thread->tid, KP_LIBC_SIGNAL);
}

void kp_prepare_death(int number)
{
	/* The first process of a namespace may well survive. */
	if (kp_life.pid != 1 && kp_is_owner()) {
		if (!kp_fate_seal(number))
			kp_fate_yield();
		stop_others();
	}
	kp_finish_signal(number);
	kp_set_bare_action(number, SIG_DFL);
}

bool kp_has_company(void)
{
	const struct kp_thread *thread = kp_newest_thread();

	while (thread && (thread == kp_self || !thread->tid))
		thread = thread->older;
	return thread;
}

static bool is_awake(pid_t tid)
{
	char text[64];
	const char *state =
		kp_task_read(&(struct kp_task){ .tid = tid }, "stat", text, sizeof(text)) > 0
			? kp_find_position(text, STAT_STATE)
			: NULL;

	return state && *state == 'R';
}

static void await_awake_threads(KP_UNUSED void *unused)
{
	const int64_t deadline_ns = kp_clock_ns(CLOCK_MONOTONIC) + PATIENCE_NS;

	for (const struct kp_thread *thread = kp_newest_thread(); thread; thread = thread->older) {
		const pid_t tid = thread->tid;

		if (thread == kp_self || !tid || !is_awake(tid))
			continue;
		for (const int64_t enough_ns = kp_thread_cpu_ns(tid) + PROGRESS_NS;
		     is_awake(tid) && kp_thread_cpu_ns(tid) < enough_ns; kp_sleep_ns(20 * KP_US))
			if (kp_fate_is_sealed() || kp_clock_ns(CLOCK_MONOTONIC) > deadline_ns)
				return;
	}
}

void kp_let_signals_strike(void)
{
	if (!kp_config.settings.catches_fatal || !kp_has_company() || !kp_is_owner())
		return;

	const uint64_t mask = kp_set_signal_mask(UINT64_MAX);

	kp_aside(await_awake_threads, NULL, KP_NO_SPAN);
	/* This also makes the caller take a signal that waits for any thread. */
	kp_set_signal_mask(mask);
	kp_fate_yield();
}
