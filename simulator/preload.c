/* Stands in for the shim in a simulated program: it passes the calls of kpshim.h to the tool. */
#define KPSHIM_IMPLEMENTATION
#include "preload/kpshim.h"
#include "simulator/ledger.h"

#include <valgrind/valgrind.h>

void kpshim_region_begin(const char *name);
void kpshim_region_end(const char *name);
void kpshim_snapshot(void);
void kpshim_pause(void);
void kpshim_resume(void);

void kpshim_region_begin(const char *name)
{
	VALGRIND_DO_CLIENT_REQUEST_STMT(KP_REQUEST_BEGIN, name, 0, 0, 0, 0);
}

void kpshim_region_end(const char *name)
{
	VALGRIND_DO_CLIENT_REQUEST_STMT(KP_REQUEST_END, name, 0, 0, 0, 0);
}

void kpshim_snapshot(void)
{
	VALGRIND_DO_CLIENT_REQUEST_STMT(KP_REQUEST_SNAPSHOT, 0, 0, 0, 0, 0);
}

void kpshim_pause(void)
{
	VALGRIND_DO_CLIENT_REQUEST_STMT(KP_REQUEST_PAUSE, 0, 0, 0, 0, 0);
}

void kpshim_resume(void)
{
	VALGRIND_DO_CLIENT_REQUEST_STMT(KP_REQUEST_RESUME, 0, 0, 0, 0, 0);
}

static size_t read_counters(struct kpshim_counter *counters, size_t capacity, size_t counter_size)
{
	return VALGRIND_DO_CLIENT_REQUEST_EXPR(0, KP_REQUEST_READ, counters, capacity, counter_size,
					       0, 0);
}

const struct kpshim_functions kpshim_api = {
	sizeof(kpshim_api), kpshim_region_begin, kpshim_region_end, kpshim_snapshot,
	kpshim_pause,	    kpshim_resume,	 read_counters,
};
