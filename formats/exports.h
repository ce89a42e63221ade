/* The formats that other tools read. Each takes merged reports. */
#pragma once

#include "core/report/merge.h"
#include "core/report/repeats.h"

#include <stdio.h>

/* One benchmark or command. */
struct kp_result {
	const struct kp_report *report;
	const char *name;
	const char *failure; /* as in "exit status 1", or NULL */
};

enum kp_interval_rows {
	KP_NO_INTERVALS,
	KP_WHOLE_INTERVALS,
	KP_INTERVAL_THREADS,
	KP_INTERVAL_CPUS,
};

struct kp_export {
	FILE *file;
	const struct kp_report *report; /* the sum of all, which has every event */
	KP_LIST(struct kp_result) results;
	enum kp_grouping by;
	enum kp_interval_rows intervals; /* for CSV, in place of `by` */
	size_t event; /* of `report`: the one that the user chose, or KP_NOT_FOUND */
};

/* The total misses some work, in the median run or in another. */
static inline bool kp_result_is_partial(const struct kp_result *result, size_t event)
{
	const struct kp_report *report = result->report;
	const struct kp_series *series = report->repeats
						 ? kp_repeats_find(report->repeats, KP_TOTAL, NULL,
								   report->events.items[event].name)
						 : NULL;

	return report->totals[event].known &&
	       (report->totals[event].partial || (series && series->partial));
}

/* A part of the total stands for threads that never got a counter. */
static inline bool kp_result_is_estimated(const struct kp_result *result, size_t event)
{
	return result->report->totals[event].estimated;
}

void kp_write_csv(const struct kp_export *export);
void kp_write_perf_stat(const struct kp_export *export);
void kp_write_bencher(const struct kp_export *export);
void kp_write_github(const struct kp_export *export);
void kp_write_prometheus(const struct kp_export *export);
/* Stacks start at their thread or group, if `by` is a grouping of threads. */
void kp_write_folded(const struct kp_export *export);
