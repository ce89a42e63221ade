/*
 * The compiler makes a function of a parallel region's body, and the runtime calls that in each
 * thread, before the closing barrier. We hand the runtime a thunk in its place.
 */
#include "preload/hpc/bindings.h"
#include "preload/hpc/names.h"
#include "preload/hpc/text.h"

#define MAX_DEPTH 16
#define TOO_MANY "(uncounted parallel regions)"

/* libomp's ident_t */
struct location {
	int32_t words[4];
	const char *source;
};

/* Bodies that the program calls by itself, between two calls to the runtime. */
static KP_THREAD_LOCAL const struct kp_binding *open_bodies[MAX_DEPTH];
static KP_THREAD_LOCAL size_t depth;
static KP_THREAD_LOCAL const char *running_body;

static void *run_body(const struct kp_binding *body, struct kp_call *call)
{
	const char *outer = running_body;

	running_body = body->name;
	kp_forward_in(body->name, body, call);
	running_body = outer;
	return NULL;
}

static struct kp_binding *bind_body(const struct kp_origin *origin, uint32_t nr_arguments)
{
	static const struct kp_hook hook = { .wrap = run_body };
	struct kp_binding *body = kp_bind(&hook, (void *)origin->code, nr_arguments);
	const uint64_t era = kp_era;

	if (!body) {
		kpshim_api.region_begin(TOO_MANY);
		kpshim_api.region_end(TOO_MANY);
	} else if (body->era != era) {
		kp_name_region(body->name, origin);
		body->era = era;
	}
	return body;
}

/* A tool that stands before the runtime may pass on what we have replaced already. */
static const struct kp_binding *replace_body(void **function, struct kp_origin origin,
					     uint32_t nr_arguments)
{
	origin.code = *function;

	const struct kp_binding *body =
		kp_is_thunk(*function) ? NULL : bind_body(&origin, nr_arguments);

	if (body)
		*function = kp_thunk_of(body);
	return body;
}

static void enter_body(const struct kp_binding *body)
{
	if (depth++ >= MAX_DEPTH)
		return;
	open_bodies[depth - 1] = body;
	if (body)
		kpshim_api.region_begin(body->name);
}

static void *leave_body(const struct kp_binding *binding, KP_UNUSED struct kp_call *call)
{
	if (depth && --depth < MAX_DEPTH && open_bodies[depth])
		kpshim_api.region_end(open_bodies[depth]->name);
	return binding->target;
}

static void *gnu_parallel(const struct kp_binding *binding, struct kp_call *call)
{
	replace_body(&call->registers[0], (struct kp_origin){ 0 }, 1);
	return binding->target;
}

/* Before GCC 4.9, the runtime called the body only in the other threads. */
static void *gnu_start(const struct kp_binding *binding, struct kp_call *call)
{
	const struct kp_binding *body =
		replace_body(&call->registers[0], (struct kp_origin){ 0 }, 1);

	kp_forward(call, binding->target, binding->nr_arguments);
	enter_body(body);
	return NULL;
}

static struct kp_origin llvm_origin(const struct kp_call *call)
{
	const struct location *location = call->registers[0];

	return (struct kp_origin){ .caller = call->return_address,
				   .outer = running_body,
				   .source = location ? location->source : NULL };
}

/* The body gets two thread numbers, and then each variable that it shares. */
static void *llvm_parallel(const struct kp_binding *binding, struct kp_call *call)
{
	replace_body(&call->registers[2], llvm_origin(call),
		     2 + (uint32_t)(uintptr_t)call->registers[1]);
	return binding->target;
}

/* An `if` clause was false. The body may be inlined, so the call's place stands for it. */
static void *llvm_serial(const struct kp_binding *binding, struct kp_call *call)
{
	struct kp_origin origin = llvm_origin(call);

	origin.code = call->return_address;
	origin.is_serial = true;
	kp_forward(call, binding->target, binding->nr_arguments);
	enter_body(bind_body(&origin, 0));
	return NULL;
}

/* A wait inside a body gets a region of its own, or it would hide an imbalance. */
static void *inner_wait(const struct kp_binding *binding, struct kp_call *call)
{
	return kp_forward_in(binding->hook->region, binding, call);
}

/* clang-format off */
#define HOOK(name, wrapper, nr_arguments) { #name, wrapper, nr_arguments, NULL }
#define PARALLEL(suffix) HOOK(GOMP_parallel##suffix, gnu_parallel, 0)
#define BARRIER(name) { #name, inner_wait, 2, "omp_barrier" }

static const struct kp_hook hooks[] = {
	PARALLEL(), PARALLEL(_reductions), PARALLEL(_sections),
	PARALLEL(_loop_static), PARALLEL(_loop_dynamic), PARALLEL(_loop_guided),
	PARALLEL(_loop_runtime), PARALLEL(_loop_nonmonotonic_dynamic),
	PARALLEL(_loop_nonmonotonic_guided), PARALLEL(_loop_nonmonotonic_runtime),
	PARALLEL(_loop_maybe_nonmonotonic_runtime),

	HOOK(GOMP_parallel_start, gnu_start, 3),
	HOOK(GOMP_parallel_sections_start, gnu_start, 4),
	HOOK(GOMP_parallel_loop_static_start, gnu_start, 7),
	HOOK(GOMP_parallel_loop_dynamic_start, gnu_start, 7),
	HOOK(GOMP_parallel_loop_guided_start, gnu_start, 7),
	HOOK(GOMP_parallel_loop_runtime_start, gnu_start, 6),
	HOOK(GOMP_parallel_end, leave_body, 0),

	HOOK(__kmpc_fork_call, llvm_parallel, 0),
	HOOK(__kmpc_fork_call_if, llvm_parallel, 0),
	HOOK(__kmpc_serialized_parallel, llvm_serial, 2),
	HOOK(__kmpc_end_serialized_parallel, leave_body, 0),

	BARRIER(GOMP_barrier), BARRIER(GOMP_barrier_cancel),
	BARRIER(GOMP_loop_end), BARRIER(GOMP_loop_end_cancel),
	BARRIER(GOMP_sections_end), BARRIER(GOMP_sections_end_cancel),
	BARRIER(__kmpc_barrier), BARRIER(__kmpc_cancel_barrier),
	{ "__kmpc_reduce", inner_wait, 7, "omp_reduction" },
	{ "__kmpc_reduce_nowait", inner_wait, 7, "omp_reduction" },
	{ "__kmpc_end_reduce", inner_wait, 3, "omp_barrier" },
};
/* clang-format on */

const struct kp_hook *kp_openmp_hook(const char *symbol)
{
	if (!kp_after(symbol, "GOMP_") && !kp_after(symbol, "__kmpc_"))
		return NULL;
	for (size_t i = 0; i < KP_LENGTH(hooks); i++)
		if (kp_equal(symbol, hooks[i].symbol))
			return &hooks[i];
	return NULL;
}
