#include "preload/stacks.h"

#include "preload/descriptors.h"
#include "preload/real.h"
#include "preload/symbols.h"
#include "preload/threads.h"

#include <dlfcn.h>
#include <string.h>

#define MAX_STACKS 4096

struct kp_stacks kp_creation_stacks;

static int (*backtrace)(void **addresses, int capacity);
static KP_THREAD_LOCAL bool is_unwinding;
/* libunwind tests addresses by writing them to a pipe, whose numbers it keeps in `numbers`. */
static struct {
	int *numbers;
	struct kp_fd ends[2];
} probe;

static void adopt_pipe(void *numbers)
{
	for (size_t i = 0; probe.numbers && i < 2; i++)
		kp_fd_release(&probe.ends[i]);
	probe.numbers = numbers;
	for (size_t i = 0; i < 2; i++) {
		kp_fd_adopt_file(&probe.ends[i], probe.numbers[i]);
		probe.numbers[i] = probe.ends[i].number;
	}
}

KP_EXPORT int pipe2(int numbers[2], int flags)
{
	const int ret = kp_real()->pipe2(numbers, flags);

	if (!ret && is_unwinding)
		kp_exclusively(adopt_pipe, numbers);
	return ret;
}

/* An end that was moved gets its new number, and a lost one makes libunwind ask again. */
static void correct_pipe(KP_UNUSED void *unused)
{
	for (size_t i = 0; probe.numbers && i < 2; i++)
		probe.numbers[i] = kp_fd_checked(&probe.ends[i]);
}

static void set_paused(void *paused)
{
	const bool was_paused = kp_table.paused;

	kp_threads_pause(*(bool *)paused);
	*(bool *)paused = was_paused;
}

static void note_missing(KP_UNUSED void *unused)
{
	kp_note("KPSHIM_STACKS needs libunwind.so.8, from the package libunwind8");
}

void kp_stacks_load(void)
{
	static atomic_bool tried;
	bool paused = true;

	if (!kp.active || !kp.settings.with_stacks || atomic_exchange(&tried, true))
		return;

	const int saved_errno = errno;

	kp_exclusively(set_paused, &paused);

	/* In the global scope, its _Unwind_ functions would take over the host's exceptions. */
	void *library = dlopen("libunwind.so.8", RTLD_NOW | RTLD_LOCAL);

	backtrace = library ? (__typeof__(backtrace))dlsym(library, "unw_backtrace") : NULL;
	if (!backtrace) {
		dlerror();
		kp_exclusively(note_missing, NULL);
	}
	kp_exclusively(set_paused, &paused);
	errno = saved_errno;
}

void kp_stacks_capture(const void *caller, struct kp_frames *frames)
{
	const int saved_errno = errno;
	int own = 0, cancel_state;

	frames->length = 0;
	kp_stacks_load();
	if (!backtrace || !kp_exclusively(correct_pipe, NULL))
		return;
	/* It reads its pipe, and pthread_create is no cancellation point. */
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	is_unwinding = true;
	frames->length = backtrace(frames->addresses, KP_MAX_FRAMES);
	is_unwinding = false;
	pthread_setcancelstate(cancel_state, NULL);
	while (own < frames->length && frames->addresses[own] != caller)
		own++;
	frames->length = KP_MAX(frames->length - own, 0);
	memmove(frames->addresses, frames->addresses + own,
		(size_t)frames->length * sizeof(void *));
	errno = saved_errno;
}

static bool is_same_stack(const struct kp_strings *stack, const char *const *names, size_t length)
{
	for (size_t i = 0; stack->length == length && i < length; i++)
		if (!kp_equal(stack->items[i], names[i]))
			return false;
	return stack->length == length;
}

int32_t kp_stacks_store(const struct kp_frames *frames)
{
	const size_t length = (size_t)frames->length;
	const char *names[KP_MAX_FRAMES];

	for (size_t i = 0; i < length; i++) {
		/* A return address may be past the end of the function that called. */
		const char *name =
			kp_symbol_at((const char *)frames->addresses[length - 1 - i] - 1);

		names[i] = name ? name : "[unknown]";
	}
	kp_each(stack, &kp_creation_stacks)
		if (is_same_stack(stack, names, length))
			return (int32_t)(stack - kp_creation_stacks.items);
	if (kp_creation_stacks.length == MAX_STACKS)
		kp_note("only the first %d different creation stacks are kept", MAX_STACKS);

	struct kp_strings *stack = length && kp_creation_stacks.length < MAX_STACKS
					   ? kp_push(&kp.own, &kp_creation_stacks)
					   : NULL;

	if (!stack)
		return KP_NONE;
	kp_each_in(name, names, length)
		kp_strings_add(&kp.own, stack, *name);
	return (int32_t)kp_creation_stacks.length - 1;
}

void kp_stacks_forget(void)
{
	kp_creation_stacks = (struct kp_stacks){ 0 };
	correct_pipe(NULL);
}
