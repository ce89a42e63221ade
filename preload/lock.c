/* Who may touch the shim's state, and when. */
#include "preload/descriptors.h"
#include "preload/shim.h"

#include <linux/futex.h>
#include <signal.h>

#define STACK_SIZE (256 << 10)
#define LAST_WAIT_NS (20 * KP_SECOND)
#define MAX_NOTES 32
#define LINGER_TURNS 40000 /* about 20 µs */

enum {
	FREE,
	HELD,
	CONTENDED
};

static atomic_uint lock;
static char stack[STACK_SIZE] KP_LARGE;

/* glibc gives each of its threads such a list. A vfork child has none, whatever its pid. */
static bool has_robust_list(void)
{
	void *head = NULL;
	size_t size;

	kp_sys_long(SYS_get_robust_list, 0, &head, &size);
	return head;
}

bool kp_is_owner(void)
{
	return kp.active && kp_sys(SYS_getpid) == kp.pid &&
	       (!kp.has_robust_list || has_robust_list());
}

void kp_become_owner(void)
{
	kp.pid = kp_sys(SYS_getpid);
	kp.has_robust_list = has_robust_list();
}

/* A handler may be on a few kilobytes of alternate stack, and a thread on a coroutine's. */
void kp_call_on_stack(void *context, kp_work *work, void *top);
__asm__(".pushsection .text.kp_call_on_stack, \"ax\"\n"
	".p2align 4\n"
	".type kp_call_on_stack, %function\n"
	".globl kp_call_on_stack\n"
	".hidden kp_call_on_stack\n"
	"kp_call_on_stack:\n"
	".cfi_startproc\n"
#if defined(__x86_64__)
	"push %rbp\n"
	"mov %rsp, %rbp\n"
	".cfi_def_cfa %rbp, 16\n"
	".cfi_offset %rbp, -16\n"
	"mov %rdx, %rsp\n"
	"call *%rsi\n"
	"leave\n"
#else
	"stp x29, x30, [sp, #-16]!\n"
	"mov x29, sp\n"
	".cfi_def_cfa x29, 16\n"
	".cfi_offset x29, -16\n"
	".cfi_offset x30, -8\n"
	"mov sp, x2\n"
	"blr x1\n"
	"mov sp, x29\n"
	"ldp x29, x30, [sp], #16\n"
#endif
	"ret\n"
	".cfi_endproc\n"
	".popsection");

static bool acquire(const struct timespec *patience)
{
	unsigned int expected = FREE;

	if (atomic_compare_exchange_strong(&lock, &expected, HELD))
		return true;
	while (atomic_exchange(&lock, CONTENDED) != FREE)
		if (kp_sys(SYS_futex, &lock, FUTEX_WAIT_PRIVATE, CONTENDED, patience) == -ETIMEDOUT)
			return false;
	return true;
}

static bool run(kp_work *work, void *context, const struct timespec *patience, bool alone)
{
	const uint64_t all = UINT64_MAX;
	uint64_t mask = 0;
	bool ran = false;

	kp_sys_long(SYS_rt_sigprocmask, SIG_SETMASK, &all, &mask, sizeof(mask));
	if (acquire(patience)) {
		ran = alone || kp.active;
		if (ran)
			kp_call_on_stack(context, work, stack + sizeof(stack));
		kp_fds_settle();
		if (atomic_exchange(&lock, FREE) == CONTENDED)
			kp_sys_long(SYS_futex, &lock, FUTEX_WAKE_PRIVATE, 1);
	}
	kp_sys_long(SYS_rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof(mask));
	return ran;
}

bool kp_exclusively(kp_work *work, void *context)
{
	return kp_is_owner() && run(work, context, NULL, false);
}

bool kp_exclusively_as_owner(kp_work *work, void *context)
{
	return kp.active && run(work, context, NULL, false);
}

void kp_lock_linger(void)
{
	for (uint32_t i = 0; i < LINGER_TURNS && lock == HELD; i++)
		;
}

bool kp_exclusively_or_never(kp_work *work, void *context)
{
	const struct timespec patience = kp_timespec(LAST_WAIT_NS);

	return kp_is_owner() && run(work, context, &patience, false);
}

void kp_alone(kp_work *work, void *context)
{
	lock = FREE;
	run(work, context, NULL, true);
}

void kp_note(const char *format, ...)
{
	char text[512];
	va_list args;

	va_start(args, format);
	kp_vformat(text, sizeof(text), format, args);
	va_end(args);
	if (kp.notes.length < MAX_NOTES && !kp_strings_have(&kp.notes, text))
		kp_strings_add(&kp.own, &kp.notes, kp_arena_copy(&kp.own, text));
}
