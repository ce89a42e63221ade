/* Walks a copied user stack with libunwind, for programs of this machine's own kind. */
#pragma once

#include "core/sample/record.h"
#include "core/sample/spaces.h"

/* The registers that a sample needs, as bits of sample_regs_user. */
#if defined(__x86_64__)
#define KP_UNWIND_REGISTERS UINT64_C(0xff01ff)
#else
#define KP_UNWIND_REGISTERS ((UINT64_C(1) << 33) - 1)
#endif

/* Fills `frames`, innermost first, and gives how many. The last need not be the stack's root. */
size_t kp_unwind(struct kp_spaces *spaces, const struct kp_sample *sample, uint64_t *frames,
		 size_t capacity);
/* Frees what was cached for a process. */
void kp_unwind_forget(struct kp_space *space);
