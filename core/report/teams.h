/* Imbalance, which means something only among threads or ranks that share one job. */
#pragma once

#include "core/report/model.h"

/* Of a thread's team, times the threads that its row stands for. Zero for one in no team. */
struct kp_load {
	double busiest, mean;
};

/* For each thread. A team is the threads of one process with one start routine, less helpers. */
struct kp_load *kp_team_loads(struct kp_arena *arena, const struct kp_report *report, size_t event);

/* One thread's or rank's part in a region. */
struct kp_region_part {
	const struct kp_row *owner, *region;
	double amount; /* for each thread, if the row stands for several */
	int64_t nr_members;
	bool is_helper;
};

/* One region in one team: the threads of a process that entered it, or the ranks that did. */
struct kp_spread {
	const char *region;
	KP_LIST(struct kp_region_part) parts; /* largest first */
	int64_t nr_members;		      /* this and the rest leave helpers out */
	double least, mean, most;
};

struct kp_spreads {
	struct kp_spread *items; /* those that lose the most first */
	size_t length, capacity;
	size_t event;	  /* what the amounts are of; KP_NOT_FOUND for wall time */
	size_t nr_merged; /* left out, as one row stands for their whole team */
};

/*
 * `report` is merged by `by`, a grouping of regions. Without an `event`, the amounts are wall times
 * or, where the regions have none, of the leading event.
 */
struct kp_spreads kp_spreads_of(struct kp_arena *arena, const struct kp_report *report,
				enum kp_grouping by, size_t event);

/* What an even split would save. */
static inline double kp_spread_loss(const struct kp_spread *spread)
{
	return KP_MAX(spread->most - spread->mean, 0);
}
