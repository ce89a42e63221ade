/* What kpshim-workload and `kpshim doctor --verify` agree on. */
#pragma once

#include <stdint.h>

#define KP_WORKLOAD "kpshim-workload"
#define KP_MAX_WORKERS 3
/* Threads are named so, with a number from 1. Each does its work inside the region. */
#define KP_WORKER_NAME "worker-"
#define KP_WORK_REGION "work"
/* Breakpoints are set before the program starts, so it writes to a fixed place below 2^39. */
#define KP_WRITTEN_ADDRESS UINT64_C(0x2000000000)
#define KP_INSTRUCTIONS_PER_TURN 2

/* Each turn is two instructions, of which one is a branch, whatever the compiler. */
static inline void kp_known_loop(uint64_t turns)
{
	if (!turns)
		return;
#ifdef __x86_64__
	__asm__ volatile(".p2align 4\n1: sub $1, %0\njnz 1b" : "+r"(turns) : : "cc");
#else
	__asm__ volatile(".p2align 4\n1: subs %0, %0, #1\nb.ne 1b" : "+r"(turns) : : "cc");
#endif
}
