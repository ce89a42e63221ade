#include "core/sample/demangle.h"

/* libiberty would declare its own. */
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>
#include <stdlib.h>

const char *kp_demangle(struct kp_arena *arena, const char *symbol)
{
	char *name = cplus_demangle(symbol, DMGL_AUTO);
	const char *kept = name ? kp_arena_copy(arena, name) : symbol;

	free(name);
	return kept;
}
