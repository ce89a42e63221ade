/* Finds the reports that hold the same work, one seen from outside and the other from inside. */
#pragma once

#include "core/report/model.h"

enum kp_witness {
	KP_UNRELATED,
	KP_INSIDE, /* the shim, or what `kpshim run` found beside it */
	KP_OUTSIDE_RUN,
	KP_OUTSIDE_WATCH,
};

struct kp_outsider {
	KP_LIST(int64_t) pids;	  /* of its rows; without any, its own */
	KP_LIST(size_t) insiders; /* the final reports that were left out for it */
};

/* Of one report. Small, as there may be very many. */
struct kp_sighting {
	int64_t start_ns, end_ns;     /* monotonic */
	struct kp_outsider *outsider; /* or NULL */
	uint32_t boot_s, host;
	int32_t pid;
	uint8_t witness;
	bool final : 1, has_rows : 1, is_copy : 1;
	bool is_left_out; /* by kp_overlaps_find() */
};

/* All zero is empty. */
struct kp_overlaps {
	KP_LIST(struct kp_sighting) sightings; /* in the order of the reports */
	size_t nr_left_out;		       /* final ones */
};

void kp_overlaps_note(struct kp_arena *arena, struct kp_overlaps *overlaps,
		      const struct kp_report *report, bool is_copy);
/* The view from outside stands, unless it is a watch of processes that all left their own reports.
 */
bool kp_overlaps_find(struct kp_arena *arena, struct kp_overlaps *overlaps);
