/* The shim's one signal handler, and the dispositions that the host believes it has. */
#pragma once

#include "core/base/base.h"

#include <signal.h>

/* Locked. Installs the handler, in a new image. */
void kp_signals_start(void);
/* Locked. Installs the handler wherever it belongs now, and removes it elsewhere. */
void kp_signals_arm(bool wanted);
/* As sigaction(). Takes the lock itself. */
int kp_sigaction(int number, const struct sigaction *action, struct sigaction *old);

/* Locked. A stack for the caller's handlers, so that an overflow still gets its report. */
void kp_signal_stack_give(void **memory);
void kp_signal_stack_give_first(void);
void kp_signal_stack_take_back(void);
bool kp_signal_stack_is_ours(const stack_t *stack);

static inline uint64_t kp_signal_bit(int number)
{
	return UINT64_C(1) << (number - 1);
}

/* Locked. The signals that wait for the lock to be released. */
uint64_t kp_signals_pending(void);
/* Locked. Drops the SIGPIPE or SIGXFSZ that a write of ours raised along with `error`. */
void kp_signals_drop_own(int error, uint64_t pending_before);
