/* Bounds-checked reading of little-endian data. Past the end, reads give 0 and set `overrun`. */
#pragma once

#include "core/base/base.h"

#include <string.h>

struct kp_bytes {
	const uint8_t *at;
	size_t left;
	bool overrun;
};

/* The next `count` items of `size` bytes, as a part of their own. */
static inline struct kp_bytes kp_take_array(struct kp_bytes *bytes, uint64_t count, size_t size)
{
	struct kp_bytes part = { .at = bytes->at };

	if (__builtin_mul_overflow(count, size, &part.left) || part.left > bytes->left) {
		bytes->overrun = part.overrun = true;
		bytes->left = part.left = 0;
	} else if (part.left) {
		bytes->at += part.left;
		bytes->left -= part.left;
	}
	return part;
}

static inline struct kp_bytes kp_take(struct kp_bytes *bytes, uint64_t size)
{
	return kp_take_array(bytes, size, 1);
}

static inline uint64_t kp_take_number(struct kp_bytes *bytes, size_t size)
{
	const struct kp_bytes part = kp_take(bytes, size);
	uint64_t number = 0;

	if (!part.overrun)
		memcpy(&number, part.at, size);
	return number;
}

#define kp_take_u16(bytes) ((uint16_t)kp_take_number(bytes, 2))
#define kp_take_u32(bytes) ((uint32_t)kp_take_number(bytes, 4))
#define kp_take_u64(bytes) kp_take_number(bytes, 8)

/* Copies text that ends at a NUL or at the end of `bytes`, cut to fit. Gives `text`. */
static inline char *kp_bytes_text(struct kp_bytes bytes, char *text, size_t size)
{
	const size_t length = KP_MIN(bytes.left, size - 1);

	if (length)
		memcpy(text, bytes.at, length);
	text[length] = '\0';
	return text;
}
