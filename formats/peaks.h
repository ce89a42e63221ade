/* The highest rate of an event over a report's intervals. */
#pragma once

#include "core/report/model.h"

struct kp_peak {
	double rate; /* in a second; NaN if no interval has the event */
	int64_t start_ns, end_ns;
	size_t first, end; /* the intervals that reach into that time are among these */
};

/* A sliver of an interval has no rate of its own, so it is one span with its neighbour. */
bool kp_joins_previous(const struct kp_rows *intervals, size_t at);
/* Where spans overlap, as those of several ranks do, their rates add up. */
struct kp_peak kp_peak_of(const struct kp_report *report, size_t event);
