#include "core/report/off_cpu.h"

#include <string.h>

static size_t nr_user_frames(const struct kp_strings *stack)
{
	size_t length = 0;

	while (length < stack->length && !kp_equal(stack->items[length], KP_KERNEL_FRAME))
		length++;
	return length;
}

/* What libc has under its public functions is the same for many kinds of wait. */
static bool says_little(const char *name, const char *caller)
{
	static const char *const prefixes[] = {
		"[libc.",	   "[libpthread",	  "__futex_abstimed_wait",
		"__lll_lock_wait", "__new_sem_wait_slow", "do_futex_wait",
		"futex_wait",	   "lll_mutex_lock",	  "__pthread_cond_wait_common"
	};

	kp_each_in(prefix, prefixes, KP_LENGTH(prefixes))
		if (kp_after(name, *prefix))
			return true;
	return strstr(name, "syscall_cancel") || strstr(name, "lock_full64") ||
	       (kp_ends_with(name, "nanosleep") && kp_ends_with(caller, "sleep"));
}

const char *kp_wait_place(struct kp_arena *arena, const struct kp_strings *stack, size_t nr_calls)
{
	size_t depth = nr_user_frames(stack);

	while (depth > 1 && says_little(stack->items[depth - 1], stack->items[depth - 2]))
		depth--;

	const char *place = depth ? stack->items[--depth] : KP_KERNEL_FRAME;

	while (depth && --nr_calls)
		place = kp_arena_format(arena, "%s < %s", place, stack->items[--depth]);
	return place;
}

const char *kp_wait_channel(const struct kp_strings *stack)
{
	return nr_user_frames(stack) + 1 < stack->length ? stack->items[stack->length - 1] : NULL;
}
