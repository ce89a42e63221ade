/* Puts the times of several reports on one clock: the monotonic one of the first. */
#pragma once

#include "core/report/model.h"

struct kp_axis {
	bool is_set;
	int64_t boot_ns; /* that clock's zero, in real time */
};

/* What to add to the report's times. */
int64_t kp_axis_origin(struct kp_axis *axis, const struct kp_report *report);
/* A report's time while merging: offset, so that none is mistaken for KP_NONE. */
int64_t kp_axis_place(int64_t origin_ns, int64_t ns);
/* Makes placed times count from the first start again; recordings alone keep their clock. */
void kp_axis_settle(const struct kp_axis *axis, struct kp_report *merged, int64_t first_ns);
