/* Our own string functions: a sanitizer's would judge memory that it never saw us write. */
#pragma once

#include "preload/hpc/hpc.h"

/* What follows `prefix`, or NULL. */
static inline const char *kp_after(const char *text, const char *prefix)
{
	while (*prefix)
		if (*text++ != *prefix++)
			return NULL;
	return text;
}

static inline bool kp_equal(const char *a, const char *b)
{
	const char *rest = kp_after(a, b);

	return rest && !*rest;
}

/* The first `stop`, or the end. */
static inline const char *kp_until(const char *text, char stop)
{
	while (*text && *text != stop)
		text++;
	return text;
}

/* Appends up to `stop`, as far as there is room. */
static inline void kp_append(char *text, size_t size, const char *more, char stop)
{
	size_t length = (size_t)(kp_until(text, '\0') - text);

	while (*more && *more != stop && length + 1 < size)
		text[length++] = *more++;
	text[length] = '\0';
}
