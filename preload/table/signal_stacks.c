#include "preload/table/signal_stacks.h"

#define SIZE sizeof(kp_memory->signal_stack)

static KP_THREAD_LOCAL void *own_stack;

void kp_signal_stack_give(void **memory)
{
	stack_t old = { 0 };

	if (!kp_config.settings.catches_fatal ||
	    (!*memory && !(*memory = kp_map(SIZE, MAP_PRIVATE | MAP_STACK))) ||
	    kp_sys(SYS_sigaltstack, &((stack_t){ .ss_sp = *memory, .ss_size = SIZE }), &old))
		return;
	/* A sanitizer may have been first. */
	if (old.ss_flags & SS_DISABLE)
		own_stack = *memory;
	else
		kp_sys_long(SYS_sigaltstack, &old, NULL);
}

void kp_signal_stack_take_back(void)
{
	stack_t old = { 0 };

	if (own_stack && !kp_sys(SYS_sigaltstack, &((stack_t){ .ss_flags = SS_DISABLE }), &old) &&
	    old.ss_sp != own_stack)
		kp_sys_long(SYS_sigaltstack, &old, NULL);
	own_stack = NULL;
}

bool kp_has_signal_stack(void)
{
	return own_stack && kp_life.active;
}

bool kp_signal_stack_is_ours(const stack_t *stack)
{
	return own_stack && stack->ss_sp == own_stack;
}
