/* The events that the simulator can count. */
#pragma once

#include "core/report/report.h"

struct kp_simulated_event {
	struct kp_column column;
	uint32_t quantities; /* it is the sum of these bits of enum kp_quantity_index; or 0 */
};

struct kp_simulated_events {
	struct kp_simulated_event *items;
	size_t length, capacity;
};

/* NULL means the defaults. What cannot be counted is unavailable, and has a line in `warnings`. */
struct kp_simulated_events kp_simulated_events(struct kp_arena *arena, const char *list,
					       struct kp_strings *warnings);
