#include "preload/hpc/machine.h"

#include <unwind.h>

#define TEXT(value) #value
#define NUMBER(value) TEXT(value)

void *(*kp_dispatch)(uint32_t index, struct kp_call *call);
KP_THREAD_LOCAL void (*kp_on_unwind)(void);

/* The personality of kp_forward(). A cleanup in C would make every host load libgcc_s. */
__attribute__((used)) static _Unwind_Reason_Code unwind_through(KP_UNUSED int version,
								_Unwind_Action actions)
{
	if (actions & _UA_CLEANUP_PHASE && kp_on_unwind)
		kp_on_unwind();
	return _URC_CONTINUE_UNWIND;
}

/* clang-format off */
#define BEGIN(name) \
	".pushsection .text; .balign 16; .globl " name "; .hidden " name "\n" \
	".type " name ", %function\n" name ": .cfi_startproc\n"
#define END(name) ".cfi_endproc; .size " name ", . - " name "; .popsection\n"
#define THUNKS(code) \
	".set .Lindex, 0\n.rept " NUMBER(KP_NR_THUNKS) "\n" code \
	".balign " NUMBER(KP_THUNK_SIZE) "\n.set .Lindex, .Lindex + 1\n.endr\n"
#define PERSONALITY ".cfi_personality 0x1b, unwind_through\n"

#ifdef __x86_64__
#define PUSH(name) "push %" name "; .cfi_adjust_cfa_offset 8\n"
#define POP(name) "pop %" name "; .cfi_adjust_cfa_offset -8\n"

__asm__(BEGIN("kp_thunks")
	THUNKS("endbr64; mov $.Lindex, %r11d; jmp 1f\n")
	"1:" PUSH("rax") PUSH("r9") PUSH("r8") PUSH("rcx") PUSH("rdx") PUSH("rsi") PUSH("rdi")
	"mov %r11d, %edi; mov %rsp, %rsi; call *kp_dispatch(%rip); mov %rax, %r11\n"
	POP("rdi") POP("rsi") POP("rdx") POP("rcx") POP("r8") POP("r9") POP("rax")
	"test %r11, %r11; jz 2f; jmp *%r11\n"
	"2: mov %rdi, %rax; ret\n"
	END("kp_thunks"));

__asm__(BEGIN("kp_forward") PERSONALITY
	"endbr64\n" PUSH("rbp") ".cfi_offset %rbp, -16; mov %rsp, %rbp; .cfi_def_cfa_register %rbp\n"
	"push %rdi; push %rdi; mov %rdi, %r10; mov %rsi, %r11\n"
	"sub $6, %rdx; jbe 2f; test $1, %dl; jz 1f; push %rdi\n"
	"1: pushq 56(%r10, %rdx, 8); dec %rdx; jnz 1b\n"
	"2: mov (%r10), %rdi; mov 8(%r10), %rsi; mov 16(%r10), %rdx; mov 24(%r10), %rcx\n"
	"mov 32(%r10), %r8; mov 40(%r10), %r9; xor %eax, %eax; call *%r11\n"
	"mov -8(%rbp), %rdi; mov %rax, (%rdi); leave; .cfi_def_cfa %rsp, 8; ret\n"
	END("kp_forward"));
#else
/* "hint 34" is the landing pad "bti c". */
__asm__(BEGIN("kp_thunks")
	THUNKS("hint 34; mov w17, #.Lindex; b 1f\n")
	"1: sub sp, sp, #80; .cfi_def_cfa_offset 80\n"
	"stp x29, x30, [sp, #64]; .cfi_offset x29, -16; .cfi_offset x30, -8; add x29, sp, #64\n"
	"stp x0, x1, [sp]; stp x2, x3, [sp, #16]; stp x4, x5, [sp, #32]; stp x6, x7, [sp, #48]\n"
	"mov w0, w17; mov x1, sp; adrp x16, kp_dispatch; ldr x16, [x16, :lo12:kp_dispatch]\n"
	"blr x16; mov x16, x0\n"
	"ldp x0, x1, [sp]; ldp x2, x3, [sp, #16]; ldp x4, x5, [sp, #32]; ldp x6, x7, [sp, #48]\n"
	"ldp x29, x30, [sp, #64]; add sp, sp, #80\n"
	".cfi_def_cfa_offset 0; .cfi_restore x29; .cfi_restore x30\n"
	"cbz x16, 2f; br x16\n"
	"2: ret\n"
	END("kp_thunks"));

__asm__(BEGIN("kp_forward") PERSONALITY
	"hint 34; stp x29, x30, [sp, #-32]!; .cfi_def_cfa_offset 32\n"
	".cfi_offset x29, -32; .cfi_offset x30, -24; mov x29, sp; .cfi_def_cfa_register x29\n"
	"str x0, [x29, #16]; mov x9, x0; mov x16, x1\n"
	"subs x2, x2, #8; b.ls 2f\n"
	"add x3, x2, #1; and x3, x3, #-2; sub sp, sp, x3, lsl #3; add x4, x9, #80\n"
	"1: sub x2, x2, #1; ldr x3, [x4, x2, lsl #3]; str x3, [sp, x2, lsl #3]; cbnz x2, 1b\n"
	"2: ldp x0, x1, [x9]; ldp x2, x3, [x9, #16]; ldp x4, x5, [x9, #32]; ldp x6, x7, [x9, #48]\n"
	"blr x16; ldr x9, [x29, #16]; str x0, [x9]; mov sp, x29; ldp x29, x30, [sp], #32\n"
	".cfi_def_cfa sp, 0; .cfi_restore x29; .cfi_restore x30; ret\n"
	END("kp_forward"));
#endif
/* clang-format on */

const void *kp_callee(const char *return_address)
{
	int32_t word;

	__builtin_memcpy(&word, return_address - 4, sizeof(word));
#ifdef __x86_64__
	return (uint8_t)return_address[-5] == 0xe8 ? return_address + word : NULL;
#else
	return (uint32_t)word >> 26 == 0x25
		       ? return_address - 4 + ((int32_t)((uint32_t)word << 6) >> 4)
		       : NULL;
#endif
}
