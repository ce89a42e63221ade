#include "preload/hooks/unwind.h"

#include "preload/fds/keep.h"
#include "preload/table/symbols.h"
#include "preload/table/threads.h"

#include <dlfcn.h>

static int (*backtrace)(void **addresses, int capacity);
static KP_THREAD_LOCAL bool is_unwinding;
/* libunwind tests addresses by writing them to a pipe, whose numbers it keeps in `numbers`. */
static struct {
	int *numbers;
	int flags;
	struct kp_fd ends[2];
} test_pipe = { .ends = { { .number = -1 }, { .number = -1 } } };

/* An end that was moved gets its new number, and a lost one makes libunwind ask again. */
static void correct_pipe(KP_UNUSED const struct kp_locked *locked, KP_UNUSED void *unused)
{
	for (size_t i = 0; test_pipe.numbers && i < 2; i++)
		test_pipe.numbers[i] =
			kp_fd_is_intact(&test_pipe.ends[i]) ? test_pipe.ends[i].number : -1;
}

static void open_pipe(const struct kp_locked *locked, void *numbers)
{
	int opened[2] = { -1, -1 };

	kp_fds_borrow(locked, 1);
	kp_sys_long(SYS_pipe2, opened, test_pipe.flags);
	for (size_t i = 0; i < 2; i++) {
		kp_fd_release(locked, &test_pipe.ends[i]);
		kp_fd_adopt_file(locked, &test_pipe.ends[i], opened[i]);
	}
	kp_fds_settle(locked);
	test_pipe.numbers = numbers;
	correct_pipe(locked, NULL);
}

KP_EXPORT int pipe2(int numbers[2], int flags)
{
	if (!is_unwinding)
		return kp_next()->pipe2(numbers, flags);
	test_pipe.flags = flags;
	return kp_with_table(open_pipe, numbers) ? 0 : kp_libc_result(-EMFILE);
}

static void swap_paused(const struct kp_locked *locked, void *paused)
{
	const bool was_paused = kp_table(locked)->paused;

	kp_threads_pause(locked, *(bool *)paused);
	*(bool *)paused = was_paused;
}

static void note_missing(const struct kp_locked *locked, KP_UNUSED void *unused)
{
	kp_note(locked, "KPSHIM_STACKS needs libunwind.so.8, from the package libunwind8");
}

void kp_unwinder_load(void)
{
	static atomic_bool tried;
	const struct kp_libc *libc = kp_libc();
	bool paused = true;

	if (!kp_life.active || !kp_config.settings.with_stacks || atomic_exchange(&tried, true) ||
	    !kp_with_table(swap_paused, &paused))
		return;

	const int saved_errno = errno;
	/* In the global scope, its _Unwind_ functions would take over the host's exceptions. */
	void *library = libc->dlopen("libunwind.so.8", RTLD_NOW | RTLD_LOCAL);

	backtrace = library ? (__typeof__(backtrace))libc->dlsym(library, "unw_backtrace") : NULL;
	if (!backtrace) {
		if (libc->dlerror)
			libc->dlerror();
		kp_with_table(note_missing, NULL);
	}
	kp_with_table(swap_paused, &paused);
	errno = saved_errno;
}

struct stack {
	struct kp_code frames[KP_MAX_FRAMES];
	size_t length;
	int32_t index;
};

static void store(const struct kp_locked *locked, void *context)
{
	struct stack *stack = context;

	stack->index = kp_stack_store(locked, stack->frames, stack->length);
}

int32_t kp_unwind(const void *caller)
{
	const int saved_errno = errno;
	void *addresses[KP_MAX_FRAMES];
	struct stack stack = { .index = KP_NONE };
	int cancel_state;

	kp_unwinder_load();
	if (!backtrace || !kp_with_table(correct_pipe, NULL))
		return KP_NONE;
	/* It reads its pipe, and pthread_create is no cancellation point. */
	kp_libc()->pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	is_unwinding = true;

	const int length = backtrace(addresses, KP_MAX_FRAMES);

	is_unwinding = false;
	kp_libc()->pthread_setcancelstate(cancel_state, NULL);
	kp_each_in(address, addresses, length) {
		/* A return address may be past the end of the function that called. */
		const char *call = (const char *)*address - 1;

		if (stack.length || *address == caller)
			stack.frames[stack.length++] = (struct kp_code){ call, kp_module_at(call) };
	}
	kp_with_table(store, &stack);
	errno = saved_errno;
	return stack.index;
}
