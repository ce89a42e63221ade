#include "core/base/arena.h"

#include "core/base/sys.h"
#include "core/base/text.h"

#include <string.h>

/* Lets the fuzzers see a step past an allocation. */
#ifdef KP_FUZZING
#include <sanitizer/asan_interface.h>
#define GUARD_SIZE 16
#else
#define ASAN_POISON_MEMORY_REGION(start, size) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(start, size) ((void)0)
#define GUARD_SIZE 0
#endif

#define ALIGNMENT ((size_t)16)
#define SMALLEST_CHUNK ((size_t)64 << 10)
#define LARGEST_STEP ((size_t)4 << 20)

struct kp_chunk {
	struct kp_chunk *next;
	size_t size;
	size_t used;
	bool borrowed;
} __attribute__((aligned(ALIGNMENT)));

void (*kp_out_of_memory)(void);

void kp_arena_init(struct kp_arena *arena, void *memory, size_t size)
{
	arena->first = arena->current = memory;
	*arena->first = (struct kp_chunk){ NULL, size, sizeof(struct kp_chunk), true };
}

void kp_arena_deinit(struct kp_arena *arena)
{
	for (struct kp_chunk *chunk = arena->first, *next; chunk; chunk = next) {
		next = chunk->next;
		ASAN_UNPOISON_MEMORY_REGION(chunk, chunk->size);
		if (!chunk->borrowed)
			kp_unmap(chunk, chunk->size);
	}
	*arena = (struct kp_arena){ 0 };
}

void kp_arena_reset(struct kp_arena *arena)
{
	arena->current = arena->first;
	if (arena->first)
		arena->first->used = sizeof(struct kp_chunk);
}

/* Moves on to a chunk with room for `size`: the next one kept by a reset, or a new one. */
static bool advance(struct kp_arena *arena, size_t size)
{
	struct kp_chunk **link = arena->current ? &arena->current->next : &arena->first;
	size_t needed = size + sizeof(struct kp_chunk);

	if (!*link || (*link)->size < needed) {
		size_t step = arena->current ? KP_MIN(arena->current->size * 2, LARGEST_STEP) : 0;
		size_t mapped = KP_MAX(needed, KP_MAX(step, SMALLEST_CHUNK));
		struct kp_chunk *chunk = kp_map(mapped, MAP_PRIVATE);

		if (!chunk)
			return false;
		chunk->size = mapped;
		chunk->next = *link;
		*link = chunk;
	}
	arena->current = *link;
	arena->current->used = sizeof(struct kp_chunk);
	return true;
}

void *kp_arena_take(struct kp_arena *arena, size_t wanted)
{
	const size_t size =
		(KP_MIN(wanted, SIZE_MAX / 2) + GUARD_SIZE + ALIGNMENT - 1) & ~(ALIGNMENT - 1);
	if ((!arena->current || arena->current->size - arena->current->used < size) &&
	    !advance(arena, size)) {
		if (kp_out_of_memory)
			kp_out_of_memory();
		return NULL;
	}

	void *memory = (char *)arena->current + arena->current->used;

	arena->current->used += size;
	ASAN_POISON_MEMORY_REGION(memory, size);
	ASAN_UNPOISON_MEMORY_REGION(memory, wanted);
	return memory;
}

void *kp_arena_alloc(struct kp_arena *arena, size_t size)
{
	void *memory = kp_arena_take(arena, size);

	return memory ? memset(memory, 0, size) : NULL;
}

char *kp_arena_copy(struct kp_arena *arena, const char *text)
{
	size_t size = strlen(text) + 1;
	char *copy = kp_arena_take(arena, size);

	return copy ? memcpy(copy, text, size) : NULL;
}

const char *kp_arena_format(struct kp_arena *arena, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	size_t size = kp_vformat(NULL, 0, format, args) + 1;
	char *text = kp_arena_take(arena, size);

	if (text)
		kp_vformat(text, size, format, args);
	va_end(args);
	return text ? text : "(out of memory)";
}

void *kp_list_push(struct kp_arena *arena, void *list, size_t item_size)
{
	KP_LIST(char) any;

	memcpy(&any, list, sizeof(any));
	if (any.length >= any.capacity) {
		size_t capacity = KP_MAX(any.length * 2, 4);
		char *items = kp_arena_take(arena, capacity * item_size);

		if (!items)
			return NULL;
		if (any.length)
			memcpy(items, any.items, any.length * item_size);
		any.items = items;
		any.capacity = capacity;
	}

	void *item = memset(any.items + any.length++ * item_size, 0, item_size);

	memcpy(list, &any, sizeof(any));
	return item;
}

void kp_strings_add(struct kp_arena *arena, struct kp_strings *strings, const char *text)
{
	const char **item = text ? kp_push(arena, strings) : NULL;

	if (item)
		*item = text;
}

bool kp_strings_have(const struct kp_strings *strings, const char *text)
{
	kp_each(item, strings)
		if (kp_equal(*item, text))
			return true;
	return false;
}
