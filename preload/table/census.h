/* All that a report needs of the table, so that it can be written with the table unlocked. */
#pragma once

#include "preload/table/log.h"

struct kp_census {
	struct kp_arena *arena; /* given, as is the next */
	bool is_final;
	struct kp_log rows; /* the live threads' records too; in no order */
	uint64_t *whole;    /* NULL without memory */
	uint64_t nr_threads;
	int64_t started_ns, started_realtime_ns, taken_ns;
	struct kp_strings notes;
	struct kp_stacks stacks;
	bool is_split;
	bool has_gap;
};

/* These are for kp_with_table(), and safe in a handler. */
kp_locked_work kp_census_take;
/* A report that cannot be taken back has all up to now, so later ones leave that out. */
kp_locked_work kp_census_start_anew;
