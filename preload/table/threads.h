/* The live threads and their meters. Safe in a signal handler. */
#pragma once

#include "core/count/direct.h"
#include "preload/table/log.h"

/* What a thread needs while it lives. These are reused and never unmapped. */
struct kp_thread {
	struct kp_region *region; /* the innermost open one, or the root; NULL before the first */
	uint32_t nr_ignored_regions; /* begun past a limit, and still open */
	uint32_t nr_direct; /* its events, if they are one group that user space can read; or 0 */
	uint64_t region_accounts;
	kp_page *pages;
	const volatile uint32_t *is_same_process;
	uint32_t nr_regions;
	uint32_t nr_destructor_rounds;
	struct kp_meter meter;
	struct kp_record *record;
	uint64_t *reported; /* or NULL */
	struct kp_thread *next, *previous;
	struct kp_thread *older; /* among all that were ever made */
	atomic_int tid;		 /* 0 unless it lives */
	void *signal_stack;
	/* From the call that creates it to its start. */
	struct kp_launch {
		struct kp_thread *next;
		const void *start; /* NULL once it has begun */
		pthread_t id, *host_id;
		atomic_uint_fast64_t handover;
	} launch;
};

struct kp_table {
	struct kp_thread *live;
	struct kp_thread *main; /* while the inherited counters are also its own */
	struct kp_meter whole;
	uint64_t *whole_reading;
	uint64_t *whole_reported; /* or NULL */
	uint64_t *main_carry;	  /* what the first thread did on the inherited counters */
	uint64_t nr_live, nr_rows;
	int64_t started_ns; /* monotonic */
	int64_t started_realtime_ns;
	bool is_split;
	bool paused;
	bool has_gap; /* every count misses some work */
};

extern KP_HIDDEN KP_THREAD_LOCAL struct kp_thread *kp_self;

struct kp_table *kp_table(const struct kp_locked *locked);
/* The newest of all that were ever made. Needs no lock; only `older` and `tid` may be read. */
const struct kp_thread *kp_newest_thread(void);

/* What a forked child takes over from its parent's table. */
struct kp_legacy {
	struct kp_counters counters;
	bool paused;
};

/* Regions that were open at the fork, and may be ended without a warning. */
extern KP_HIDDEN KP_THREAD_LOCAL uint32_t kp_nr_inherited_regions;

/* In the child, before its table is forgotten. */
struct kp_legacy kp_threads_legacy(void);
/* Starts counting, with the caller as the only thread. `inherited` is open and disabled. */
bool kp_threads_start(const struct kp_locked *locked, const struct kp_counters *inherited);
/* Gives the first thread counters of its own. */
void kp_threads_split(const struct kp_locked *locked);
void kp_threads_pause(const struct kp_locked *locked, bool paused);

/* Of this process's thread with that serial number. A run's first thread keeps the list's order. */
uint32_t kp_thread_first_group(uint64_t serial);
/* A row for a thread that is about to be created, or NULL. */
struct kp_thread *kp_thread_reserve(const struct kp_locked *locked, const char *routine);
void kp_thread_release(const struct kp_locked *locked, struct kp_thread *thread);
/* Gives a thread its tid and its counters, switched off. `nr_tasks` is as for kp_fds_borrow(). */
void kp_thread_open(const struct kp_locked *locked, struct kp_thread *thread, pid_t tid,
		    int64_t nr_tasks);
/* In the thread itself, once it is open. `is_new` is false for one that has run unseen. */
void kp_thread_begin(const struct kp_locked *locked, struct kp_thread *thread, bool is_new);
/* Brings its record's name and reading up to date. That reading is its meter's alone. */
void kp_thread_measure(const struct kp_locked *locked, struct kp_thread *thread, bool is_caller);
/* Turns its meter's reading into its row's. */
void kp_thread_adjust(const struct kp_thread *thread, uint64_t *reading);
