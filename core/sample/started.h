/* When the process that has a pid now began. */
#pragma once

#include "core/base/base.h"

/* On CLOCK_BOOTTIME, or -1. */
int64_t kp_started_after_boot(uint32_t pid);
/* On the monotonic clock, or -1. */
int64_t kp_started_at(uint32_t pid);
