/*
 * A new descriptor passes through the lowest free number. Meanwhile the gate is shut, and the
 * host's calls that name a number which they need not own wait at it. Safe in a signal handler.
 */
#pragma once

#include "core/base/base.h"

/* For the shim, with all signals blocked. They nest. */
void kp_gate_shut(void);
void kp_gate_open(void);

/* Around a call of the host's. Give the second what the first gave. */
uint32_t kp_gate_enter(void);
void kp_gate_leave(uint32_t ticket);
