/* Once a fatal signal is caught, the process ends by it. Safe in a signal handler. */
#pragma once

#include "preload/process/process.h"

/* The signals that would have killed the host, and that the shim catches. Kept by hooks/. */
extern KP_HIDDEN atomic_uint_fast64_t kp_deadly_signals;

/* True for the first signal alone. Its thread must then end the process. */
bool kp_fate_seal(int number);
bool kp_fate_is_sealed(void);
/* Never returns in a process whose fate is sealed. */
void kp_fate_yield(void);
/*
 * The monotonic time at which reports are given up, or 0 while the process is not dying.
 * `pending` are the signals that only the shim's own work keeps from being delivered.
 */
int64_t kp_fate_deadline_ns(uint64_t pending);
/* As exec leaves a disposition: without the flags that libc would add. */
void kp_set_bare_action(int number, sighandler_t handler);
