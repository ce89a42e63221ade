/* Small definitions that every layer uses. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define KP_VERSION "0.1.0"

#define KP_LENGTH(array) (sizeof(array) / sizeof((array)[0]))
#define KP_MIN(a, b) ((a) < (b) ? (a) : (b))
#define KP_MAX(a, b) ((a) > (b) ? (a) : (b))
#define KP_PRINTF(string, first) __attribute__((format(printf, string, first)))
#define KP_CLEANUP(function) __attribute__((cleanup(function)))
#define KP_UNUSED __attribute__((unused))
#define KP_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

#define KP_US INT64_C(1000)
#define KP_MS INT64_C(1000000)
#define KP_SECOND INT64_C(1000000000)

/* Walks `item` over a plain array, or over anything with `items` and `length`. */
#define kp_each_in(item, array, length)                                                          \
	for (__typeof__((array)[0]) *item = (array); (length) != 0 && item < (array) + (length); \
	     item++)
#define kp_each(item, list) kp_each_in(item, (list)->items, (list)->length)

#define KP_LIST(type)            \
	struct {                 \
		type *items;     \
		size_t length;   \
		size_t capacity; \
	}

typedef unsigned __int128 kp_u128;
