/* Figures that follow from several counts: CPUs used, IPC, GHz miss rates and top-down shares. */
#pragma once

#include "core/report/topdown.h"

/* counts[event] / counts[divisor] x factor. */
struct kp_ratio {
	const char *label; /* NULL if the event has no derived figure */
	size_t event;
	size_t divisor; /* KP_NOT_FOUND: the elapsed time */
	double factor;
	bool is_percent;
	struct kp_share share; /* if it has terms, it stands for the quotient */
};

struct kp_ratio kp_ratio_for(const struct kp_report *report, size_t event);
/* NaN where a side is unknown or partial, or the divisor is 0. */
double kp_ratio_value(const struct kp_ratio *ratio, const struct kp_count *counts,
		      int64_t elapsed_ns);
