/* Finds the whole row of a thread, of which an interval has only the ids. */
#pragma once

#include "core/report/model.h"

struct kp_roster {
	const struct kp_rows *threads;
	struct kp_index ids;
	KP_LIST(size_t) latest; /* the last row with each pid and tid */
	size_t *earlier;	/* by row: the one before it with the same, or KP_NOT_FOUND */
};

struct kp_roster kp_roster_of(struct kp_arena *arena, const struct kp_report *report);
/* The thread that had `part`'s ids in the interval; or `part` itself, if there is no such row. */
const struct kp_row *kp_roster_find(const struct kp_roster *roster, const struct kp_row *interval,
				    const struct kp_row *part);
