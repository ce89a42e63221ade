/* What is kept of threads that have ended. Safe in a signal handler. */
#pragma once

#include "core/report/report.h"
#include "preload/table/regions.h"

/* Past this many, threads that end are folded by name and start routine. */
#define KP_MAX_ROWS 100000

/* A thread's row. Once it is in the log it never changes, so reports read it with no lock. */
struct kp_record {
	const struct kp_record *previous; /* in the log */
	struct kp_region *regions;
	const char *routine;
	uint64_t serial; /* the order of creation, from 0 */
	int64_t start_ns;
	int64_t end_ns; /* KP_NONE while it lives */
	pid_t tid;	/* 0 until it exists */
	int32_t created_at;
	char name[KP_THREAD_NAME_SIZE];
	uint64_t reading[];
};

/* Keeps memory bounded in a server that creates threads for ever. */
struct kp_fold {
	struct kp_fold *next, *next_in_bucket;
	struct kp_region *regions;
	const char *routine;
	char name[KP_THREAD_NAME_SIZE];
	int64_t start_ns, end_ns, nr_threads;
	uint64_t cpu_ns;
	struct kp_count counts[];
};

struct kp_log {
	const struct kp_record *last;
	size_t length;
	struct kp_fold *folds;
};

/* False if it was folded, and its memory is free. */
bool kp_log_add(const struct kp_locked *locked, struct kp_record *record);
/* The log as it is now: only the folds need copying. */
struct kp_log kp_log_copy(const struct kp_locked *locked, struct kp_arena *arena);
void kp_log_forget(const struct kp_locked *locked);
