/* Names the sites of one ledger, and adds their counts up by function. */
#pragma once

#include "core/simulate/simulation.h"

/* A function, or a call that is inlined in one. */
struct kp_exact_function {
	struct kp_module *module;
	const char *symbol; /* or NULL */
	size_t outer;	    /* the function that it is inlined in, or KP_NOT_FOUND */
	size_t depth;
	int64_t stack; /* KP_NONE until it has an amount */
	uint64_t quantities[KP_NR_QUANTITIES];
};

struct kp_sites {
	struct kp_simulation *simulation;
	const struct kp_ledger *ledger;
	struct kp_arena arena;
	struct kp_module **modules;
	struct kp_named_site *named;
	struct kp_index keys;
	KP_LIST(struct kp_exact_function) functions;
	KP_LIST(size_t) touched; /* functions whose quantities have grown, with repeats */
};

void kp_sites_open(struct kp_sites *sites, struct kp_simulation *simulation,
		   const struct kp_ledger *ledger);
void kp_sites_close(struct kp_sites *sites);
struct kp_module *kp_sites_module(const struct kp_sites *sites, struct kp_spot spot);
/* `slots` are one thread's counts of the site. */
void kp_sites_add(struct kp_sites *sites, size_t number, const uint64_t *slots);
/* Its position among the report's stacks. */
int64_t kp_sites_stack(struct kp_sites *sites, struct kp_exact_function *function);
