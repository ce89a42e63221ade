/* Calls whose types we do not know. All their arguments are integers or pointers. */
#pragma once

#include "preload/hpc/hpc.h"

#define KP_NR_THUNKS 4096
#define KP_THUNK_SIZE 16

#if defined(__x86_64__)
#define KP_NR_REGISTERS 6
#define KP_CALL_SLOT R_X86_64_JUMP_SLOT
#define KP_ADDRESS_SLOT R_X86_64_GLOB_DAT
#elif defined(__aarch64__)
#define KP_NR_REGISTERS 8
#define KP_CALL_SLOT R_AARCH64_JUMP_SLOT
#define KP_ADDRESS_SLOT R_AARCH64_GLOB_DAT
#else
#error "only x86-64 and arm64 are supported"
#endif

/* A call as it lies on the stack. A wrapper that ends it leaves the result in the first register.
 */
struct kp_call {
	void *registers[KP_NR_REGISTERS];
	void *saved;
	const char *return_address;
	void *stack[];
};

/* Thunk n calls kp_dispatch(n, call), which gives what a kp_wrapper gives. */
extern const char kp_thunks[];
extern void *(*kp_dispatch)(uint32_t index, struct kp_call *call);
/* Runs when an exception or a cancellation leaves kp_forward(). */
extern KP_THREAD_LOCAL void (*kp_on_unwind)(void);

/* Makes the call to `function`, and stores the result. */
void kp_forward(struct kp_call *call, void *function, uint64_t nr_arguments);
/* Where the call before this return address went, if it was a direct one; or NULL. */
const void *kp_callee(const char *return_address);
