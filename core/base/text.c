#include "core/base/text.h"

#include <string.h>

bool kp_is_blank(char c)
{
	return c == ' ' || (c >= '\t' && c <= '\r');
}

char kp_lower(char c)
{
	return (char)(c >= 'A' && c <= 'Z' ? c + ('a' - 'A') : c);
}

char *kp_trim(char *text)
{
	while (kp_is_blank(*text))
		text++;
	for (size_t length = strlen(text); length && kp_is_blank(text[length - 1]);)
		text[--length] = '\0';
	return text;
}

char *kp_next_item(char **list, char separator)
{
	while (*list) {
		char *item = *list, *end = strchr(item, separator);

		*list = end ? end + 1 : NULL;
		if (end)
			*end = '\0';
		item = kp_trim(item);
		if (*item)
			return item;
	}
	return NULL;
}

const char *kp_after(const char *text, const char *prefix)
{
	for (; *prefix; text++, prefix++)
		if (kp_lower(*text) != kp_lower(*prefix))
			return NULL;
	return text;
}

bool kp_equal_any_case(const char *a, const char *b)
{
	const char *rest = kp_after(a, b);

	return rest && !*rest;
}

bool kp_equal(const char *a, const char *b)
{
	return a == b || (a && b && strcmp(a, b) == 0);
}

bool kp_ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text), suffix_length = strlen(suffix);

	return length >= suffix_length && kp_equal_any_case(text + length - suffix_length, suffix);
}

const char *kp_basename(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

static uint32_t digit_value(char c)
{
	c = kp_lower(c);
	if (c >= '0' && c <= '9')
		return (uint32_t)(c - '0');
	return c >= 'a' && c <= 'f' ? (uint32_t)(c - 'a' + 10) : UINT32_MAX;
}

const char *kp_scan_number(const char *text, uint32_t base, uint64_t *number)
{
	if (base != 10 && kp_after(text, "0x")) {
		text += 2;
		base = 16;
	}
	base = base ? base : 10;
	if (digit_value(*text) >= base)
		return NULL;
	for (*number = 0; digit_value(*text) < base; text++)
		if (__builtin_mul_overflow(*number, base, number) ||
		    __builtin_add_overflow(*number, digit_value(*text), number))
			return NULL;
	return text;
}

bool kp_parse_number(const char *text, uint32_t base, uint64_t *number)
{
	const char *rest = kp_scan_number(text, base, number);

	return rest && !*rest;
}

size_t kp_utf8_length(const char *text)
{
	static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	const uint8_t *bytes = (const uint8_t *)text;

	if (bytes[0] < 0x80)
		return 1;
	if (bytes[0] < 0xc0 || bytes[0] > 0xf4)
		return 0;

	size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
	uint32_t code = bytes[0] & (0x7fU >> length);

	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (bytes[i] & 0x3fU);
	}
	if (code < smallest[length] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
		return 0;
	return length;
}

uint64_t kp_hash(uint64_t seed, const void *bytes, size_t size)
{
	const uint8_t *byte = bytes;
	uint64_t hash = seed ^ size;

	while (size) {
		size_t step = size >= sizeof(hash) ? sizeof(hash) : 1;
		uint64_t word = *byte;

		if (step > 1)
			memcpy(&word, byte, sizeof(word));
		hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
		hash ^= hash >> 29;
		byte += step;
		size -= step;
	}
	return hash;
}

void kp_nearest_init(struct kp_nearest *nearest, const char *word)
{
	*nearest = (struct kp_nearest){ .word = word, .distance = strlen(word) / 3 + 2 };
}

void kp_nearest_offer(struct kp_nearest *nearest, const char *candidate)
{
	size_t row[sizeof(nearest->best)], length = strlen(candidate);

	if (length >= KP_LENGTH(row))
		return;
	for (size_t j = 0; j <= length; j++)
		row[j] = j;
	for (const char *c = nearest->word; *c; c++) {
		size_t diagonal = row[0]++;

		for (size_t j = 1; j <= length; j++) {
			size_t replaced = diagonal + (kp_lower(*c) != kp_lower(candidate[j - 1]));

			diagonal = row[j];
			row[j] = KP_MIN(replaced, KP_MIN(row[j], row[j - 1]) + 1);
		}
	}
	if (row[length] < nearest->distance) {
		nearest->distance = row[length];
		memcpy(nearest->best, candidate, length + 1);
	}
}
