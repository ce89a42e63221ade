/* Searches a KP_LIST whose items begin with a uint64_t, and are sorted by it. */
#pragma once

#include "core/base/base.h"

/* The last item that begins with at most `key`, or NULL. */
#define kp_last_up_to(list, key)                                                            \
	((const __typeof__(*(list)->items) *)kp_search_up_to((list)->items, (list)->length, \
							     sizeof(*(list)->items), key))

static inline const void *kp_search_up_to(const void *items, size_t length, size_t item_size,
					  uint64_t key)
{
	const void *found = NULL;

	for (size_t low = 0, high = length; low < high;) {
		const size_t middle = (low + high) / 2;
		const void *item = (const char *)items + middle * item_size;

		if (*(const uint64_t *)item <= key) {
			found = item;
			low = middle + 1;
		} else {
			high = middle;
		}
	}
	return found;
}
