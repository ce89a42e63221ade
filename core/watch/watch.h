/* Counting from outside: a command that we start, a running process, CPUs or a cgroup. */
#pragma once

#include "core/count/counters.h"
#include "core/report/model.h"
#include "core/sample/ring.h"
#include "core/watch/handle.h"
#include "core/watch/kin.h"

#include <sys/resource.h>

#define KP_MAX_INTERVALS 10000
#define KP_MAX_INTERVAL_THREADS 32

enum kp_subject {
	KP_WATCH_TOTALS, /* the next child's tree, as one sum, with the events that take no slot */
	KP_WATCH_TREE,	 /* the next child's tree, thread by thread */
	KP_WATCH_PROCESS,
	KP_WATCH_CPUS,
};

struct kp_sampling {
	bool wanted;
	const char *event;	    /* NULL: cycles, or cpu-clock without a PMU */
	uint64_t frequency, period; /* one of them */
	uint32_t stack_size;
	bool off_cpu; /* with or without `wanted` */
};

struct kp_watch_spec {
	enum kp_subject subject;
	const char *events;
	enum kp_source source;
	const char *forbidden;	/* see kp_plan_options */
	struct kp_numbers pids; /* each once */
	bool with_tree;		/* and the descendants that they have already */
	bool keeps_titles;
	const char *cpus; /* as in 0,2-3; NULL for all */
	int cgroup;	  /* its directory, or -1 */
	struct kp_sampling sampling;
};

struct kp_watch;

/* What each kind of subject does. */
struct kp_watcher {
	void (*start)(struct kp_watch *watch);
	void (*expect)(struct kp_watch *watch, pid_t pid);
	void (*poll)(struct kp_watch *watch);
	/* Fills `change` with what happened since the last call. */
	void (*measure)(struct kp_watch *watch);
	/* Brings the rows and totals up to date. */
	void (*settle)(struct kp_watch *watch, bool is_final);
	void (*close)(struct kp_watch *watch);
	/* Gives `change` its threads, with counts from `spare_counts` while they last. */
	void (*split)(struct kp_watch *watch);
};

struct kp_watch {
	struct kp_report report;
	struct kp_watch_spec spec;
	KP_LIST(struct kp_handle) processes; /* those of spec.pids, then their descendants */
	const char *left_out;		     /* the warning that descendants are, or NULL */
	struct kp_events events;
	struct kp_rings rings;	    /* poll them, and call kp_watch_poll() */
	struct kp_row change;	    /* the latest interval */
	struct kp_count *sums;	    /* of all intervals */
	const struct rusage *usage; /* the child's, once it has been waited for */
	int patience_ms;	    /* kp_watch_poll() is due after this long at most; or 0 */
	int64_t quickest_ns;	    /* of all readings */
	size_t nr_kept;		    /* intervals, ever */
	KP_LIST(struct kp_count *) spare_counts; /* of the threads of old intervals */
	const struct kp_watcher *watcher;
	void *state;
};

/* kp_watch_close() is due also after a failure. The watch must not move. */
int kp_watch_open(struct kp_watch *watch, const struct kp_watch_spec *spec, struct kp_error *err);
/* Time counts from here. A child's counters start at its exec. */
void kp_watch_start(struct kp_watch *watch, uint64_t run_id);
/* Names that child, which must wait for this before its exec. */
void kp_watch_expect(struct kp_watch *watch, pid_t pid);
void kp_watch_poll(struct kp_watch *watch);
/* Whether all the processes of spec.pids have. */
bool kp_watch_has_ended(const struct kp_watch *watch);
/* reading.c: if we were held up, the counts are of a later time: the interval ends anew. */
void kp_watch_read_in_time(struct kp_watch *watch, void (*read_all)(struct kp_watch *));
/* Ends an interval, and leaves it in watch->change. */
void kp_watch_measure(struct kp_watch *watch);
/* Finds its threads, and adds that interval to the report, which holds the latest KP_MAX_INTERVALS.
 */
void kp_watch_keep_interval(struct kp_watch *watch);
/* Makes the report's rows and totals those of the last measurement. */
void kp_watch_settle(struct kp_watch *watch, bool is_final);
void kp_watch_close(struct kp_watch *watch);

/* For the kinds of subject. */
/* `list` NULL means every CPU that is online. */
int kp_cpus_parse(struct kp_arena *arena, const char *list, struct kp_numbers *cpus,
		  struct kp_error *err);
/* Those on which the watched tasks can run. */
int kp_cpus_for_tasks(struct kp_watch *watch, struct kp_numbers *cpus, struct kp_error *err);
bool kp_cpu_list_has(const char *list, int32_t cpu);
int kp_watch_cpus(struct kp_watch *watch, struct kp_error *err);
int kp_watch_tasks(struct kp_watch *watch, struct kp_error *err);
