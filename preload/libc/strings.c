/*
 * The shim's own string functions, which serve its jansson too. No sanitizer sees them, and they
 * touch no vector register that a compiler would not. Built so that no loop becomes a call.
 */
#include "core/base/base.h"

#pragma GCC visibility push(hidden)
void *memcpy(void *restrict to, const void *restrict from, size_t size);
void *mempcpy(void *restrict to, const void *restrict from, size_t size);
void *memmove(void *to, const void *from, size_t size);
void *memset(void *to, int byte, size_t size);
void *memchr(const void *bytes, int byte, size_t size);
int memcmp(const void *a, const void *b, size_t size);
int bcmp(const void *a, const void *b, size_t size);
size_t strlen(const char *text);
int strcmp(const char *a, const char *b);
int strncmp(const char *a, const char *b, size_t size);
char *strchr(const char *text, int c);
char *strchrnul(const char *text, int c);
char *strrchr(const char *text, int c);
char *strstr(const char *text, const char *part);
#pragma GCC visibility pop

/* The compiler calls these after link-time optimisation has dropped what seemed unused. */
#define KEPT __attribute__((used))

typedef uint64_t word __attribute__((may_alias, aligned(1)));

static inline void copy_upwards(uint8_t *to, const uint8_t *from, size_t size)
{
	for (; size >= sizeof(word); size -= sizeof(word), to += sizeof(word), from += sizeof(word))
		*(word *)to = *(const word *)from;
	while (size--)
		*to++ = *from++;
}

KEPT void *memcpy(void *restrict to, const void *restrict from, size_t size)
{
	copy_upwards(to, from, size);
	return to;
}

void *mempcpy(void *restrict to, const void *restrict from, size_t size)
{
	return (uint8_t *)memcpy(to, from, size) + size;
}

KEPT void *memmove(void *to, const void *from, size_t size)
{
	if ((uintptr_t)to - (uintptr_t)from >= size)
		copy_upwards(to, from, size);
	else
		while (size--)
			((uint8_t *)to)[size] = ((const uint8_t *)from)[size];
	return to;
}

KEPT void *memset(void *to, int byte, size_t size)
{
	uint8_t *next = to;

	for (; size >= sizeof(word); size -= sizeof(word), next += sizeof(word))
		*(word *)next = (uint8_t)byte * UINT64_C(0x0101010101010101);
	while (size--)
		*next++ = (uint8_t)byte;
	return to;
}

void *memchr(const void *bytes, int byte, size_t size)
{
	kp_each_in(candidate, (const uint8_t *)bytes, size)
		if (*candidate == (uint8_t)byte)
			return (void *)candidate;
	return NULL;
}

KEPT int memcmp(const void *a, const void *b, size_t size)
{
	for (const uint8_t *left = a, *right = b; size; size--, left++, right++)
		if (*left != *right)
			return *left - *right;
	return 0;
}

KEPT int bcmp(const void *a, const void *b, size_t size)
{
	return memcmp(a, b, size);
}

KEPT size_t strlen(const char *text)
{
	const char *end = text;

	while (*end)
		end++;
	return (size_t)(end - text);
}

int strncmp(const char *a, const char *b, size_t size)
{
	for (; size && *a && *a == *b; size--, a++, b++)
		;
	return size ? (uint8_t)*a - (uint8_t)*b : 0;
}

int strcmp(const char *a, const char *b)
{
	for (; *a && *a == *b; a++, b++)
		;
	return (uint8_t)*a - (uint8_t)*b;
}

char *strchrnul(const char *text, int c)
{
	while (*text && *text != (char)c)
		text++;
	return (char *)text;
}

char *strchr(const char *text, int c)
{
	char *found = strchrnul(text, c);

	return *found == (char)c ? found : NULL;
}

char *strrchr(const char *text, int c)
{
	const char *last = NULL;

	do {
		if (*text == (char)c)
			last = text;
	} while (*text++);
	return (char *)last;
}

char *strstr(const char *text, const char *part)
{
	const size_t length = strlen(part);

	do {
		if (!strncmp(text, part, length))
			return (char *)text;
	} while (*text++);
	return NULL;
}
