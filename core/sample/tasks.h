/* The rows of threads that are known from the kernel's records alone. */
#pragma once

#include "core/report/model.h"

/* Later threads get no row, and their counts are unattributed. */
#define KP_MAX_TASKS 500000

struct kp_task_facts {
	size_t parent;	  /* a row, or KP_NOT_FOUND */
	int64_t named_ns; /* when it took its own name, or KP_NONE */
};

/* Zero it, and set `report`. Rows are positions in report->threads; times are the rows' own. */
struct kp_tasks {
	struct kp_report *report;
	struct kp_index tids, names;
	KP_LIST(size_t) rows; /* the latest thread with each tid */
	KP_LIST(struct kp_task_facts) facts;
};

/* Adds the thread if it is new. KP_NOT_FOUND past the limit. */
size_t kp_tasks_row(struct kp_tasks *tasks, uint32_t pid, uint32_t tid, int64_t at_ns);
void kp_tasks_fork(struct kp_tasks *tasks, uint32_t pid, uint32_t tid, uint32_t parent_tid,
		   int64_t at_ns);
void kp_tasks_name(struct kp_tasks *tasks, uint32_t pid, uint32_t tid, const char *name,
		   bool by_exec, int64_t at_ns);
void kp_tasks_exit(struct kp_tasks *tasks, uint32_t pid, uint32_t tid, int64_t at_ns);
/* How many processes the report's rows belong to. */
int64_t kp_count_processes(struct kp_report *report);
/* Names the threads whose parents' names came out of order. */
void kp_tasks_settle(struct kp_tasks *tasks);
