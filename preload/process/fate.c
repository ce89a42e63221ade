#include "preload/process/fate.h"

/* Leaves some of the promised 2 s for the death itself. */
#define GRACE_NS (1800 * KP_MS)
/* Then the thread that was to end the process is stuck, in a file system as a rule. */
#define LAST_RESORT_NS (10 * KP_SECOND)

atomic_uint_fast64_t kp_deadly_signals;

KP_PER_PROCESS static struct {
	atomic_int signal;
	atomic_int_fast64_t deadline_ns;
} fate;

int64_t kp_fate_deadline_ns(uint64_t pending)
{
	if (!fate.signal && !(pending & kp_deadly_signals))
		return 0;

	const int64_t now_ns = kp_clock_ns(CLOCK_MONOTONIC);

	/* An old one is from a pending signal that the host then took in another way. */
	if (!fate.deadline_ns || (!fate.signal && now_ns > fate.deadline_ns + GRACE_NS))
		fate.deadline_ns = now_ns + GRACE_NS;
	return fate.deadline_ns;
}

bool kp_fate_seal(int number)
{
	kp_fate_deadline_ns(kp_signal_bit(number));
	return atomic_compare_exchange_strong(&fate.signal, &(int){ 0 }, number);
}

bool kp_fate_is_sealed(void)
{
	return fate.signal && kp_sys(SYS_getpid) == kp_life.pid;
}

void kp_set_bare_action(int number, sighandler_t handler)
{
	kp_sys_long(SYS_rt_sigaction, number, &(struct kp_action){ .handler.plain = handler }, NULL,
		    sizeof(uint64_t));
}

void kp_fate_yield(void)
{
	while (kp_fate_is_sealed()) {
		kp_set_signal_mask(UINT64_MAX);
		kp_sleep_ns(LAST_RESORT_NS);
		kp_set_bare_action(fate.signal, SIG_DFL);
		kp_sys_long(SYS_kill, kp_life.pid, fate.signal);
		kp_set_signal_mask(~kp_signal_bit(fate.signal));
	}
}
