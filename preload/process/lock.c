#include "preload/process/lock.h"

#include <linux/futex.h>

#define MAX_NOTES 32
#define LINGER_TURNS 40000 /* about 20 µs */

enum {
	FREE,
	HELD,
	CONTENDED
};

KP_PER_PROCESS static struct kp_locked {
	kp_mutex mutex;
	struct kp_arena own;
	struct kp_strings notes;
} table;

bool kp_mutex_try(kp_mutex *mutex)
{
	return atomic_compare_exchange_strong(mutex, &(unsigned int){ FREE }, HELD);
}

bool kp_mutex_lock(kp_mutex *mutex, int64_t deadline_ns)
{
	const struct timespec deadline = kp_timespec(deadline_ns);

	if (kp_mutex_try(mutex))
		return true;
	while (atomic_exchange(mutex, CONTENDED) != FREE)
		if (kp_sys(SYS_futex, mutex, FUTEX_WAIT_BITSET_PRIVATE, CONTENDED,
			   deadline_ns ? &deadline : NULL, NULL,
			   FUTEX_BITSET_MATCH_ANY) == -ETIMEDOUT)
			return false;
	return true;
}

void kp_mutex_unlock(kp_mutex *mutex)
{
	if (atomic_exchange(mutex, FREE) == CONTENDED)
		kp_sys_long(SYS_futex, mutex, FUTEX_WAKE_PRIVATE, 1);
}

struct request {
	kp_locked_work *work;
	void *context;
};

static void hand_out(void *context)
{
	const struct request *request = context;

	request->work(&table, request->context);
}

/* A handler may be on a few kilobytes of alternate stack, and a thread on a coroutine's. */
static bool run(kp_locked_work *work, void *context, bool even_if_idle)
{
	const uint64_t mask = kp_set_signal_mask(UINT64_MAX);

	kp_mutex_lock(&table.mutex, 0);

	const bool runs = even_if_idle || kp_life.active;

	/* Valgrind would take another stack for a wild frame, and say so. */
	if (runs && kp_config.is_under_checker)
		work(&table, context);
	else if (runs)
		kp_call_on_stack(&(struct request){ work, context }, hand_out,
				 kp_memory->table_stack + sizeof(kp_memory->table_stack));
	kp_mutex_unlock(&table.mutex);
	if (mask != ~(kp_signal_bit(SIGKILL) | kp_signal_bit(SIGSTOP)))
		kp_set_signal_mask(mask);
	return runs;
}

bool kp_with_table(kp_locked_work *work, void *context)
{
	return !kp_config.is_under_checker && kp_is_owner() && run(work, context, false);
}

bool kp_with_table_as_owner(kp_locked_work *work, void *context)
{
	return kp_life.active && run(work, context, false);
}

void kp_with_table_anyway(kp_locked_work *work, void *context)
{
	run(work, context, true);
}

void kp_with_table_alone(kp_locked_work *work, void *context)
{
	/* A forked child abandons the rest: other threads may have left it half changed. */
	kp_arena_init(&table.own, kp_memory->own, sizeof(kp_memory->own));
	run(work, context, true);
}

void kp_table_linger(void)
{
	for (uint32_t i = 0; i < LINGER_TURNS && table.mutex == HELD; i++)
		;
}

struct kp_arena *kp_own_memory(KP_UNUSED const struct kp_locked *locked)
{
	return &table.own;
}

void kp_note(KP_UNUSED const struct kp_locked *locked, const char *format, ...)
{
	char text[512];
	va_list args;

	va_start(args, format);
	kp_vformat(text, sizeof(text), format, args);
	va_end(args);
	if (table.notes.length < MAX_NOTES && !kp_strings_have(&table.notes, text))
		kp_strings_add(&table.own, &table.notes, kp_arena_copy(&table.own, text));
}

const struct kp_strings *kp_notes(const struct kp_locked *locked)
{
	return &locked->notes;
}
