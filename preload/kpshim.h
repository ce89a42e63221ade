/*
 * Regions, snapshots and counter reads for programs that run under libkpshim.so. See kpshim(3).
 * Link with -ldl before glibc 2.34. Without the shim, each call is a load and a branch.
 *
 * SPDX-License-Identifier: MIT
 */
#ifndef KPSHIM_H
#define KPSHIM_H

#include <dlfcn.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct kpshim_counter {
	const char *name; /* as in KPSHIM_EVENTS; valid until the process ends */
	uint64_t value;	  /* scaled; meaningless unless `known` */
	uint64_t raw;
	uint64_t enabled_ns;
	uint64_t running_ns;
	int known;
};

/* What the shim offers, as the symbol kpshim_api. Later releases only append to it. */
struct kpshim_functions {
	size_t size;
	void (*region_begin)(const char *name);
	void (*region_end)(const char *name);
	void (*snapshot)(void);
	void (*pause)(void);
	void (*resume)(void);
	size_t (*read)(struct kpshim_counter *counters, size_t capacity, size_t counter_size);
};

#ifndef KPSHIM_IMPLEMENTATION

static const struct kpshim_functions *kpshim_loaded;

/* A weak symbol would not do: the linker settles it for good in a program that is not PIE. */
__attribute__((constructor(101))) static void kpshim_look_for_shim(void)
{
#ifdef __cplusplus
	kpshim_loaded = static_cast<const kpshim_functions *>(dlsym(nullptr, "kpshim_api"));
#else
	kpshim_loaded = (const struct kpshim_functions *)dlsym(NULL, "kpshim_api");
#endif
	if (!kpshim_loaded)
		dlerror();
}

/* Regions nest, and belong to the calling thread. The name is copied. */
static __inline__ void kpshim_region_begin(const char *name)
{
	if (kpshim_loaded)
		kpshim_loaded->region_begin(name);
}

static __inline__ void kpshim_region_end(const char *name)
{
	if (kpshim_loaded)
		kpshim_loaded->region_end(name);
}

/* Writes a report now, as the snapshot signal does. */
static __inline__ void kpshim_snapshot(void)
{
	if (kpshim_loaded)
		kpshim_loaded->snapshot();
}

/* Stops and restarts counting in all threads of the process. These calls do not nest. */
static __inline__ void kpshim_pause(void)
{
	if (kpshim_loaded)
		kpshim_loaded->pause();
}

static __inline__ void kpshim_resume(void)
{
	if (kpshim_loaded)
		kpshim_loaded->resume();
}

/* The calling thread's counts so far. Gives how many it filled: 0 without the shim. */
static __inline__ size_t kpshim_read(struct kpshim_counter *counters, size_t capacity)
{
	return kpshim_loaded ? kpshim_loaded->read(counters, capacity, sizeof(*counters)) : 0;
}

#endif

#ifdef __cplusplus
}

/* A region that lasts as long as this object. `name` must last as long too. */
class kpshim_scope
{
      public:
	explicit kpshim_scope(const char *name) : name_(name)
	{
		kpshim_region_begin(name_);
	}
	~kpshim_scope()
	{
		kpshim_region_end(name_);
	}
	kpshim_scope(const kpshim_scope &) = delete;
	kpshim_scope &operator=(const kpshim_scope &) = delete;

      private:
	const char *name_;
};
#endif

#endif
