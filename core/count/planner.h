/* What plan.c, which chooses groups, shares with place.c, which opens their events. */
#pragma once

#include "core/count/counters.h"

struct planner {
	struct kp_plan *plan;
	struct kp_plan_options *options;
	struct kp_arena *arena;
	struct kp_counters *counters;
	struct kp_strings *warnings;
	struct kp_cores cores;
	bool cores_known;
	int kernel_refusal; /* once seen, not asked for again */
	int last_refusal;   /* of a generic hardware event, with its text: many share it */
	const char *last_problem;
	struct kp_group *current;  /* takes the next event, if it fits */
	const char *slots_problem; /* why the leader of packed events was refused */
	bool placed[KP_MAX_EVENTS];
};

/* Finds the event a source: in the current group, in a new one, or in an account. */
void kp_place_event(struct planner *planner, uint32_t index);
/* Call it after the last event. */
void kp_place_witnesses(struct planner *planner);
