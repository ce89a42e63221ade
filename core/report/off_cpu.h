/* The stacks in which threads were blocked. */
#pragma once

#include "core/report/model.h"

#define KP_OFF_CPU_EVENT "off-cpu-time"
/* In such a stack, this frame stands between the program's and the kernel's. */
#define KP_KERNEL_FRAME "[kernel]"

/* The program's innermost calls, as in "fsync < flush < main". */
const char *kp_wait_place(struct kp_arena *arena, const struct kp_strings *stack, size_t nr_calls);
/* The kernel's function that waited, or NULL if it has no name. */
const char *kp_wait_channel(const struct kp_strings *stack);
