/* Adds reports up, one at a time, in memory that grows with the result alone. */
#pragma once

#include "core/report/axis.h"
#include "core/report/teams.h"

struct kp_merge {
	struct kp_report report;
	enum kp_grouping by;
	struct kp_axis axis;
	struct kp_index texts, groups, inner_rows, stacks;
	KP_LIST(size_t) positions;     /* of inner rows and weights in their lists, by key */
	KP_LIST(struct kp_load) loads; /* of each group's teams */
	size_t *memberships; /* if set, takes the group of each thread of the next report */
	size_t nr_with_event[KP_MAX_REPORT_EVENTS]; /* among reports of the shim */
	size_t nr_from_shim;
	size_t lead;
	int64_t first_ns; /* the earliest start */
	bool has_root, has_simulated, has_real;
};

void kp_merge_init(struct kp_merge *merge, enum kp_grouping by);
/* Keeps nothing of `report`. Fails only past KP_MAX_REPORT_EVENTS. */
int kp_merge_add(struct kp_merge *merge, const struct kp_report *report);
/* Gives merge->report, which kp_report_deinit() releases along with the merge. */
struct kp_report *kp_merge_finish(struct kp_merge *merge);
/* Merges one report with itself, to group its rows another way. */
struct kp_report *kp_regroup(struct kp_merge *merge, const struct kp_report *report,
			     enum kp_grouping by);

/* head.c: the first process to start speaks for the whole, and a CPU's report before a recording.
 */
void kp_merge_head(struct kp_merge *merge, const struct kp_report *from, int64_t origin_ns);
void kp_merge_warn(struct kp_merge *merge, const char *text);

/* change.c: turns `later` into what happened since `earlier`, a snapshot of the same process. */
void kp_report_subtract(struct kp_report *later, const struct kp_report *earlier);
void kp_count_subtract(struct kp_count *later, const struct kp_count *earlier);
