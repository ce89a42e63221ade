/* Model-specific event names, through libpfm4. The caller decides how that library is loaded. */
#pragma once

#include "core/events/event.h"

/* Holds no pointer into the answering process, which may be a child. */
struct kp_pfm_query {
	const char *name;
	bool found;
	struct perf_event_attr attr;
	char nearest[96];
	char problem[128];
};

/* Gives the address of the libpfm4 function with this name. */
typedef void *kp_pfm_symbol(void *library, const char *name);

/* pfm_linked.c: the same for a program that links libpfm4. */
void kp_pfm_ask_linked(struct kp_pfm_query *queries, size_t nr_queries);
void kp_pfm_answer(void *library, kp_pfm_symbol *symbol, struct kp_pfm_query *queries,
		   size_t nr_queries);
