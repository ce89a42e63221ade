/* From a census to a report, one row at a time. Under the output's lock. */
#pragma once

#include "preload/report/output.h"

struct kp_occasion {
	const char *trigger;
	int64_t exit_code;
	int64_t signal;
	struct kp_delivery delivery;
};

/* Reads every counter and writes a report. Gives whether it arrived. */
bool kp_gather(const struct kp_occasion *occasion);
/* At the start of an image. */
void kp_gather_init(void);
