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

const char *kp_demangle(struct kp_arena *arena, const char *symbol)
{
	char *name = cplus_demangle(symbol, DMGL_AUTO);
	const char *kept = name ? kp_arena_copy(arena, name) : symbol;

	free(name);
	return kept;
}
