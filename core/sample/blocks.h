/*
 * Time off the CPU. A thread is sampled as it leaves the CPU, and the record of that switch says
 * whether it was preempted. If not, it waits in that stack until it is switched in again.
 */
#pragma once

#include "core/sample/scene.h"

struct kp_block {
	size_t sampled; /* the hit of a sample whose switch is still to come, plus 1; or 0 */
	size_t hit;
	uint64_t start, counted_until;
	bool is_open;
};

/* Set `scene`, whose `wait_event` takes the time, and start `change` as KP_NO_SAMPLES. */
struct kp_blocks {
	struct kp_scene *scene;
	KP_LIST(struct kp_block) by_row;
	struct kp_count change; /* since the last measurement */
	size_t nr_without_stack;
};

void kp_blocks_sample(struct kp_blocks *waits, const struct kp_sample *sample);
/* Takes the trailer of a PERF_RECORD_SWITCH. */
void kp_blocks_switch(struct kp_blocks *waits, const struct kp_sample *trailer);
/* Switches were lost, so no wait that is open may go on being counted. */
void kp_blocks_forget(struct kp_blocks *waits);
/* Counts the open waits up to `time`. Gives what all threads waited since the last call. */
struct kp_count kp_blocks_measure(struct kp_blocks *waits, uint64_t time);
/* Ends the open waits where they were last measured. */
void kp_blocks_finish(struct kp_blocks *waits);
