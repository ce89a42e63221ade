#include "core/sample/demangle.h"

/* libiberty would declare its own. */
#define HAVE_DECL_BASENAME 1
/* Fedora and Alpine keep it at the top. */
#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif
#include <stdlib.h>
#include <string.h>

const char *kp_demangle(struct kp_arena *arena, const char *symbol)
{
	char *name = cplus_demangle(symbol, DMGL_AUTO);
	const char *kept = name ? kp_arena_copy(arena, name) : symbol;

	free(name);
	return kept;
}

static bool is_after(const char *name, const char *at, const char *word)
{
	return (size_t)(at - name) >= strlen(word) &&
	       !strncmp(at - strlen(word), word, strlen(word));
}

const char *kp_parameters_of(const char *name)
{
	static const char *const qualifiers[] = { " &&", " &", " restrict", " volatile", " const" };
	const char *end = name + strlen(name), *at = end;

	kp_each_in(qualifier, qualifiers, KP_LENGTH(qualifiers))
		at -= is_after(name, at, *qualifier) ? strlen(*qualifier) : 0;
	if (!is_after(name, at, ")") || is_after(name, at, "::operator()"))
		return end;
	for (size_t depth = 0; --at > name;) {
		depth += *at == ')';
		if (*at == '(' && !--depth)
			return at;
	}
	return end;
}

void kp_tidy_function_name(char *name)
{
	char *clone = strstr(name, " [clone .");

	if (clone)
		*clone = '\0';

	char *parameters = name + (kp_parameters_of(name) - name);

	if (!strcmp(parameters, "()"))
		*parameters = '\0';
}

const char *kp_function_name(struct kp_arena *arena, const char *symbol)
{
	char *name = cplus_demangle(symbol, DMGL_AUTO | DMGL_PARAMS | DMGL_RET_DROP);

	if (!name)
		return kp_demangle(arena, symbol);
	kp_tidy_function_name(name);

	const char *kept = kp_arena_copy(arena, name);

	free(name);
	return kept;
}
