/* Numbers distinct keys from 0, in the order in which they first come. */
#pragma once

#include "core/base/arena.h"

#define KP_NOT_FOUND SIZE_MAX

struct kp_key {
	const void *bytes; /* the index's own copy, with a NUL after it */
	size_t size;
	uint64_t hash;
};

/* All zero is an empty index. */
struct kp_index {
	KP_LIST(struct kp_key) keys;
	uint32_t *slots; /* a key's number plus 1, or 0 */
	size_t nr_slots;
};

size_t kp_index_find(const struct kp_index *index, const void *key, size_t size);
/* A new key gets the number index->keys.length had before. */
size_t kp_index_add(struct kp_arena *arena, struct kp_index *index, const void *key, size_t size);
size_t kp_index_add_text(struct kp_arena *arena, struct kp_index *index, const char *text);
/* One lasting copy of each distinct text. NULL stays NULL. */
const char *kp_intern(struct kp_arena *arena, struct kp_index *index, const char *text);
