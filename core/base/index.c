#include "core/base/index.h"

#include <string.h>

/* A word at a time: imports hash every call chain. */
static uint64_t hash_of(const char *bytes, size_t size)
{
	uint64_t hash = size, word;

	for (size_t at = 0; at < size; at += sizeof(word)) {
		word = 0;
		if (size - at >= sizeof(word))
			memcpy(&word, bytes + at, sizeof(word));
		else
			for (size_t i = size; i > at; i--)
				word = word << 8 | (uint8_t)bytes[i - 1];

		const kp_u128 product = (kp_u128)(hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);

		hash = (uint64_t)product ^ (uint64_t)(product >> 64);
	}
	return hash;
}

static uint32_t *slot_for(const struct kp_index *index, const struct kp_key *wanted)
{
	for (size_t at = wanted->hash;; at++) {
		uint32_t *slot = &index->slots[at & (index->nr_slots - 1)];
		const struct kp_key *key = *slot ? &index->keys.items[*slot - 1] : NULL;

		if (!key || (key->hash == wanted->hash && key->size == wanted->size &&
			     !memcmp(key->bytes, wanted->bytes, key->size)))
			return slot;
	}
}

size_t kp_index_find(const struct kp_index *index, const void *key, size_t size)
{
	const struct kp_key wanted = { key, size, hash_of(key, size) };

	return index->nr_slots ? (size_t)*slot_for(index, &wanted) - 1 : KP_NOT_FOUND;
}

static void grow(struct kp_arena *arena, struct kp_index *index)
{
	index->nr_slots = KP_MAX(2 * index->nr_slots, 16);
	index->slots = kp_arena_alloc(arena, index->nr_slots * sizeof(*index->slots));
	for (uint32_t i = 0; i < index->keys.length; i++)
		*slot_for(index, &index->keys.items[i]) = i + 1;
}

size_t kp_index_add(struct kp_arena *arena, struct kp_index *index, const void *key, size_t size)
{
	struct kp_key wanted = { key, size, hash_of(key, size) };

	if (2 * index->keys.length >= index->nr_slots)
		grow(arena, index);

	uint32_t *slot = slot_for(index, &wanted);

	if (!*slot) {
		wanted.bytes = memcpy(kp_arena_alloc(arena, size + 1), key, size);
		*kp_push(arena, &index->keys) = wanted;
		*slot = (uint32_t)index->keys.length;
	}
	return *slot - 1;
}

size_t kp_index_add_text(struct kp_arena *arena, struct kp_index *index, const char *text)
{
	return kp_index_add(arena, index, text, strlen(text));
}

const char *kp_intern(struct kp_arena *arena, struct kp_index *index, const char *text)
{
	if (!text)
		return NULL;

	const size_t number = kp_index_add_text(arena, index, text);

	return index->keys.items[number].bytes;
}
