/* What each thunk stands for. A binding lasts as long as the process. */
#pragma once

#include "preload/hpc/machine.h"

#include <stdatomic.h>

struct kp_binding {
	_Atomic uint32_t state;
	uint32_t nr_arguments;
	const struct kp_hook *hook;
	void *target;
	/* Of a parallel region's body: its name, and the kp_era in which that was found. */
	_Atomic uint64_t era;
	char name[KP_NAME_SIZE];
};

/* Grows when a module was unloaded, as an address may then mean other code. Never 0. */
extern _Atomic uint64_t kp_era;

void kp_bindings_init(void);
/* Finds or adds one, with no lock. NULL if all thunks are taken. */
struct kp_binding *kp_bind(const struct kp_hook *hook, void *target, uint32_t nr_arguments);
void *kp_thunk_of(const struct kp_binding *binding);
bool kp_is_thunk(const void *address);
/* Makes the call inside a region. Gives NULL, for a wrapper to return. */
void *kp_forward_in(const char *region, const struct kp_binding *binding, struct kp_call *call);
