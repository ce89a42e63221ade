/* The one model that every source fills and every output reads. docs/report-format.md explains it.
 */
#pragma once

#include "core/base/arena.h"

#define KP_FORMAT_NAME "kpshim-report"
#define KP_FORMAT_VERSION 1
/* In a signed field: does not apply, or is not known. */
#define KP_NONE INT64_C(-1)

/* What a sum remembers of its terms, to estimate those that never got a counter. See count.c. */
struct kp_evidence {
	uint64_t estimate; /* for `starved_ns`, and a part of `estimated` */
	uint64_t peer_value, peer_ns;
	uint32_t nr_peers;
	uint32_t longest_starved_ns;
};

/* All zero is unknown. */
struct kp_count {
	uint64_t value;
	uint64_t raw;
	uint64_t enabled_ns;
	uint64_t running_ns;
	uint64_t samples;
	uint64_t estimated; /* the part of `value` that stands for rows which never got a counter */
	/* The time of such rows. In a null or partial count, it is set only if nothing else lacks.
	 */
	uint64_t starved_ns;
	struct kp_evidence evidence;
	const char *reason; /* why it is unknown */
	const char *source; /* only where it differs from the event's */
	bool known;
	bool partial;
	bool has_raw;
	bool has_times;
	bool has_samples;
	bool absent;	   /* the event does not apply to this row */
	bool adds_nothing; /* it is unknown, but a sum misses no work for that */
};

struct kp_column {
	const char *name;
	const char *status;
	const char *source;
	const char *scope;
	const char *unit;
	const char *scale; /* decimal text: value x scale is in `unit` */
	const char *reason;
	int64_t group;
};

struct kp_metric {
	const char *name;
	double real;
	int64_t integer;
	bool is_integer;
};

/* How much of one sampled event fell on one stack. */
struct kp_weight {
	int64_t stack;
	int64_t event;
	int64_t samples;
	int64_t value;
};

/* When one sample was taken, or one wait began. */
struct kp_moment {
	int64_t at_ns;
	int64_t stack;
	int64_t event;
	int64_t length_ns; /* of a wait; else KP_NONE */
};

struct kp_rows {
	struct kp_row *items;
	size_t length;
	size_t capacity;
};

struct kp_row {
	int64_t pid;
	int64_t tid;
	int64_t cpu;
	int64_t id;
	int64_t rank;
	int64_t start_ns;
	int64_t end_ns;
	int64_t calls;
	int64_t elapsed_ns;	   /* a region's wall time */
	int64_t min_ns, max_ns;	   /* of one call */
	int64_t slowest_thread_ns; /* in a rank's region */
	int64_t nr_threads;	   /* in a row that stands for several */
	int64_t created_at;
	const char *name;
	const char *program;
	const char *command; /* its process's title; or command, where a report holds several */
	const char *benchmark;
	const char *start_routine;
	const char *state;
	struct kp_count *counts; /* one for each of the report's events */
	struct kp_rows regions;
	struct kp_rows cpus;
	struct kp_rows threads; /* of an interval: those that did most in it */
	KP_LIST(struct kp_metric) metrics;
	KP_LIST(struct kp_weight) profile;
	KP_LIST(struct kp_moment) moments;
};

#define KP_BLANK_ROW                                    \
	((struct kp_row){ .pid = KP_NONE,               \
			  .tid = KP_NONE,               \
			  .cpu = KP_NONE,               \
			  .id = KP_NONE,                \
			  .rank = KP_NONE,              \
			  .start_ns = KP_NONE,          \
			  .end_ns = KP_NONE,            \
			  .calls = KP_NONE,             \
			  .elapsed_ns = KP_NONE,        \
			  .min_ns = KP_NONE,            \
			  .max_ns = KP_NONE,            \
			  .slowest_thread_ns = KP_NONE, \
			  .nr_threads = KP_NONE,        \
			  .created_at = KP_NONE })

struct kp_process {
	int64_t pid;
	int64_t ppid;
	const char *executable;
	struct kp_strings command;
	const char *started_at;
	int64_t started_monotonic_ns;
	int64_t elapsed_ns;
	int64_t exit_code;
	int64_t signal;
	int64_t rank;
	int64_t max_rss_bytes;
};

struct kp_host {
	const char *name;
	const char *kernel;
	const char *arch;
	const char *cpu;
	int64_t nr_cpus;
	int64_t perf_event_paranoid; /* -1 is a level, so INT64_MIN is "unknown" */
	const char *simulator;	     /* the engine, its version and its cache model */
};

struct kp_tag {
	const char *key;
	const char *value;
};

struct kp_tags {
	struct kp_tag *items;
	size_t length;
	size_t capacity;
};

struct kp_columns {
	struct kp_column *items;
	size_t length;
	size_t capacity;
};

struct kp_stacks {
	struct kp_strings *items;
	size_t length;
	size_t capacity;
};

struct kp_report {
	struct kp_arena arena; /* owns whatever the report does not borrow */
	const char *run_id;
	const char *benchmark;
	const char *trigger;
	const char *clock;
	const char *target;	      /* what was watched */
	const char *batch_started_at; /* earlier runs in the same directory are superseded */
	bool final;
	int64_t sequence;
	int64_t nr_runs;
	int64_t nr_processes;
	int64_t nr_commands; /* that a merge adds up, and their ranks */
	int64_t nr_ranks;
	int64_t nr_top_functions; /* profiles keep only so many of each event */
	int64_t lost_records;
	int64_t moment_stride;	  /* only one sample in so many has a moment */
	int64_t shortest_wait_ns; /* shorter waits have none */
	struct kp_process process;
	struct kp_host host;
	struct kp_tags tags;
	struct kp_tags metric_units; /* by the metric's name, as its definition spells them */
	struct kp_columns events;
	struct kp_count *totals;
	struct kp_count *unattributed; /* NULL in a report without threads */
	struct kp_rows threads;
	struct kp_rows cpus;
	struct kp_rows intervals;
	struct kp_rows contexts;
	struct kp_stacks stacks;
	struct kp_strings warnings;
	struct kp_repeats *repeats; /* of a merge, or NULL */
};

/* Everything below is safe in a signal handler. */
void kp_report_init(struct kp_report *report, const char *trigger);
void kp_report_deinit(struct kp_report *report);
#define kp_report_warn(report, ...) \
	kp_strings_addf(&(report)->arena, &(report)->warnings, __VA_ARGS__)

/* raw x enabled / running, in 128 bits; unknown if the event never ran, or barely. */
struct kp_count kp_count_scaled(uint64_t raw, uint64_t enabled_ns, uint64_t running_ns);
struct kp_count kp_count_exact(uint64_t value);
/*
 * `sum` starts as KP_EMPTY_SUM. An unknown term makes it partial, or leaves it unknown. One that
 * only never got a counter is estimated instead, if the others give enough to go by.
 */
#define KP_EMPTY_SUM ((struct kp_count){ .absent = true })
void kp_count_add(struct kp_count *sum, const struct kp_count *term);
/* As if the terms of `part`, which is a sum, were added one by one. */
void kp_count_join(struct kp_count *sum, const struct kp_count *part);
/* What a larger sum may yet estimate. */
uint64_t kp_count_unestimated_ns(const struct kp_count *count);
/* Makes a known count partial if it `lacks` work that no estimate can stand for. */
void kp_count_mark_partial(struct kp_count *count, bool lacks);
/* An estimate stands for at most this many times the time that it rests on. */
#define KP_MAX_STRETCH 8
/* Corrects `whole`, one scaled count of all the rows and more, for rows that never got a counter.
 */
void kp_count_reconcile(const struct kp_count *rows, struct kp_count *whole);
#define KP_UNKNOWN_REST \
	((struct kp_count){ .reason = "no count of the whole shows what the threads' rows lack" })
/* Settles total = rows + unattributed. `whole` is an independent count of it all, if known. */
void kp_count_balance(const struct kp_count *rows, const struct kp_count *whole,
		      struct kp_count *total, struct kp_count *unattributed);
/* The same, where `total` and `unattributed` hold the sums of those of several reports. */
void kp_count_rebalance(const struct kp_count *rows, struct kp_count *total,
			struct kp_count *unattributed);

void kp_host_read(struct kp_arena *arena, struct kp_host *host);
int64_t kp_read_paranoid(void);
/* Takes "key=value,...". What is no such pair goes to `warnings`. */
void kp_tags_parse(struct kp_arena *arena, const char *list, struct kp_tags *tags,
		   struct kp_strings *warnings);

#define KP_TIMESTAMP_SIZE 32
void kp_format_timestamp(int64_t realtime_ns, char text[KP_TIMESTAMP_SIZE]);
