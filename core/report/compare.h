/* Two sets of runs, held against limits. */
#pragma once

#include "core/base/error.h"
#include "core/report/catalog.h"
#include "core/report/statistics.h"

/* By how much an event may rise. */
struct kp_limit {
	const char *event;
	const char *text;
	double amount; /* a fraction of the baseline, or in the event's unit */
	bool is_relative;
	bool is_time;
};

struct kp_side {
	const char *path;
	struct kp_catalog *catalog;
	const struct kp_report *report; /* the median runs, grouped by routine */
};

struct kp_finding {
	const char *event;
	const char *unit;
	struct kp_shift shift;
	const struct kp_limit *limit; /* or NULL, and then there is no verdict */
	enum kp_verdict verdict;
	size_t runs_needed;
	const char *advice;
};

enum kp_mover_kind {
	KP_THREAD_MOVER,
	KP_REGION_MOVER,
	KP_FUNCTION_MOVER,
	KP_NR_MOVER_KINDS
};

extern const char *const kp_mover_kind_names[KP_NR_MOVER_KINDS];

/* A value is NaN on the side that lacks the thread, region or function. */
struct kp_mover {
	enum kp_mover_kind kind;
	const char *name;
	const char *module; /* this and `has_symbol` are as in a kp_function */
	bool has_symbol;
	const struct kp_finding *finding;
	double base, changed;
};

/* Zero it, and set `sides`: the baseline first. `by` and `top` are optional. */
struct kp_comparison {
	struct kp_side sides[2];
	enum kp_mover_kind by; /* with `has_by`, the only kind to list */
	bool has_by;
	size_t top; /* movers of each kind, for each event */
	struct kp_arena arena;
	KP_LIST(struct kp_finding) findings;
	KP_LIST(struct kp_mover) movers;
	size_t nr_unlisted; /* movers past `top` */
	struct kp_strings warnings;
	enum kp_verdict verdict; /* the worst */
	bool has_limits;
	bool is_exact; /* both sides are simulated */
};

/* Fails if a limit is on an event that cannot be compared, or only some runs are simulated. */
int kp_compare(struct kp_comparison *comparison, const struct kp_limit *limits, size_t nr_limits,
	       struct kp_error *err);
/* movers.c: the part of kp_compare() that follows the findings. */
void kp_find_movers(struct kp_comparison *comparison);
