/* The thread table. Locked and safe in a handler, unless noted. */
#pragma once

#include "core/count/direct.h"
#include "preload/meter.h"
#include "preload/shim.h"

/* Past this many, threads that end are folded by name and start routine. */
#define KP_MAX_ROWS 100000
#define KP_THREAD_NAME_SIZE 16

/* What is kept of a thread for good. */
struct kp_record {
	struct kp_record *next, *previous;
	struct kp_thread *live; /* NULL once it has ended */
	struct kp_region *regions;
	const char *routine;
	int64_t start_ns, end_ns;
	pid_t tid; /* 0 until it exists */
	int32_t created_at;
	char name[KP_THREAD_NAME_SIZE];
	uint64_t reading[];
};

/* What it needs while it lives. These are reused and never unmapped. */
struct kp_thread {
	struct kp_region *region; /* the innermost open one, or the root; NULL before the first */
	atomic_uint in_region_call;
	uint32_t nr_ignored_regions; /* begun past a limit, and still open */
	uint64_t region_accounts;
	uint32_t nr_direct; /* its events, if they are one group that user space can read; or 0 */
	kp_page *pages;
	uint64_t *scratch; /* a reading */
	struct kp_meter meter;
	struct kp_record *record;
	struct kp_thread *next_free;
	void *signal_stack;
	uint32_t nr_regions;
	uint32_t nr_destructor_rounds;
	uint32_t nr_openings; /* tells a creator that it comes too late, even after reuse */
	void *start, *argument;
};

struct kp_table {
	struct kp_record *first, *last;
	struct kp_thread *main; /* while the inherited counters are also its own */
	struct kp_meter whole;
	uint64_t *whole_reading;
	uint64_t *main_carry; /* what the first thread did on the inherited counters */
	uint64_t nr_threads;
	bool is_split;
	bool paused;
};

extern struct kp_table kp_table;
extern KP_THREAD_LOCAL struct kp_thread *kp_self;

/* Starts counting, with the caller as the only thread. `inherited` is open and disabled. */
bool kp_threads_start(const struct kp_counters *inherited);
/* Gives the first thread counters of its own. */
void kp_threads_split(void);
/* Brings every record's reading up to date, then the whole's. */
void kp_threads_measure(void);
void kp_threads_pause(bool paused);
/* Whether the inherited copy of this event still counts. */
bool kp_whole_counts(size_t event);

/* A row for a thread that is about to be created, or NULL. */
struct kp_thread *kp_thread_reserve(const char *routine);
void kp_thread_release(struct kp_thread *thread);
/* Gives a thread that has not begun its tid and its counters, switched off. */
void kp_thread_open(struct kp_thread *thread, pid_t tid);
/* In the thread itself. `is_new` is false for one that has run unseen. */
void kp_thread_begin(struct kp_thread *thread, bool is_new);

/* folds.c: threads past KP_MAX_ROWS. */
struct kp_fold {
	struct kp_fold *next, *next_in_bucket;
	struct kp_region *regions;
	const char *routine;
	char name[KP_THREAD_NAME_SIZE];
	int64_t start_ns, end_ns, nr_threads;
	uint64_t cpu_ns;
	struct kp_count counts[];
};

extern struct kp_fold *kp_folds;
/* False without memory. */
bool kp_fold(struct kp_record *record);
void kp_folds_forget(void);
