/*
 * When modules are redirected: at the start, and at the dlsym() that follows a dlopen(). Both
 * functions go by their caller's address, so we can act before them but never after.
 */
#include "preload/hpc/bindings.h"
#include "preload/hpc/slots.h"
#include "preload/hpc/text.h"

#include <errno.h>
#include <stdlib.h>

#define MAX_TRIES 100

static bool wants_openmp, wants_mpi;
static atomic_flag is_scanning = ATOMIC_FLAG_INIT;
static uint64_t nr_unloads;
static size_t nr_done;
static KP_THREAD_LOCAL void *latest_handle;

static const struct kp_hook *find_hook(const char *symbol);

static int count_loads(struct dl_phdr_info *module, KP_UNUSED size_t size, void *nr_loads)
{
	*(uint64_t *)nr_loads = module->dlpi_adds;
	return 1;
}

struct scan {
	uint64_t nr_loads; /* that are known to be complete */
	bool is_first;
	size_t index;
};

static int scan_module(struct dl_phdr_info *module, KP_UNUSED size_t size, void *context)
{
	struct scan *scan = context;

	/* Another thread's dlopen() lists a module before it has relocated it. */
	if (module->dlpi_adds != scan->nr_loads)
		return 1;
	if (scan->index++ == nr_done) {
		kp_redirect(module, scan->is_first, find_hook);
		nr_done++;
	}
	return 0;
}

/* glibc holds its list's lock around a callback, so that scans take turns and no module goes. */
static int scan_all(struct dl_phdr_info *first, KP_UNUSED size_t size, void *scan)
{
	if (atomic_flag_test_and_set(&is_scanning))
		return -1;
	if (first->dlpi_subs != nr_unloads) {
		nr_unloads = first->dlpi_subs;
		nr_done = 0;
		kp_era++;
	}

	const bool is_whole = !dl_iterate_phdr(scan_module, scan);

	atomic_flag_clear(&is_scanning);
	return is_whole ? 1 : -1;
}

static void *before_dlopen(const struct kp_binding *binding, KP_UNUSED struct kp_call *call)
{
	latest_handle = NULL;
	return binding->target;
}

static void *before_dlsym(const struct kp_binding *binding, struct kp_call *call)
{
	void *(*look_up)(void *, const char *) = binding->target;
	void *handle = call->registers[0];
	const int host_errno = errno;

	if (handle == RTLD_DEFAULT || handle == RTLD_NEXT || handle == latest_handle)
		return binding->target;
	latest_handle = handle;
	for (int tries = 0, result = 0; tries < MAX_TRIES && result != 1; tries++) {
		struct scan scan = { 0 };

		dl_iterate_phdr(count_loads, &scan.nr_loads);
		/* This waits for any dlopen() that is under way, and cannot fail. */
		look_up(RTLD_DEFAULT, "getenv");
		result = dl_iterate_phdr(scan_all, &scan);
	}
	errno = host_errno;
	return binding->target;
}

static const struct kp_hook *find_hook(const char *symbol)
{
	static const struct kp_hook own[] = { { .symbol = "dlopen", .wrap = before_dlopen },
					      { .symbol = "dlsym", .wrap = before_dlsym } };
	const struct kp_hook *hook = wants_openmp ? kp_openmp_hook(symbol) : NULL;

	for (size_t i = 0; i < KP_LENGTH(own); i++)
		if (kp_equal(symbol, own[i].symbol))
			return &own[i];
	return hook || !wants_mpi ? hook : kp_mpi_hook(symbol);
}

static bool is_wanted(const char *kind)
{
	const char *list = getenv("KPSHIM_REGIONS");

	if (!list || !*list)
		return true;
	for (;; list++) {
		const char *end = kp_until(list, ',');

		if (kp_after(list, kind) == end)
			return true;
		if (!*(list = end))
			return false;
	}
}

__attribute__((constructor)) static void start(void)
{
	struct scan scan = { .is_first = true };
	const int host_errno = errno;

	wants_openmp = is_wanted("openmp");
	wants_mpi = is_wanted("mpi");
	if (!&kpshim_api || !(wants_openmp || wants_mpi))
		return;
	kp_bindings_init();
	dl_iterate_phdr(count_loads, &scan.nr_loads);
	dl_iterate_phdr(scan_all, &scan);
	errno = host_errno;
}
