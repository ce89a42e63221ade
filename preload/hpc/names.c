#include "preload/hpc/names.h"

#include "preload/hpc/machine.h"
#include "preload/hpc/modules.h"
#include "preload/hpc/symbols.h"
#include "preload/hpc/text.h"

#include <errno.h>
#include <stdlib.h>

/* What tells a function's regions apart, such as "._omp_fn.12", must survive a long name. */
#define SUFFIX_ROOM 24

typedef char *demangler(const char *symbol, char *buffer, size_t *length, int *status);

/* A program that has C++ symbols has a demangler too. */
static void append_function(char name[KP_NAME_SIZE], const char *symbol)
{
	char bare[KP_SYMBOL_SIZE], *spelt = NULL;
	demangler *demangle =
		kp_after(symbol, "_Z") ? kp_definitions_of("__cxa_demangle").first : NULL;

	*bare = '\0';
	kp_append(bare, sizeof(bare), symbol, '.');
	if (demangle)
		spelt = demangle(bare, NULL, NULL, NULL);
	kp_append(name, KP_NAME_SIZE - SUFFIX_ROOM, spelt ? spelt : bare, '\0');
	if (spelt)
		free(spelt);
}

/* The function is named there only if the program was built with -g. */
static bool append_source(char name[KP_NAME_SIZE], const char *source)
{
	for (int i = 0; source && i < 2; i++)
		source = *(source = kp_until(source, ';')) ? source + 1 : NULL;
	if (!source || kp_after(source, "unknown;"))
		return false;
	kp_append(name, KP_NAME_SIZE - SUFFIX_ROOM, source, ';');
	return true;
}

/* If the call went to a function and not to the runtime, that function jumped to the runtime. */
static void append_caller(char name[KP_NAME_SIZE], const struct kp_origin *origin)
{
	char symbol[KP_SYMBOL_SIZE];

	if (kp_symbol_at(kp_callee(origin->caller), symbol) ||
	    (kp_symbol_at(origin->caller - 1, symbol) && !kp_equal(symbol, "kp_forward")))
		append_function(name, symbol);
	/* The caller is itself a body. */
	if (!*name && origin->outer)
		kp_append(name, KP_NAME_SIZE - SUFFIX_ROOM, origin->outer, '.');
}

static void compose(char name[KP_NAME_SIZE], const struct kp_origin *origin)
{
	char symbol[KP_SYMBOL_SIZE];

	if (!kp_symbol_at(origin->code, symbol)) {
		if (append_source(name, origin->source))
			kp_append(name, KP_NAME_SIZE, "@", '\0');
		kp_append(name, KP_NAME_SIZE, symbol, '\0');
		return;
	}
	if (*symbol != '.')
		append_function(name, symbol);
	else if (!append_source(name, origin->source) && origin->caller)
		append_caller(name, origin);
	kp_append(name, KP_NAME_SIZE, origin->is_serial ? ".omp_serial" : kp_until(symbol, '.'),
		  '\0');
}

void kp_name_region(char name[KP_NAME_SIZE], const struct kp_origin *origin)
{
	const int host_errno = errno;
	char whole[KP_NAME_SIZE] = "";

	compose(whole, origin);
	for (size_t i = 0; i < KP_NAME_SIZE; i++)
		name[i] = whole[i];
	errno = host_errno;
}
