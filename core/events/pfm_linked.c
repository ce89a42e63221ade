#include "core/events/pfm.h"

#include <dlfcn.h>
#include <perfmon/pfmlib.h>

void kp_pfm_ask_linked(struct kp_pfm_query *queries, size_t nr_queries)
{
	/* The direct call keeps the library linked; the answer finds its functions by name. */
	pfm_initialize();
	kp_pfm_answer(RTLD_DEFAULT, dlsym, queries, nr_queries);
}
