/* A call that sends its own process a fatal signal does not return. */
#include "preload/hooks/death.h"
#include "preload/hooks/dispositions.h"
#include "preload/hooks/hooks.h"
#include "preload/process/fate.h"

static bool is_deadly(int number)
{
	return number > 0 && number < NSIG && kp_deadly_signals & kp_signal_bit(number);
}

long kp_after_kill(long result, pid_t pid, int number)
{
	if (!result && is_deadly(number) && (pid <= 0 || pid == kp_life.pid))
		kp_let_signals_strike();
	return result;
}

KP_EXPORT int kill(pid_t pid, int number)
{
	return (int)kp_after_kill(kp_next()->kill(pid, number), pid, number);
}

KP_EXPORT int killpg(pid_t group, int number)
{
	return (int)kp_after_kill(kp_next()->killpg(group, number), 0, number);
}

KP_EXPORT int sigqueue(pid_t pid, int number, const union sigval value)
{
	return (int)kp_after_kill(kp_next()->sigqueue(pid, number, value), pid, number);
}

KP_HOOK(int, tgkill, (pid_t pid, pid_t tid, int number))
{
	return (int)kp_after_kill(kp_next()->tgkill(pid, tid, number), pid, number);
}

KP_HOOK(int, pthread_sigqueue, (pthread_t thread, int number, const union sigval value))
{
	if (!kp_find_threads_library() || !kp_next()->pthread_sigqueue)
		return ENOSYS;
	return (int)kp_after_kill(kp_next()->pthread_sigqueue(thread, number, value), 0, number);
}

/* Its older version means something else, so exports.map gives this hook the newer one alone. */
KP_EXPORT int pthread_kill(pthread_t thread, int number)
{
	if (!kp_find_threads_library())
		return ENOSYS;
	return (int)kp_after_kill(kp_next()->pthread_kill(thread, number), 0, number);
}

/* In a handler on the host's alternate stack, a second signal's frame may not fit. */
static void spare_alternate_stack(int number, bool even_if_blocked)
{
	stack_t stack = { 0 };
	struct kp_action action = { 0 };

	if (!is_deadly(number) || kp_life.pid == 1 || !kp_is_owner() ||
	    kp_sys(SYS_sigaltstack, NULL, &stack) || !(stack.ss_flags & SS_ONSTACK) ||
	    (!even_if_blocked && kp_signal_mask() & kp_signal_bit(number)))
		return;
	kp_sys_long(SYS_rt_sigaction, number, NULL, &action, sizeof(action.mask));
	if (!kp_action_behind(number, action.handler.plain))
		return;
	kp_set_signal_mask(~kp_signal_bit(number));
	kp_prepare_death(number);
}

KP_EXPORT int raise(int number)
{
	spare_alternate_stack(number, false);
	return kp_next()->raise(number);
}

/* Through a pointer that may return, the call leaves no frame in the host's backtrace. */
KP_HOOK(void, abort, (void))
{
	spare_alternate_stack(SIGABRT, true);
	kp_next()->abort();
}
