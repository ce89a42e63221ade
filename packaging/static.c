/* What differs in a static kpshim, which can neither look up its own symbols nor load a library. */
#include "core/base/text.h"
#include "core/events/pfm.h"

#include <perfmon/pfmlib.h>
#include <stdlib.h>

static void *find_function(KP_UNUSED void *library, const char *name)
{
#define FUNCTION(name)                \
	{                             \
#name, (void *)(name) \
	}
	static const struct {
		const char *name;
		void *address;
	} functions[] = {
		FUNCTION(pfm_initialize),     FUNCTION(pfm_get_os_event_encoding),
		FUNCTION(pfm_get_pmu_info),   FUNCTION(pfm_get_event_info),
		FUNCTION(pfm_get_event_next), FUNCTION(pfm_strerror),
	};

	for (size_t i = 0; i < KP_LENGTH(functions); i++)
		if (kp_equal(name, functions[i].name))
			return functions[i].address;
	abort();
}

/* The linker meets this first, and so leaves core/events/pfm_linked.c in its archive. */
void kp_pfm_ask_linked(struct kp_pfm_query *queries, size_t nr_queries)
{
	kp_pfm_answer(NULL, find_function, queries, nr_queries);
}

/* elfutils tries libdebuginfod, which would bring a second libc, of any version, with it. */
void *refuse_library(const char *path, int flags) __asm__("__wrap_dlopen");
void *refuse_library(KP_UNUSED const char *path, KP_UNUSED int flags)
{
	return NULL;
}
