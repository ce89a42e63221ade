#include "preload/hpc/bindings.h"

enum {
	FREE,
	CLAIMED,
	READY
};

_Atomic uint64_t kp_era = 1;
static struct kp_binding bindings[KP_NR_THUNKS];

static void *dispatch(uint32_t index, struct kp_call *call)
{
	return bindings[index].hook->wrap(&bindings[index], call);
}

void kp_bindings_init(void)
{
	kp_dispatch = dispatch;
}

/* Two threads may each add the same one, which costs only a thunk. */
struct kp_binding *kp_bind(const struct kp_hook *hook, void *target, uint32_t nr_arguments)
{
	const size_t first = (uintptr_t)target * UINT64_C(0x9e3779b97f4a7c15) >> 32;

	for (size_t i = 0; i < KP_NR_THUNKS; i++) {
		struct kp_binding *binding = &bindings[(first + i) % KP_NR_THUNKS];
		uint32_t state = binding->state;

		if (state == FREE &&
		    atomic_compare_exchange_strong(&binding->state, &state, CLAIMED)) {
			binding->hook = hook;
			binding->target = target;
			binding->nr_arguments = nr_arguments;
			binding->state = READY;
			return binding;
		}
		if (state == READY && binding->target == target && binding->hook == hook &&
		    binding->nr_arguments == nr_arguments)
			return binding;
	}
	return NULL;
}

void *kp_thunk_of(const struct kp_binding *binding)
{
	return (void *)(kp_thunks + (binding - bindings) * KP_THUNK_SIZE);
}

bool kp_is_thunk(const void *address)
{
	return (uintptr_t)address - (uintptr_t)kp_thunks < (uintptr_t)KP_NR_THUNKS * KP_THUNK_SIZE;
}

void *kp_forward_in(const char *region, const struct kp_binding *binding, struct kp_call *call)
{
	kpshim_api.region_begin(region);
	kp_forward(call, binding->target, binding->nr_arguments);
	kpshim_api.region_end(region);
	return NULL;
}
