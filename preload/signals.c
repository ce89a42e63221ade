#include "preload/signals.h"

#include "preload/real.h"
#include "preload/shim.h"

#include <string.h>

/* Host handlers with SA_ONSTACK run here too, where they expected a whole thread's stack. */
#define SIGNAL_STACK_SIZE (256 << 10)
#define KERNEL_SA_RESTORER 0x04000000
#define OUR_FLAGS (SA_SIGINFO | SA_RESETHAND | SA_RESTART | SA_ONSTACK)

typedef void handler_function(int number, siginfo_t *info, void *context);

/* Meaningful while the kernel has our handler. All zero is the default action. */
static struct disposition {
	_Atomic(sighandler_t) handler;
	uint64_t mask;
	int flags;
	bool set_by_host;
} hosts[NSIG];
static bool armed;
static KP_THREAD_LOCAL void *own_stack;

static handler_function on_signal;

static bool is_fault(int number)
{
	return number == SIGSEGV || number == SIGBUS || number == SIGILL || number == SIGFPE ||
	       number == SIGTRAP || number == SIGSYS;
}

static bool kills_by_default(int number)
{
	static const uint8_t others[] = { SIGKILL, SIGSTOP, SIGCHLD, SIGCONT, SIGTSTP,
					  SIGTTIN, SIGTTOU, SIGURG,  SIGWINCH };

	/* The kernel drops the rest for the first process of a namespace. */
	if (kp.pid == 1)
		return is_fault(number);
	return !memchr(others, number, sizeof(others));
}

static bool wants_handler(int number, const struct sigaction *host)
{
	if (!armed || host->sa_handler == SIG_IGN)
		return false;
	if (number == kp.settings.signal)
		return true;
	/* The kernel would reset a one-shot handler to the default behind our back. */
	return kills_by_default(number) &&
	       (host->sa_handler == SIG_DFL || (uint32_t)host->sa_flags & SA_RESETHAND);
}

/* Replaces our handler, as the kernel gave it, by what the host set. */
static void show_host(int number, struct sigaction *action)
{
	const struct disposition *host = &hosts[number];

	if (action->sa_sigaction != on_signal)
		return;
	action->sa_handler = host->handler;
	/* The rest come from the kernel, which drops the flags that it does not know. */
	action->sa_flags = (int)(((uint32_t)action->sa_flags & ~OUR_FLAGS) |
				 ((uint32_t)host->flags & OUR_FLAGS));
	if (!host->set_by_host) {
		action->sa_flags &= ~KERNEL_SA_RESTORER;
		action->sa_restorer = NULL;
	}
	memcpy(&action->sa_mask, &host->mask, sizeof(host->mask));
}

static int install(int number, const struct sigaction *host, struct sigaction *old)
{
	struct sigaction action = *host;

	if (wants_handler(number, host)) {
		const uint32_t flags = host->sa_handler == SIG_DFL ? SA_RESTART | SA_ONSTACK : 0;

		action.sa_sigaction = on_signal;
		action.sa_flags =
			(int)((((uint32_t)host->sa_flags | flags) & ~SA_RESETHAND) | SA_SIGINFO);
	}
	if (kp_real_functions.sigaction(number, &action, old))
		return -EINVAL;
	show_host(number, old);
	memcpy(&hosts[number].mask, &host->sa_mask, sizeof(uint64_t));
	hosts[number].mask &= ~(kp_signal_bit(SIGKILL) | kp_signal_bit(SIGSTOP));
	hosts[number].flags = host->sa_flags;
	hosts[number].handler = host->sa_handler;
	return 0;
}

static int next_signal(int number)
{
	return number == SIGSYS ? SIGRTMIN : number + 1;
}

/* As exec leaves a disposition: without the flags that libc would add. */
static void set_bare(int number, sighandler_t handler)
{
	kp_sys_long(SYS_rt_sigaction, number, (sighandler_t[4]){ handler }, NULL, sizeof(uint64_t));
}

void kp_signals_start(void)
{
	const struct sigaction standard = { 0 };
	struct sigaction found, ours;

	armed = true;
	/* After exec nearly every signal is at its default, so one call each does. */
	for (int number = 1; number < NSIG; number = next_signal(number)) {
		if (!wants_handler(number, &standard) || install(number, &standard, &found))
			continue;
		if (found.sa_handler == SIG_IGN)
			set_bare(number, SIG_IGN);
		else if (found.sa_handler != SIG_DFL)
			install(number, &found, &ours);
	}
}

void kp_signals_arm(bool wanted)
{
	struct sigaction host, old;

	armed = wanted;
	for (int number = 1; number < NSIG; number = next_signal(number)) {
		if (kp_real_functions.sigaction(number, NULL, &host))
			continue;

		const bool is_ours = host.sa_sigaction == on_signal;

		show_host(number, &host);
		if (is_ours != wants_handler(number, &host))
			install(number, &host, &old);
	}
}

struct change {
	int number;
	int result;
	struct sigaction action, old;
};

static void apply(void *context)
{
	struct change *change = context;

	change->result = install(change->number, &change->action, &change->old);
	hosts[change->number].set_by_host |= !change->result;
}

int kp_sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
	struct change change = { .number = number };

	if (action)
		change.action = *action;
	if (action && number > 0 && number < NSIG && kp_exclusively(apply, &change)) {
		if (old && !change.result)
			*old = change.old;
		return kp_libc_result(change.result);
	}

	const int ret = kp_real()->sigaction(number, action, old);

	if (old && !ret)
		show_host(number, old);
	return ret;
}

static void reset_one_shot(void *context)
{
	const int number = *(const int *)context;
	struct sigaction host, old;

	if (kp_real_functions.sigaction(number, NULL, &host))
		return;
	show_host(number, &host);
	host.sa_handler = SIG_DFL;
	install(number, &host, &old);
}

/* Sent again as it came, it strikes on return: a core dump shows the host's own registers. */
static void die_on_return(int number, siginfo_t *info, ucontext_t *interrupted)
{
	const long pid = kp_sys_long(SYS_getpid), tid = kp_sys_long(SYS_gettid);

	set_bare(number, SIG_DFL);
	sigdelset(&interrupted->uc_sigmask, number);
	if (kp_sys(SYS_rt_tgsigqueueinfo, pid, tid, number, info))
		kp_sys_long(SYS_tgkill, pid, tid, number);
}

static void on_signal(int number, siginfo_t *info, void *context)
{
	struct disposition *host = &hosts[number];
	const int saved_errno = errno;
	union {
		sighandler_t plain;
		handler_function *full;
	} handler = { host->handler };

	if (handler.plain != SIG_DFL && handler.plain != SIG_IGN &&
	    (uint32_t)host->flags & SA_RESETHAND && !kp_exclusively(reset_one_shot, &number))
		set_bare(number, SIG_DFL);
	if (number == kp.settings.signal) {
		kp_snapshot_on_signal();
	} else if (handler.plain == SIG_DFL &&
		   (kp.pid != 1 || !kp_is_owner() || info->si_code > 0)) {
		kp_finish_signal(number);
		die_on_return(number, info, context);
	}
	errno = saved_errno;
	if (handler.plain != SIG_DFL && handler.plain != SIG_IGN)
		handler.full(number, info, context);
}

void kp_signal_stack_give(void **memory)
{
	stack_t old = { 0 };

	if (!*memory && !(*memory = kp_map(SIGNAL_STACK_SIZE, MAP_PRIVATE | MAP_STACK)))
		return;
	if (kp_sys(SYS_sigaltstack, &((stack_t){ .ss_sp = *memory, .ss_size = SIGNAL_STACK_SIZE }),
		   &old))
		return;
	/* A sanitizer may have been first. */
	if (old.ss_flags & SS_DISABLE)
		own_stack = *memory;
	else
		kp_sys_long(SYS_sigaltstack, &old, NULL);
}

void kp_signal_stack_give_first(void)
{
	static char memory[SIGNAL_STACK_SIZE] KP_LARGE;

	kp_signal_stack_give(&(void *){ memory });
}

void kp_signal_stack_take_back(void)
{
	stack_t old = { 0 };

	if (own_stack && !kp_sys(SYS_sigaltstack, &((stack_t){ .ss_flags = SS_DISABLE }), &old) &&
	    old.ss_sp != own_stack)
		kp_sys_long(SYS_sigaltstack, &old, NULL);
	own_stack = NULL;
}

bool kp_signal_stack_is_ours(const stack_t *stack)
{
	return own_stack && stack->ss_sp == own_stack;
}

uint64_t kp_signals_pending(void)
{
	uint64_t pending = 0;

	kp_sys_long(SYS_rt_sigpending, &pending, sizeof(pending));
	return pending;
}

void kp_signals_drop_own(int error, uint64_t pending_before)
{
	const uint64_t own = kp_signal_bit(error == -EPIPE ? SIGPIPE : SIGXFSZ) & ~pending_before;

	if (error == -EPIPE || error == -EFBIG)
		kp_sys_long(SYS_rt_sigtimedwait, &own, NULL, &(struct timespec){ 0 }, sizeof(own));
}
