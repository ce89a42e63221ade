/* libc's ways to set a disposition. Each goes through as it is, and our handler goes in front. */
#include "preload/hooks/dispositions.h"
#include "preload/table/signal_stacks.h"

#include <string.h>

static void show_host(int number, struct sigaction *action)
{
	const struct kp_action *host = kp_action_behind(number, action->sa_handler);

	if (!host)
		return;
	action->sa_handler = host->handler.plain;
	action->sa_flags = (int)host->flags;
	action->sa_restorer = host->restorer;
	memcpy(&action->sa_mask, &host->mask, sizeof(host->mask));
}

KP_EXPORT int sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
	/* A bad pointer must fault with the host's own signal mask. */
	const struct sigaction wanted = action ? *action : (struct sigaction){ 0 };
	const struct kp_change change = action ? kp_change_begin() : (struct kp_change){ 0 };
	struct sigaction found = { 0 };
	const int ret = kp_next()->sigaction(number, action ? &wanted : NULL, old ? &found : NULL);

	if (!ret)
		show_host(number, &found);
	kp_change_end(&change, number);
	if (!ret && old)
		*old = found;
	return ret;
}

static sighandler_t set_handler(kp_signal_setter *set, int number, sighandler_t handler)
{
	const struct kp_change change = kp_change_begin();
	sighandler_t old = set(number, handler);
	const struct kp_action *host = kp_action_behind(number, old);

	if (host)
		old = host->handler.plain;
	kp_change_end(&change, number);
	return old;
}

#define SETTER_HOOK(name)                                              \
	KP_EXPORT sighandler_t name(int number, sighandler_t handler); \
	sighandler_t name(int number, sighandler_t handler)            \
	{                                                              \
		return set_handler(kp_next()->name, number, handler);  \
	}

SETTER_HOOK(signal)
SETTER_HOOK(bsd_signal)
SETTER_HOOK(ssignal)
SETTER_HOOK(sysv_signal)
SETTER_HOOK(__sysv_signal)

/* It changes the mask too, which a change holds, so it is restated. */
KP_EXPORT sighandler_t sigset(int number, sighandler_t handler)
{
	const struct sigaction action = { .sa_handler = handler };
	struct sigaction old;

	if (sigaction(number, handler == SIG_HOLD ? NULL : &action, &old))
		return SIG_ERR;

	const uint64_t before = kp_signal_mask(), bit = kp_signal_bit(number);

	kp_set_signal_mask(handler == SIG_HOLD ? before | bit : before & ~bit);
	return before & bit ? SIG_HOLD : old.sa_handler;
}

KP_EXPORT int siginterrupt(int number, int interrupts)
{
	const struct kp_change change = kp_change_begin();
	const int ret = kp_next()->siginterrupt(number, interrupts);

	if (!ret)
		kp_change_restart_flag(number);
	kp_change_end(&change, number);
	return ret;
}

KP_EXPORT int sigaltstack(const stack_t *stack, stack_t *old)
{
	stack_t present = { 0 };

	if (old && kp_has_signal_stack())
		kp_sys_long(SYS_sigaltstack, NULL, &present);

	const int ret = kp_next()->sigaltstack(stack, old);

	if (!ret && old && kp_signal_stack_is_ours(&present))
		*old = (stack_t){ .ss_flags = SS_DISABLE };
	return ret;
}
