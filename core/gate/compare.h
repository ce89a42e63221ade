/* Two sets of runs of one benchmark, held against limits. */
#pragma once

#include "core/base/error.h"
#include "core/gate/statistics.h"
#include "core/report/repeats.h"

/* By how much an event may rise. */
struct kp_limit {
	const char *subject; /* EVENT, or REGION:EVENT */
	const char *text;
	double amount; /* a fraction of the baseline, or in the event's unit */
	bool is_relative;
	bool is_time;
	bool is_shared; /* with other benchmarks, so this one need not have its subject */
};

struct kp_limits {
	struct kp_limit *items;
	size_t length, capacity;
};

/* A value of `shift` is NaN on a side that lacks the benchmark. */
struct kp_finding {
	const char *label; /* as a limit's subject */
	const char *region, *event, *unit;
	bool is_exact;
	struct kp_shift shift;
	const struct kp_limit *limit; /* or NULL, and then there is no verdict */
	enum kp_verdict verdict;
	bool wants_runs; /* more of them could settle it */
	size_t runs_needed;
	const char *advice;
};

/* A value is NaN on the side that lacks the row. */
struct kp_mover {
	enum kp_grouping kind;
	const char *name;
	const char *module; /* this and `has_symbol` are as in a kp_function */
	bool has_symbol;
	const struct kp_finding *total;
	double base, changed;
	double at_most; /* on a side that lacks a function only as it was small */
};

struct kp_movers {
	struct kp_mover *items;
	size_t length, capacity;
};

/* What the benchmarks of a gate have in common. */
struct kp_terms {
	const char *paths[2]; /* the baseline first */
	double tail;	      /* the chance of a false alarm that each limit may take */
	bool is_paired;
	bool has_by;
	enum kp_grouping by; /* the only kind of mover to list */
	size_t top;	     /* movers of each kind, for each event; or 0 */
};

enum kp_standing {
	KP_COMPARED,
	KP_MEASURED, /* there is no baseline at all */
	KP_NEW,
	KP_REMOVED,
	KP_NOT_RUN,
	KP_FAILED
};

/* Zero it, and set the first members. */
struct kp_comparison {
	const struct kp_terms *terms;
	const char *name;
	const struct kp_report *reports[2]; /* merges with their repeats, or NULL */
	struct kp_limits limits;
	bool expects_failure; /* so it is no crash, and worth no warning */
	enum kp_standing standing;
	const char *failure;

	struct kp_arena arena;
	KP_LIST(struct kp_finding) findings; /* the limited ones first */
	struct kp_movers movers;
	size_t nr_unlisted; /* movers past `top` */
	struct kp_strings warnings;
	enum kp_verdict verdict; /* the worst */
	bool has_limits;
	bool is_exact; /* both sides are simulated */
	bool varies;   /* and yet a count differs from run to run */
};

/* An amount is a time if its event is. */
int kp_check_limit_unit(const struct kp_limit *limit, bool is_time, struct kp_error *err);
/* Fills the findings. If the sides cannot be compared, the standing becomes KP_FAILED. */
void kp_compare(struct kp_comparison *comparison);
/* The finding that decides the verdict, or else the leading event's. NULL if there is none. */
const struct kp_finding *kp_deciding_finding(const struct kp_comparison *comparison);
/* How often a side was run. */
size_t kp_comparison_rounds(const struct kp_comparison *comparison, size_t side,
			    const struct kp_finding *finding);

/* likeness.c */
int kp_check_likeness(struct kp_comparison *comparison, struct kp_error *err);

/* series.c */
/* Mutexes and the lengths of paths move simulated counts by less than this share. */
#define KP_REPEATING_SPREAD 1e-4
struct kp_values kp_values_of(const struct kp_series *series);
/* Whether simulated counts are as good as the same in each run. */
bool kp_series_repeats(const struct kp_series *series);
/* By the method that fits how the runs were made. */
struct kp_shift kp_shift_of_series(struct kp_comparison *comparison,
				   const struct kp_series *const series[2], double tail,
				   bool by_ratio);
/* The total of an EVENT, or the series of a REGION:EVENT. NULL if there is none. */
const struct kp_series *kp_find_subject(const struct kp_report *report, const char *subject);

/* movers.c: follows kp_compare(). */
void kp_find_movers(struct kp_comparison *comparison);
