/* What makes the shim's private jansson safe in a signal handler. */
#include "preload/report/jansson.h"

#include "core/base/text.h"

#include <jansson.h>

/* jansson frees a whole row before it starts the next, so its memory is a stack. */
static struct kp_arena *arena;
static size_t nr_blocks;

static void *allocate(size_t size)
{
	void *block = kp_arena_take(arena, size);

	nr_blocks += block != NULL;
	return block;
}

static void release(void *block)
{
	if (block && !--nr_blocks)
		kp_arena_reset(arena);
}

void kp_jansson_use(struct kp_arena *memory)
{
	arena = memory;
	nr_blocks = 0;
	json_set_alloc_funcs(allocate, release);
	json_object_seed(1);
}

/* The linker sends jansson's own calls here: libc's snprintf is not safe in a handler. */
int __wrap_snprintf(char *out, size_t size, const char *format, ...) KP_PRINTF(3, 4);
int __wrap___snprintf_chk(char *out, size_t size, int flag, size_t room, const char *format, ...)
	KP_PRINTF(5, 6);

int __wrap_snprintf(char *out, size_t size, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	size = kp_vformat(out, size, format, args);
	va_end(args);
	return (int)size;
}

int __wrap___snprintf_chk(char *out, size_t size, KP_UNUSED int flag, KP_UNUSED size_t room,
			  const char *format, ...)
{
	va_list args;

	va_start(args, format);
	size = kp_vformat(out, size, format, args);
	va_end(args);
	return (int)size;
}
