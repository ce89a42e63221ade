/* libc's ways to set a disposition. They call its sigaction directly, so each is restated. */
#include "preload/signals.h"

#include "preload/real.h"
#include "preload/shim.h"

/* The signals for which siginterrupt() has turned restarting off. */
static atomic_uint_fast64_t interrupting;

KP_EXPORT int sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
	return kp_sigaction(number, action, old);
}

static sighandler_t set_handler(int number, sighandler_t handler, uint32_t flags, bool masks_itself)
{
	struct sigaction action = { .sa_handler = handler, .sa_flags = (int)flags }, old;

	if (handler == SIG_ERR || (masks_itself && sigaddset(&action.sa_mask, number))) {
		errno = EINVAL;
		return SIG_ERR;
	}
	return kp_sigaction(number, &action, &old) ? SIG_ERR : old.sa_handler;
}

KP_EXPORT sighandler_t signal(int number, sighandler_t handler)
{
	const bool interrupts = number > 0 && number < NSIG && interrupting & kp_signal_bit(number);

	return set_handler(number, handler, interrupts ? 0 : SA_RESTART, true);
}

KP_EXPORT sighandler_t bsd_signal(int number, sighandler_t handler);
sighandler_t bsd_signal(int number, sighandler_t handler)
{
	return signal(number, handler);
}

KP_EXPORT sighandler_t ssignal(int number, sighandler_t handler)
{
	return signal(number, handler);
}

/* What signal() means in strict ISO C. */
KP_EXPORT sighandler_t __sysv_signal(int number, sighandler_t handler)
{
	return set_handler(number, handler, SA_RESETHAND | SA_NODEFER | SA_INTERRUPT, false);
}

KP_EXPORT sighandler_t sysv_signal(int number, sighandler_t handler)
{
	return __sysv_signal(number, handler);
}

KP_EXPORT sighandler_t sigset(int number, sighandler_t handler)
{
	struct sigaction action = { .sa_handler = handler }, old;
	sigset_t only, before;

	sigemptyset(&only);
	if (sigaddset(&only, number) ||
	    kp_sigaction(number, handler == SIG_HOLD ? NULL : &action, &old) ||
	    sigprocmask(handler == SIG_HOLD ? SIG_BLOCK : SIG_UNBLOCK, &only, &before))
		return SIG_ERR;
	return sigismember(&before, number) ? SIG_HOLD : old.sa_handler;
}

KP_EXPORT int siginterrupt(int number, int interrupts)
{
	struct sigaction action;

	if (kp_sigaction(number, NULL, &action))
		return -1;
	if (interrupts) {
		interrupting |= kp_signal_bit(number);
		action.sa_flags &= ~SA_RESTART;
	} else {
		interrupting &= ~kp_signal_bit(number);
		action.sa_flags |= SA_RESTART;
	}
	return kp_sigaction(number, &action, NULL);
}

KP_EXPORT int sigaltstack(const stack_t *stack, stack_t *old)
{
	const int ret = kp_real()->sigaltstack(stack, old);

	if (!ret && old && kp_signal_stack_is_ours(old))
		*old = (stack_t){ .ss_flags = SS_DISABLE };
	return ret;
}
