#include "preload/table/symbols.h"

#define MAX_STACKS 4096

KP_PER_PROCESS static struct kp_stacks stacks;

static bool is_same_stack(const struct kp_strings *stack, const char *const *names, size_t length)
{
	for (size_t i = 0; stack->length == length && i < length; i++)
		if (!kp_equal(stack->items[i], names[i]))
			return false;
	return stack->length == length;
}

int32_t kp_stack_store(const struct kp_locked *locked, const struct kp_code *frames, size_t length)
{
	const char *names[KP_MAX_FRAMES];

	for (size_t i = 0; i < length; i++) {
		const char *name = kp_symbol_of(locked, &frames[length - 1 - i]);

		names[i] = name ? name : "[unknown]";
	}
	kp_each(stack, &stacks)
		if (is_same_stack(stack, names, length))
			return (int32_t)(stack - stacks.items);
	if (stacks.length == MAX_STACKS)
		kp_note(locked, "only the first %d different creation stacks are kept", MAX_STACKS);

	struct kp_strings *stack = length && stacks.length < MAX_STACKS
					   ? kp_push(kp_own_memory(locked), &stacks)
					   : NULL;

	if (!stack)
		return KP_NONE;
	kp_each_in(name, names, length)
		kp_strings_add(kp_own_memory(locked), stack, *name);
	return (int32_t)stacks.length - 1;
}

struct kp_stacks kp_stored_stacks(KP_UNUSED const struct kp_locked *locked)
{
	return stacks;
}
