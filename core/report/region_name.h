/* A region's name as one part of a path such as outer/inner. Needs no libc. */
#pragma once

#define KP_ESCAPED_SIZE(size) (2 * (size))

/* A slash gets a backslash. Backslashes that would then read as such a one are doubled. */
static inline char *kp_escape_region(char *escaped, const char *name)
{
	char *end = escaped;

	for (; *name; name++) {
		const char *next = name;

		while (*next == '\\')
			next++;
		if (*next == '/' || !*next)
			*end++ = '\\';
		*end++ = *name;
	}
	*end = '\0';
	return escaped;
}
