/* Which events a benchmark's limits need, and which of them the simulator can count. */
#pragma once

#include "cli/bench/suite.h"

struct kp_limited_event {
	const char *name; /* NULL for elapsed and max-rss, which every real run has */
	bool is_time;
	bool can_be_simulated;
};

/* Finds the event in EVENT or REGION:EVENT. */
int kp_limited_event(const char *subject, struct kp_limited_event *event, struct kp_error *err);
/* The recipe's limits that simulated runs decide, or those that timed runs do. */
struct kp_limits kp_limits_for(const struct kp_recipe *recipe, bool simulated);
/* The events to count in those runs, as a list for -e. */
const char *kp_events_for(const struct kp_recipe *recipe, bool simulated);
