/*
 * Only C's functions are wrapped, under both their names: Fortran's bindings and other tools end in
 * one of the two. The outermost call of a thread makes the region, so none counts twice.
 */
#include "preload/hpc/bindings.h"
#include "preload/hpc/text.h"

static KP_THREAD_LOCAL const char *open_region;
static KP_THREAD_LOCAL const struct kp_call *open_call;

static void leave(void)
{
	if (open_call)
		kpshim_api.region_end(open_region);
	open_call = NULL;
}

static void *wrap(const struct kp_binding *binding, struct kp_call *call)
{
	if ((uintptr_t)call < (uintptr_t)open_call)
		return binding->target;
	/* A call that is no deeper shows that an error handler jumped out of the open one. */
	leave();
	open_call = call;
	open_region = binding->hook->region;
	kp_on_unwind = leave;
	kpshim_api.region_begin(open_region);
	kp_forward(call, binding->target, binding->nr_arguments);
	if (open_call == call)
		leave();
	return NULL;
}

/* clang-format off */
#define CALL(name, nr_arguments) { #name, wrap, nr_arguments, "MPI_" #name }

static const struct kp_hook hooks[] = {
	CALL(Init, 2), CALL(Init_thread, 4), CALL(Finalize, 0),

	CALL(Send, 6), CALL(Ssend, 6), CALL(Bsend, 6), CALL(Rsend, 6), CALL(Recv, 7),
	CALL(Mrecv, 5), CALL(Sendrecv, 12), CALL(Sendrecv_replace, 9), CALL(Probe, 4),
	CALL(Mprobe, 5), CALL(Wait, 2), CALL(Waitall, 3), CALL(Waitany, 4), CALL(Waitsome, 5),

	CALL(Barrier, 1), CALL(Bcast, 5), CALL(Reduce, 7), CALL(Allreduce, 6),
	CALL(Reduce_scatter, 6), CALL(Reduce_scatter_block, 6), CALL(Scan, 6), CALL(Exscan, 6),
	CALL(Gather, 8), CALL(Gatherv, 9), CALL(Scatter, 8), CALL(Scatterv, 9),
	CALL(Allgather, 7), CALL(Allgatherv, 8),
	CALL(Alltoall, 7), CALL(Alltoallv, 9), CALL(Alltoallw, 9),
	CALL(Neighbor_allgather, 7), CALL(Neighbor_allgatherv, 8),
	CALL(Neighbor_alltoall, 7), CALL(Neighbor_alltoallv, 9), CALL(Neighbor_alltoallw, 9),

	CALL(Comm_dup, 2), CALL(Comm_create, 3), CALL(Comm_split, 4), CALL(Comm_split_type, 5),
	CALL(Cart_create, 6),

	CALL(Win_create, 6), CALL(Win_allocate, 6), CALL(Win_free, 1), CALL(Win_fence, 2),
	CALL(Win_start, 3), CALL(Win_complete, 1), CALL(Win_wait, 1),
	CALL(Win_lock, 4), CALL(Win_unlock, 2), CALL(Win_lock_all, 2), CALL(Win_unlock_all, 1),
	CALL(Win_flush, 2), CALL(Win_flush_all, 1),

	CALL(File_open, 5), CALL(File_close, 1), CALL(File_sync, 1), CALL(File_set_view, 6),
	CALL(File_read, 5), CALL(File_read_all, 5), CALL(File_read_at, 6),
	CALL(File_read_at_all, 6), CALL(File_write, 5), CALL(File_write_all, 5),
	CALL(File_write_at, 6), CALL(File_write_at_all, 6),
};
/* clang-format on */

const struct kp_hook *kp_mpi_hook(const char *symbol)
{
	const char *name = kp_after(symbol + (*symbol == 'P'), "MPI_");

	for (size_t i = 0; name && i < KP_LENGTH(hooks); i++) {
		const char *rest = kp_after(name, hooks[i].symbol);

		/* "_c" is MPI 4's form for large counts. */
		if (rest && (!*rest || kp_equal(rest, "_c")))
			return &hooks[i];
	}
	return NULL;
}
