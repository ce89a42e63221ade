#include "preload/hooks/handler.h"

#include "preload/hooks/death.h"
#include "preload/hooks/kin.h"
#include "preload/report/finish.h"
#include "preload/table/signal_stacks.h"

#include <string.h>

/* Sent again as it came, it strikes on return: a core dump shows the host's own registers. */
static void die_on_return(int number, siginfo_t *info, ucontext_t *interrupted)
{
	const long pid = kp_sys_long(SYS_getpid), tid = kp_sys_long(SYS_gettid);
	const uint64_t all_others = ~kp_signal_bit(number);

	kp_prepare_death(number);
	if (pid != 1)
		memcpy(&interrupted->uc_sigmask, &all_others, sizeof(all_others));
	if (kp_sys(SYS_rt_tgsigqueueinfo, pid, tid, number, info))
		kp_sys_long(SYS_tgkill, pid, tid, number);
}

/* What the kernel would have blocked for the host's handler. */
static uint64_t mask_for(int number, const struct kp_action *host, const ucontext_t *interrupted)
{
	uint64_t mask;

	memcpy(&mask, &interrupted->uc_sigmask, sizeof(mask));
	return mask | host->mask | (host->flags & SA_NODEFER ? 0 : kp_signal_bit(number));
}

struct delivery {
	const struct kp_action *host;
	const siginfo_t *info;
	ucontext_t *interrupted;
	int number;
};

/* The return from the signal switches our stack on again. Collectors scan the copied registers. */
static void deliver_on_own_stack(void *context)
{
	const struct delivery *delivery = context;
	const stack_t ours = delivery->interrupted->uc_stack;
	siginfo_t info = *delivery->info;
	ucontext_t interrupted;

	kp_context_copy(&interrupted, delivery->interrupted);
	interrupted.uc_stack = (stack_t){ .ss_flags = SS_DISABLE };
	kp_sys_long(SYS_sigaltstack, &interrupted.uc_stack, NULL);
	kp_set_signal_mask(mask_for(delivery->number, delivery->host, &interrupted));
	delivery->host->handler.full(delivery->number, &info, &interrupted);
	kp_set_signal_mask(UINT64_MAX);
	if (interrupted.uc_stack.ss_flags & SS_DISABLE)
		interrupted.uc_stack = ours;
	kp_context_copy(delivery->interrupted, &interrupted);
}

static bool has_come_to_our_stack(const ucontext_t *interrupted)
{
	const stack_t *stack = &interrupted->uc_stack;

	return kp_signal_stack_is_ours(stack) &&
	       (uintptr_t)interrupted - (uintptr_t)stack->ss_sp < stack->ss_size &&
	       (uintptr_t)kp_stack_under(interrupted) - (uintptr_t)stack->ss_sp >= stack->ss_size;
}

/* Gives the host's handler, if that is still to be called. */
static __attribute__((noinline)) kp_handler *react(int number, siginfo_t *info,
						   ucontext_t *interrupted)
{
	const struct kp_action host = kp_action_take(number);
	const bool is_default = host.handler.plain == SIG_DFL;

	if (host.handler.plain == SIG_IGN)
		return NULL;
	if (number == kp_config.settings.signal) {
		if (is_default || !kp_life.active || !kp_kin_floods(info))
			kp_snapshot_on_signal(mask_for(number, &host, interrupted));
	} else if (is_default && kp_kills_by_default(number) &&
		   (kp_life.pid != 1 || !kp_is_owner() || info->si_code > 0)) {
		die_on_return(number, info, interrupted);
	}
	if (is_default)
		return NULL;
	if (has_come_to_our_stack(interrupted) && !kp_is_go_handler(&host)) {
		kp_call_on_stack(&(struct delivery){ &host, info, interrupted, number },
				 deliver_on_own_stack, kp_stack_under(interrupted));
		return NULL;
	}
	if (host.flags & SA_ONSTACK)
		kp_set_signal_mask(mask_for(number, &host, interrupted));
	return host.handler.full;
}

/* The last call leaves no frame of ours on a stack that may be small. */
void kp_on_signal(int number, siginfo_t *info, void *context)
{
	kp_handler *host = react(number, info, context);

	if (host)
		host(number, info, context);
}
