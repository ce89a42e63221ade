/* Text without stdio, the locale or the heap. All of it is safe in a signal handler. */
#pragma once

#include "core/base/base.h"

#include <stdarg.h>

/*
 * As snprintf, for standard C's conversions of integers, pointers and narrow text. Any other, such
 * as %f, gives "(cannot format)" and the rest of the format, and a test refuses it in the source.
 */
size_t kp_format(char *out, size_t size, const char *format, ...) KP_PRINTF(3, 4);
size_t kp_vformat(char *out, size_t size, const char *format, va_list args) KP_PRINTF(3, 0);
/* Adds to the string in `out`. False if it did not fit. */
bool kp_append(char *out, size_t size, const char *format, ...) KP_PRINTF(3, 4);

bool kp_is_blank(char c);
char kp_lower(char c);
/* Cuts blanks from both ends, in place. */
char *kp_trim(char *text);
/* The next trimmed, non-empty item of a list, cut out in place; NULL at the end. */
char *kp_next_item(char **list, char separator);
/* These two ignore ASCII letter case. kp_after() gives what follows `prefix`, or NULL. */
bool kp_equal_any_case(const char *a, const char *b);
const char *kp_after(const char *text, const char *prefix);
/* Exact equality, where NULL equals only NULL. */
bool kp_equal(const char *a, const char *b);
bool kp_ends_with(const char *text, const char *suffix);
const char *kp_basename(const char *path);

/* Reads digits and returns what follows them, or NULL. Base 0 is decimal, or hex after 0x. */
const char *kp_scan_number(const char *text, uint32_t base, uint64_t *number);
/* As above, but the whole text must be the number. */
bool kp_parse_number(const char *text, uint32_t base, uint64_t *number);

/* Bytes in the valid UTF-8 character at `text`; 0 if there is none. */
size_t kp_utf8_length(const char *text);
uint64_t kp_hash(uint64_t seed, const void *bytes, size_t size);

/* The candidate nearest to a misspelt word. `best` stays empty if none is close. */
struct kp_nearest {
	const char *word;
	size_t distance;
	char best[96];
};

void kp_nearest_init(struct kp_nearest *nearest, const char *word);
void kp_nearest_offer(struct kp_nearest *nearest, const char *candidate);
