/* Which threads, regions and functions account for the change of a total. */
#include "core/report/compare.h"
#include "core/report/functions.h"
#include "core/sample/demangle.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A measured row has moved if it changed by this part of itself, and this part of the total. */
#define OWN_CHANGE 0.02
#define TOTAL_CHANGE 0.002
/* Chance moves a number of samples by this many times its root, once in 100. */
#define SAMPLING_MARGIN 2.58

const char *const kp_mover_kind_names[] = { "thread", "region", "function" };

struct candidate {
	struct kp_mover mover;
	double variance; /* that sampling gives the change */
	bool is_unknown;
};

struct tally {
	struct kp_arena *arena;
	struct kp_index keys;
	KP_LIST(struct candidate) candidates;
};

/* What both sides have of functions. */
struct profiles {
	struct kp_functions functions[2];
	struct kp_strings roots[2]; /* programs at the same position are one module */
};

static double distance(const struct kp_mover *mover)
{
	return fabs(fmax(mover->changed, 0) - fmax(mover->base, 0));
}

static int farthest_first(const void *a, const void *b)
{
	const struct kp_mover *left = &((const struct candidate *)a)->mover,
			      *right = &((const struct candidate *)b)->mover;

	if (distance(left) == distance(right))
		return strcmp(left->name, right->name);
	return distance(left) < distance(right) ? 1 : -1;
}

static struct candidate *add_amount(struct tally *tally, const char *key, size_t side,
				    double amount)
{
	const size_t at = kp_index_add_text(tally->arena, &tally->keys, key);

	if (at == tally->candidates.length)
		kp_push(tally->arena, &tally->candidates)->mover =
			(struct kp_mover){ .base = NAN, .changed = NAN };

	struct candidate *candidate = &tally->candidates.items[at];
	double *value = side ? &candidate->mover.changed : &candidate->mover.base;

	*value = fmax(*value, 0) + amount;
	return candidate;
}

/* module+0x1234 changes with every build, so such threads go by their name. */
static const char *name_of(struct kp_arena *arena, const struct kp_row *row)
{
	const char *routine = row->start_routine;

	if (routine && (!row->name || !strstr(routine, "+0x")))
		return kp_demangle(arena, routine);
	return row->name ? row->name : "(unnamed)";
}

static void tally_rows(struct tally *tally, size_t side, const struct kp_report *report,
		       size_t column, bool of_regions)
{
	kp_each(thread, &report->threads) {
		kp_each_in(row, of_regions ? thread->regions.items : thread,
			   of_regions ? thread->regions.length : 1) {
			const char *name = name_of(tally->arena, row);
			struct candidate *candidate = add_amount(
				tally, name, side,
				kp_count_real(&report->events.items[column], &row->counts[column]));

			candidate->mover.name = name;
			candidate->is_unknown |= !row->counts[column].known;
		}
	}
}

static const char *module_key(struct kp_arena *arena, const struct profiles *profiles, size_t side,
			      const char *module)
{
	for (size_t i = 0; i < profiles->roots[side].length; i++)
		if (kp_equal(module, profiles->roots[side].items[i]))
			return kp_lasting_module_name(arena, profiles->roots[1].items[i]);
	return module ? kp_lasting_module_name(arena, module) : "";
}

static void tally_functions(struct tally *tally, size_t side, const struct kp_report *report,
			    size_t column, const struct profiles *profiles)
{
	struct kp_arena *arena = tally->arena;

	kp_each(function, &profiles->functions[side]) {
		const struct kp_count *count = &function->counts[column];
		const double amount = kp_count_real(&report->events.items[column], count);
		const char *module = module_key(arena, profiles, side, function->module);
		const char *name = function->has_symbol
					   ? kp_lasting_function_name(arena, function->name)
					   : function->name;
		struct candidate *candidate =
			add_amount(tally,
				   kp_arena_format(arena, "%zu %s%s", strlen(module), module,
						   function->has_symbol ? name : ""),
				   side, amount);

		candidate->mover.name = name;
		candidate->mover.module = function->module;
		candidate->mover.has_symbol = function->has_symbol;
		candidate->variance +=
			count->samples ? amount * amount / (double)count->samples : 0;
	}
}

static bool has_module(const struct kp_functions *functions, const char *module)
{
	kp_each(function, functions)
		if (kp_equal(function->module, module))
			return true;
	return false;
}

static int by_start(const void *a, const void *b)
{
	const struct kp_launch *left = a, *right = b;

	if (left->start_ns == right->start_ns)
		return (left->root_ns > right->root_ns) - (left->root_ns < right->root_ns);
	return left->start_ns > right->start_ns ? 1 : -1;
}

/* The programs that a side started and that the other never ran, in the order of their starts. */
static struct kp_strings own_roots(struct kp_arena *arena, const struct kp_catalog *catalog,
				   const struct kp_functions *others)
{
	KP_LIST(struct kp_launch) chosen = { 0 };
	struct kp_strings roots = { 0 };

	kp_each(launch, &catalog->launches)
		if (launch->is_chosen && launch->program)
			*kp_push(arena, &chosen) = *launch;
	if (chosen.length)
		qsort(chosen.items, chosen.length, sizeof(struct kp_launch), by_start);
	kp_each(launch, &chosen)
		if (!kp_strings_have(&roots, launch->program) &&
		    !has_module(others, launch->program))
			kp_strings_add(arena, &roots, launch->program);
	return roots;
}

static struct profiles profiles_of(struct kp_comparison *comparison)
{
	struct kp_arena *arena = &comparison->arena;
	struct profiles profiles = { 0 };

	for (size_t side = 0; side < 2; side++)
		profiles.functions[side] =
			kp_functions_of(arena, comparison->sides[side].report, KP_NOT_FOUND);
	for (size_t side = 0; side < 2; side++)
		profiles.roots[side] = own_roots(arena, comparison->sides[side].catalog,
						 &profiles.functions[!side]);
	if (profiles.roots[0].length != profiles.roots[1].length)
		profiles.roots[0].length = profiles.roots[1].length = 0;
	return profiles;
}

/* An exact count of 0 leaves no profile, and says as much as one. */
static bool has_functions(const struct kp_comparison *comparison, const struct kp_finding *finding)
{
	size_t nr_profiles = 0;

	for (size_t side = 0; side < 2; side++) {
		const struct kp_report *report = comparison->sides[side].report;
		const size_t column = kp_report_find_event(report, finding->event);

		if (kp_report_has_profile(report, column))
			nr_profiles++;
		else if (!comparison->is_exact || column == KP_NOT_FOUND ||
			 report->totals[column].value)
			return false;
	}
	return nr_profiles;
}

static bool has_moved(const struct kp_comparison *comparison, const struct kp_finding *finding,
		      const struct candidate *candidate)
{
	const double noise =
		fmax(fmax(OWN_CHANGE * candidate->mover.base, TOTAL_CHANGE * finding->shift.base),
		     SAMPLING_MARGIN * sqrt(candidate->variance));

	return !candidate->is_unknown &&
	       distance(&candidate->mover) > (comparison->is_exact ? 0 : noise);
}

static size_t most_listed(const struct kp_comparison *comparison, enum kp_mover_kind kind)
{
	if (comparison->top)
		return comparison->top;
	return comparison->has_by ? 25 : kind == KP_FUNCTION_MOVER ? 10 : 5;
}

static void add_movers(struct kp_comparison *comparison, const struct kp_finding *finding,
		       enum kp_mover_kind kind, const struct profiles *profiles)
{
	struct tally tally = { .arena = &comparison->arena };
	const size_t most = most_listed(comparison, kind);
	size_t nr_kept = 0;

	for (size_t side = 0; side < 2; side++) {
		const struct kp_report *report = comparison->sides[side].report;
		const size_t column = kp_report_find_event(report, finding->event);

		if (column == KP_NOT_FOUND)
			return;
		if (kind == KP_FUNCTION_MOVER)
			tally_functions(&tally, side, report, column, profiles);
		else
			tally_rows(&tally, side, report, column, kind == KP_REGION_MOVER);
	}
	kp_each(candidate, &tally.candidates)
		if (has_moved(comparison, finding, candidate))
			tally.candidates.items[nr_kept++] = *candidate;
	if (nr_kept)
		qsort(tally.candidates.items, nr_kept, sizeof(struct candidate), farthest_first);
	kp_each_in(candidate, tally.candidates.items, KP_MIN(nr_kept, most)) {
		candidate->mover.kind = kind;
		candidate->mover.finding = finding;
		*kp_push(&comparison->arena, &comparison->movers) = candidate->mover;
	}
	comparison->nr_unlisted += nr_kept - KP_MIN(nr_kept, most);
}

/* The limited events or, without limits, the leading one and those that clearly changed. */
static bool is_of_interest(const struct kp_comparison *comparison, const struct kp_finding *finding)
{
	const struct kp_report *base = comparison->sides[0].report;
	const size_t lead = kp_report_lead_event(base);
	const double noise = comparison->is_exact ? 0 : OWN_CHANGE * finding->shift.base;

	if (comparison->has_limits)
		return finding->limit && (finding == comparison->findings.items ||
					  finding->event != finding[-1].event);
	return finding->shift.low > noise || finding->shift.high < -noise ||
	       (lead != KP_NOT_FOUND && kp_equal(finding->event, base->events.items[lead].name));
}

static bool is_wanted(const struct kp_comparison *comparison, enum kp_mover_kind kind)
{
	return comparison->has_by ? comparison->by == kind
				  : kind != KP_FUNCTION_MOVER || comparison->is_exact;
}

/* For one who asked for functions, where no event of interest has any. */
static void add_any_functions(struct kp_comparison *comparison, const struct profiles *profiles)
{
	const struct kp_report *base = comparison->sides[0].report;
	const size_t event = kp_report_profiled_event(base, KP_NOT_FOUND);

	kp_each_in(finding, comparison->findings.items,
		   event == KP_NOT_FOUND ? 0 : comparison->findings.length) {
		if (kp_equal(finding->event, base->events.items[event].name) &&
		    has_functions(comparison, finding)) {
			add_movers(comparison, finding, KP_FUNCTION_MOVER, profiles);
			return;
		}
	}
	kp_strings_add(&comparison->arena, &comparison->warnings,
		       "no event has counts for functions on both sides; those come from "
		       "'kpshim run' with --simulate or --sample");
}

void kp_find_movers(struct kp_comparison *comparison)
{
	const bool wants_functions = is_wanted(comparison, KP_FUNCTION_MOVER);
	const struct profiles profiles =
		wants_functions ? profiles_of(comparison) : (struct profiles){ 0 };
	bool has_any_functions = false;

	kp_each(finding, &comparison->findings) {
		if (!is_of_interest(comparison, finding))
			continue;
		if (wants_functions && has_functions(comparison, finding)) {
			add_movers(comparison, finding, KP_FUNCTION_MOVER, &profiles);
			has_any_functions = true;
		}
		if (is_wanted(comparison, KP_THREAD_MOVER))
			add_movers(comparison, finding, KP_THREAD_MOVER, &profiles);
		if (is_wanted(comparison, KP_REGION_MOVER))
			add_movers(comparison, finding, KP_REGION_MOVER, &profiles);
	}
	if (comparison->has_by && wants_functions && !has_any_functions)
		add_any_functions(comparison, &profiles);
}
