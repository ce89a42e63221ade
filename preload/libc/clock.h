/* A wall clock that takes no system call. Safe in a signal handler. */
#pragma once

#include "preload/libc/libc.h"

#if defined(__x86_64__)
/* Only the kernel knows whether the CPU's own clock is steady, and how fast it runs. */
static inline uint64_t kp_ticks(void)
{
	__typeof__(kp_functions.quick_clock) read = kp_functions.quick_clock;
	struct timespec now;

	if (KP_UNLIKELY(!read || read(CLOCK_MONOTONIC, &now)))
		return (uint64_t)kp_clock_ns(CLOCK_MONOTONIC);
	return (uint64_t)(now.tv_sec * KP_SECOND + now.tv_nsec);
}

static inline uint64_t kp_ticks_per_second(void)
{
	return KP_SECOND;
}
#else
static inline uint64_t kp_ticks(void)
{
	uint64_t ticks;

	__asm__ volatile("isb\nmrs %0, cntvct_el0" : "=r"(ticks));
	return ticks;
}

static inline uint64_t kp_ticks_per_second(void)
{
	uint64_t frequency;

	__asm__("mrs %0, cntfrq_el0" : "=r"(frequency));
	return frequency;
}
#endif

/* -1 if the firmware does not say how fast the clock runs. */
static inline int64_t kp_ticks_ns(uint64_t ticks)
{
	const uint64_t frequency = kp_ticks_per_second();

	return frequency ? (int64_t)((kp_u128)ticks * KP_SECOND / frequency) : -1;
}
