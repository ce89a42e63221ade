/* Follows perf records, live or recorded: who ran, what they mapped, and where samples fell. */
#pragma once

#include "core/sample/moments.h"
#include "core/sample/record.h"
#include "core/sample/spaces.h"
#include "core/sample/tasks.h"

#define KP_MAX_FRAMES 1024
/* Stands for a whole stack that the kernel dropped. */
#define KP_FRAME_LOST UINT64_C(2)
/* Ends a chain that is known to have more frames, unless the last one is a root. */
#define KP_FRAME_CUT (PERF_CONTEXT_MAX + 3)

/* The samples of one thread and event on one chain of addresses. */
struct kp_hit {
	uint64_t samples, value;
	uint64_t time; /* of the first */
};

/* A sample that has yet to be added to its hit. */
struct kp_charge {
	const struct kp_space *space;
	size_t hit;
	uint64_t time, period;
	uint64_t number; /* see kp_moments_add_sample() */
};

struct kp_charges {
	struct kp_charge *items;
	size_t length, capacity;
};

struct kp_scene {
	struct kp_report *report;
	struct kp_tasks tasks;
	struct kp_spaces spaces;
	uint64_t origin_ns; /* the records' time at which the rows' is 0 */
	bool keeps_mappings;
	bool can_unwind;
	bool was_throttled;
	uint64_t nr_lost;
	struct kp_index chains; /* row, event, epoch, then addresses and PERF_CONTEXT marks */
	KP_LIST(struct kp_hit) hits;
	struct kp_charges this_round, last_round; /* of a recording */
	struct kp_moments moments;
	size_t wait_event; /* whose samples are waits, or KP_NOT_FOUND */
};

void kp_scene_init(struct kp_scene *scene, struct kp_report *report, bool is_live);
void kp_scene_deinit(struct kp_scene *scene);
int64_t kp_scene_time(const struct kp_scene *scene, uint64_t time);
/* Takes any record but a sample, without its trailer. False if it is malformed. */
bool kp_scene_note(struct kp_scene *scene, const struct kp_perf_record *record, uint64_t time);

/* hits.c */
#define KP_NO_SAMPLES ((struct kp_count){ .known = true, .has_samples = true })
void kp_count_add_sample(struct kp_count *count, uint64_t period);
/* The position in `hits` of the sample's chain, to which it adds nothing. */
size_t kp_scene_hit(struct kp_scene *scene, const struct kp_sample *sample, size_t row,
		    size_t event);
/* Adds a sample to its thread's count and stacks. Gives the thread's row, or KP_NOT_FOUND. */
size_t kp_scene_sample(struct kp_scene *scene, const struct kp_sample *sample, size_t event,
		       uint64_t period);
/* No record that follows is older than the samples of the round before this one. */
void kp_scene_end_round(struct kp_scene *scene);

/* profile.c. Turns addresses into names, in the report's stacks and the rows' profiles and moments.
 */
void kp_scene_name_stacks(struct kp_scene *scene);
