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

/* A value is NaN on the side that lacks the thread or region. */
struct kp_mover {
	const char *name;
	const struct kp_finding *finding;
	double base, changed;
	bool is_region;
};

/* Zero it, and set `sides`: the baseline first. */
struct kp_comparison {
	struct kp_side sides[2];
	struct kp_arena arena;
	KP_LIST(struct kp_finding) findings;
	KP_LIST(struct kp_mover) movers;
	struct kp_strings warnings;
	enum kp_verdict verdict; /* the worst */
	bool has_limits;
};

/* Fails if a limit is on an event that cannot be compared. */
int kp_compare(struct kp_comparison *comparison, const struct kp_limit *limits, size_t nr_limits,
	       struct kp_error *err);
