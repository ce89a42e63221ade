/* What C cannot say: changing stacks, a clone that stays on one, and the return from a handler. */
#include "preload/libc/libc.h"

#include <string.h>
#include <ucontext.h>

#define FUNCTION(name, body)                                                                     \
	__asm__(".pushsection .text." #name ", \"ax\"\n.p2align 4\n.type " #name                 \
		", %function\n.globl " #name "\n.hidden " #name "\n" #name                       \
		":\n.cfi_startproc\n" LANDING_PAD body ".cfi_endproc\n.size " #name ", .-" #name \
		"\n.popsection")

#if defined(__x86_64__)
#define LANDING_PAD "endbr64\n"
#define RED_ZONE 128
#define CONTEXT_SIZE (offsetof(ucontext_t, uc_sigmask) + sizeof(uint64_t))

FUNCTION(kp_call_on_stack, "push %rbp\n"
			   "mov %rsp, %rbp\n"
			   ".cfi_def_cfa %rbp, 16\n"
			   ".cfi_offset %rbp, -16\n"
			   "mov %rdx, %rsp\n"
			   "call *%rsi\n"
			   "leave\n"
			   ".cfi_def_cfa %rsp, 8\n"
			   "ret\n");

/* 56 is clone, and 60 exit. The flags ask for no argument after the stack, which stays. */
FUNCTION(kp_call_in_clone, "mov %rdi, %r8\n"
			   "mov %rsi, %r9\n"
			   "mov %rdx, %rdi\n"
			   "xor %esi, %esi\n"
			   "mov $56, %eax\n"
			   "syscall\n"
			   "test %eax, %eax\n"
			   "jz 1f\n"
			   "ret\n"
			   "1: and $-16, %rsp\n"
			   "mov %r8, %rdi\n"
			   "call *%r9\n"
			   "xor %edi, %edi\n"
			   "mov $60, %eax\n"
			   "syscall\n");

/* Unwinders and debuggers know a signal frame by these very bytes, and gdb by this name. */
void __restore_rt(void) KP_HIDDEN;
__asm__(".pushsection .text.kp_restore_rt, \"ax\"\n"
	"nop\n"
	".type __restore_rt, %function\n"
	".globl __restore_rt\n"
	".hidden __restore_rt\n"
	"__restore_rt: movq $15, %rax\n"
	"syscall\n"
	".size __restore_rt, .-__restore_rt\n"
	".popsection");

void kp_action_add_restorer(struct kp_action *action)
{
	if (!(action->flags & KP_SA_RESTORER))
		action->restorer = __restore_rt;
	action->flags |= KP_SA_RESTORER;
}

static uintptr_t stack_pointer(const ucontext_t *context)
{
	return (uintptr_t)context->uc_mcontext.gregs[REG_RSP];
}
#else
#define LANDING_PAD "hint #34\n" /* bti c */
#define RED_ZONE 0
#define CONTEXT_SIZE sizeof(ucontext_t)

FUNCTION(kp_call_on_stack, "stp x29, x30, [sp, #-16]!\n"
			   "mov x29, sp\n"
			   ".cfi_def_cfa x29, 16\n"
			   ".cfi_offset x29, -16\n"
			   ".cfi_offset x30, -8\n"
			   "mov sp, x2\n"
			   "blr x1\n"
			   "mov sp, x29\n"
			   "ldp x29, x30, [sp], #16\n"
			   "ret\n");

/* 220 is clone, and 93 exit. The flags ask for no argument after the stack, which stays. */
FUNCTION(kp_call_in_clone, "mov x5, x0\n"
			   "mov x6, x1\n"
			   "mov x0, x2\n"
			   "mov x1, #0\n"
			   "mov x8, #220\n"
			   "svc 0\n"
			   "cbz x0, 1f\n"
			   "ret\n"
			   "1: mov x0, x5\n"
			   "blr x6\n"
			   "mov x0, #0\n"
			   "mov x8, #93\n"
			   "svc 0\n");

/* The kernel has one in the vDSO. */
void kp_action_add_restorer(KP_UNUSED struct kp_action *action)
{
}

static uintptr_t stack_pointer(const ucontext_t *context)
{
	return context->uc_mcontext.sp;
}
#endif

void kp_context_copy(ucontext_t *to, const ucontext_t *from)
{
	memcpy(to, from, CONTEXT_SIZE);
}

void *kp_stack_under(const ucontext_t *interrupted)
{
	return (void *)((stack_pointer(interrupted) - RED_ZONE) & ~(uintptr_t)15);
}
