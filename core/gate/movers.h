/* What the searches for moved rows and moved functions share. */
#pragma once

#include "core/gate/compare.h"
#include "core/report/functions.h"

#include <math.h>

static inline double kp_mover_change(const struct kp_mover *mover)
{
	return fmax(mover->changed, 0) - fmax(mover->base, 0);
}

/* A measured row must change by 2% of itself, and 0.2% of the total. */
static inline double kp_least_move(const struct kp_finding *total, double base)
{
	return total->is_exact ? 0 : fmax(0.02 * base, 0.002 * total->shift.base);
}

/* rows.c: threads, regions, programs or commands. */
struct kp_movers kp_moved_rows(struct kp_comparison *comparison, const struct kp_finding *total,
			       enum kp_grouping kind);

/* functions.c */
struct kp_profiles {
	struct kp_functions functions[2];
	struct kp_strings roots[2]; /* programs at the same position are one module */
};

struct kp_profiles kp_profiles_of(struct kp_comparison *comparison);
bool kp_has_functions(const struct kp_comparison *comparison, const struct kp_finding *total);
struct kp_movers kp_moved_functions(struct kp_comparison *comparison,
				    const struct kp_finding *total,
				    const struct kp_profiles *profiles);
/* Appends each side's stacks, under the names by which the two sides' functions are matched. */
void kp_shared_stacks(struct kp_comparison *comparison, struct kp_stacks shared[2]);
