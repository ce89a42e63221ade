#include "preload/fds/gate.h"

#include "preload/process/process.h"

#include <linux/futex.h>

/* A call that is inside for this long blocks, or was cancelled. It is done with its number. */
#define PATIENCE_NS (50 * KP_MS)
#define NO_TICKET UINT32_MAX
#define ERA(inside) ((uint32_t)((inside) >> 32))

KP_PER_PROCESS static struct {
	atomic_uint nr_shutters, nr_waiters;
	/* How many calls are inside; above that, how often they were given up on. */
	atomic_uint_fast64_t inside;
} gate;

/* A handler may shut the gate while its own thread is inside. */
static KP_THREAD_LOCAL struct {
	uint32_t era, nr_inside;
} own;

static bool has_others(uint64_t inside)
{
	return (uint32_t)inside > (own.era == ERA(inside) ? own.nr_inside : 0);
}

void kp_gate_shut(void)
{
	int64_t deadline_ns = 0;

	gate.nr_shutters++;
	for (uint64_t inside, turns = 0; has_others(inside = gate.inside); turns++) {
		if (turns < 2000)
			continue;

		const int64_t now_ns = kp_clock_ns(CLOCK_MONOTONIC);

		deadline_ns = deadline_ns ? deadline_ns : now_ns + PATIENCE_NS;
		if (now_ns > deadline_ns)
			gate.inside = (uint64_t)(ERA(inside) + 1) << 32;
		else
			kp_sleep_ns(20 * KP_US);
	}
}

void kp_gate_open(void)
{
	if (!--gate.nr_shutters && gate.nr_waiters)
		kp_sys_long(SYS_futex, &gate.nr_shutters, FUTEX_WAKE_PRIVATE, INT32_MAX);
}

uint32_t kp_gate_enter(void)
{
	while (kp_life.active && !kp_config.is_under_checker) {
		const uint32_t ticket = ERA(gate.inside++), nr_shutters = gate.nr_shutters;

		own.nr_inside = own.era == ticket ? own.nr_inside + 1 : 1;
		own.era = ticket;
		if (!nr_shutters)
			return ticket;
		kp_gate_leave(ticket);
		/* In a child that we never saw, nobody would open it. */
		if (!kp_is_owner())
			break;
		gate.nr_waiters++;
		kp_sys_long(SYS_futex, &gate.nr_shutters, FUTEX_WAIT_PRIVATE, nr_shutters, NULL);
		gate.nr_waiters--;
	}
	return NO_TICKET;
}

void kp_gate_leave(uint32_t ticket)
{
	uint_fast64_t inside = gate.inside;

	if (own.era == ticket && own.nr_inside)
		own.nr_inside--;
	while (ERA(inside) == ticket && (uint32_t)inside &&
	       !atomic_compare_exchange_weak(&gate.inside, &inside, inside - 1))
		;
}
