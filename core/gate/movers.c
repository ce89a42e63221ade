/* Lists what accounts for the change of each total that is of interest. */
#include "core/gate/movers.h"

#include <stdlib.h>
#include <string.h>

static int farthest_first(const void *a, const void *b)
{
	const struct kp_mover *left = a, *right = b;
	const double x = fabs(kp_mover_change(left)), y = fabs(kp_mover_change(right));

	return x == y ? strcmp(left->name, right->name) : x < y ? 1 : -1;
}

static size_t most_listed(const struct kp_terms *terms, enum kp_grouping kind)
{
	if (terms->top)
		return terms->top;
	return terms->has_by ? 25 : kind == KP_BY_FUNCTION ? 10 : 5;
}

static void list(struct kp_comparison *comparison, const struct kp_finding *total,
		 enum kp_grouping kind, struct kp_movers movers)
{
	const size_t nr_listed = KP_MIN(movers.length, most_listed(comparison->terms, kind));

	if (movers.length)
		qsort(movers.items, movers.length, sizeof(struct kp_mover), farthest_first);
	kp_each_in(mover, movers.items, nr_listed) {
		mover->kind = kind;
		mover->total = total;
		*kp_push(&comparison->arena, &comparison->movers) = *mover;
	}
	comparison->nr_unlisted += movers.length - nr_listed;
}

/* The limited events or, without limits, the leading one and those that clearly changed. */
static bool is_of_interest(const struct kp_comparison *comparison, const struct kp_finding *total)
{
	const double noise = kp_least_move(total, total->shift.base);
	bool is_limited = false;

	kp_each(finding, &comparison->findings) {
		if (finding < total && kp_equal(finding->label, total->label))
			return false;
		is_limited |= finding->limit && kp_equal(finding->event, total->label);
	}
	if (comparison->has_limits || total->region)
		return is_limited;
	return total->shift.low > noise || total->shift.high < -noise ||
	       total == kp_deciding_finding(comparison);
}

static bool is_wanted(const struct kp_comparison *comparison, enum kp_grouping kind)
{
	return comparison->terms->has_by ? comparison->terms->by == kind
					 : kind != KP_BY_FUNCTION || comparison->is_exact;
}

/* For one who asked for functions, where no event of interest has any. */
static void add_any_functions(struct kp_comparison *comparison, const struct kp_profiles *profiles)
{
	const struct kp_report *base = comparison->reports[0];
	const size_t event = kp_report_profiled_event(base, KP_NOT_FOUND);

	kp_each_in(total, comparison->findings.items,
		   (event == KP_NOT_FOUND ? 0 : comparison->findings.length)) {
		if (kp_equal(total->label, base->events.items[event].name) &&
		    kp_has_functions(comparison, total)) {
			list(comparison, total, KP_BY_FUNCTION,
			     kp_moved_functions(comparison, total, profiles));
			return;
		}
	}
	kp_strings_add(&comparison->arena, &comparison->warnings,
		       "no event has counts for functions on both sides; those come from "
		       "'kpshim run' with --simulate or --sample");
}

void kp_find_movers(struct kp_comparison *comparison)
{
	static const enum kp_grouping kinds[] = { KP_BY_COMMAND, KP_BY_PROGRAM, KP_BY_THREAD,
						  KP_BY_REGION };

	if (comparison->standing != KP_COMPARED)
		return;

	const bool wants_functions = is_wanted(comparison, KP_BY_FUNCTION);
	const struct kp_profiles profiles =
		wants_functions ? kp_profiles_of(comparison) : (struct kp_profiles){ 0 };
	bool has_any_functions = false;

	kp_each(total, &comparison->findings) {
		if (!is_of_interest(comparison, total))
			continue;
		if (wants_functions && kp_has_functions(comparison, total)) {
			list(comparison, total, KP_BY_FUNCTION,
			     kp_moved_functions(comparison, total, &profiles));
			has_any_functions = true;
		}
		kp_each_in(kind, kinds, KP_LENGTH(kinds))
			if (is_wanted(comparison, *kind))
				list(comparison, total, *kind,
				     kp_moved_rows(comparison, total, *kind));
	}
	if (comparison->terms->has_by && wants_functions && !has_any_functions)
		add_any_functions(comparison, &profiles);
}
