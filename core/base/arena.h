/* Memory that is freed all at once and never comes from malloc. Safe in a signal handler. */
#pragma once

#include "core/base/base.h"

/* All zero is an empty arena. */
struct kp_arena {
	struct kp_chunk *first;
	struct kp_chunk *current;
};

struct kp_strings {
	const char **items;
	size_t length;
	size_t capacity;
};

/* If set, called when memory runs out, and it must not return. The command's code relies on it. */
extern void (*kp_out_of_memory)(void);

/* Starts with the caller's 16-byte aligned memory, which saves a mapping. */
void kp_arena_init(struct kp_arena *arena, void *memory, size_t size);
void kp_arena_deinit(struct kp_arena *arena);
/* Forgets every allocation and keeps the memory. */
void kp_arena_reset(struct kp_arena *arena);

/* Each gives NULL when memory runs out. kp_arena_take() alone does not zero. */
void *kp_arena_take(struct kp_arena *arena, size_t wanted);
void *kp_arena_alloc(struct kp_arena *arena, size_t size);
char *kp_arena_copy(struct kp_arena *arena, const char *text);

/* Takes kp_format()'s conversions. Without memory, the text says so. */
const char *kp_arena_format(struct kp_arena *arena, const char *format, ...) KP_PRINTF(2, 3);

/* Appends a zeroed item to a KP_LIST and gives it, or NULL. Earlier items may move. */
#define kp_push(arena, list) \
	((__typeof__((list)->items))kp_list_push(arena, list, sizeof(*(list)->items)))
void *kp_list_push(struct kp_arena *arena, void *list, size_t item_size);

/* Keeps the pointer. Without memory, the string is dropped. */
void kp_strings_add(struct kp_arena *arena, struct kp_strings *strings, const char *text);
#define kp_strings_addf(arena, strings, ...) \
	kp_strings_add(arena, strings, kp_arena_format(arena, __VA_ARGS__))
bool kp_strings_have(const struct kp_strings *strings, const char *text);
