/* An alternate stack for each thread, so that an overflow still gets its report. */
#pragma once

#include "preload/process/process.h"

/* To the caller, unless it has one. Maps `*memory` if that is NULL. */
void kp_signal_stack_give(void **memory);
void kp_signal_stack_take_back(void);
bool kp_has_signal_stack(void);
bool kp_signal_stack_is_ours(const stack_t *stack);
