/* The Trace Event JSON format, which Perfetto's UI opens. */
#pragma once

#include "core/report/merge.h"
#include "formats/rates.h"

#include <stdio.h>

/* Zero it, and set `file`. */
struct kp_trace {
	FILE *file;
	struct kp_arena arena;
	struct kp_axis axis;
	struct kp_index processes, pids;
	KP_LIST(int64_t) numbers; /* the trace's pid for each process */
	struct kp_rates rates;
	const char *clock;
	int64_t moment_stride, shortest_wait_ns; /* the highest of any report */
	bool has_events, has_several_boots;
};

/* Names, lifetimes and samples from a process's last report, rates from intervals, GPU contexts. */
void kp_trace_add(struct kp_trace *trace, const struct kp_report *report);
/* Rates from a report that holds the change over [start_ns, end_ns) of its own time. */
void kp_trace_add_change(struct kp_trace *trace, const struct kp_report *change, int64_t start_ns,
			 int64_t end_ns);
void kp_trace_finish(struct kp_trace *trace);
