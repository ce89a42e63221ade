/* Which functions of the median runs account for the change of a total. */
#include "core/gate/movers.h"
#include "core/sample/demangle.h"

#include <math.h>
#include <string.h>

/* Chance moves a number of samples by this many times its root, once in 100. */
#define SAMPLING_MARGIN 2.58

struct candidate {
	struct kp_mover mover;
	double variance;    /* that sampling gives the change */
	size_t nr_parts[2]; /* functions of each side that go by this name */
};

struct tally {
	struct kp_arena *arena;
	struct kp_index keys;
	struct kp_index bare[2], listed[2]; /* each side's names without and with parameters */
	KP_LIST(struct candidate) candidates;
};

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
	candidate->nr_parts[side]++;
	return candidate;
}

static const char *module_key(struct kp_arena *arena, const struct kp_profiles *profiles,
			      size_t side, const char *module)
{
	for (size_t i = 0; i < profiles->roots[side].length; i++)
		if (kp_equal(module, profiles->roots[side].items[i]))
			return kp_lasting_module_name(arena, profiles->roots[1].items[i]);
	return module ? kp_lasting_module_name(arena, module) : "";
}

static const char *key_of(struct kp_arena *arena, const char *module, const char *name)
{
	return kp_arena_format(arena, "%zu %s%s", strlen(module), module, name);
}

static const char *without_parameters(struct kp_arena *arena, const char *name)
{
	return kp_arena_format(arena, "%.*s", (int)(kp_parameters_of(name) - name), name);
}

static void note_overloads(struct tally *tally, size_t side, const struct kp_profiles *profiles)
{
	struct kp_arena *arena = tally->arena;

	kp_each(function, &profiles->functions[side]) {
		const char *name = kp_lasting_function_name(arena, function->name);

		kp_index_add_text(
			arena, *kp_parameters_of(name) ? &tally->listed[side] : &tally->bare[side],
			key_of(arena, module_key(arena, profiles, side, function->module),
			       without_parameters(arena, name)));
	}
}

/* Older reports have no parameters, so a name that a side has only bare stands for all overloads.
 */
static const char *shared_name(struct tally *tally, const char *module, const char *function)
{
	const char *name = kp_lasting_function_name(tally->arena, function);
	const char *bare = without_parameters(tally->arena, name);
	const char *key = key_of(tally->arena, module, bare);

	for (size_t side = 0; side < 2; side++)
		if (kp_index_find(&tally->bare[side], key, strlen(key)) != KP_NOT_FOUND &&
		    kp_index_find(&tally->listed[side], key, strlen(key)) == KP_NOT_FOUND)
			return bare;
	return name;
}

static void tally_functions(struct tally *tally, size_t side, const struct kp_report *report,
			    size_t column, const struct kp_profiles *profiles)
{
	struct kp_arena *arena = tally->arena;

	kp_each(function, &profiles->functions[side]) {
		const struct kp_count *count = &function->counts[column];
		const double amount = kp_count_real(&report->events.items[column], count);
		const char *module = module_key(arena, profiles, side, function->module);
		const char *name = function->has_symbol ? shared_name(tally, module, function->name)
							: function->name;
		struct candidate *candidate =
			add_amount(tally, key_of(arena, module, function->has_symbol ? name : ""),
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

/* The programs that a side started and that the other never ran, in the order of their starts. */
static struct kp_strings own_roots(struct kp_arena *arena, const struct kp_report *report,
				   const struct kp_functions *others)
{
	struct kp_strings roots = { 0 };

	kp_each(outcome, &report->repeats->outcomes)
		if (outcome->program && !kp_strings_have(&roots, outcome->program) &&
		    !has_module(others, outcome->program))
			kp_strings_add(arena, &roots, outcome->program);
	return roots;
}

struct kp_profiles kp_profiles_of(struct kp_comparison *comparison)
{
	struct kp_arena *arena = &comparison->arena;
	struct kp_profiles profiles = { 0 };

	for (size_t side = 0; side < 2; side++)
		profiles.functions[side] =
			kp_functions_of(arena, comparison->reports[side], KP_NOT_FOUND);
	for (size_t side = 0; side < 2; side++)
		profiles.roots[side] =
			own_roots(arena, comparison->reports[side], &profiles.functions[!side]);
	if (profiles.roots[0].length != profiles.roots[1].length)
		profiles.roots[0].length = profiles.roots[1].length = 0;
	return profiles;
}

/* An exact count of 0 leaves no profile, and says as much as one. */
bool kp_has_functions(const struct kp_comparison *comparison, const struct kp_finding *total)
{
	size_t nr_profiles = 0;

	kp_each_in(report, comparison->reports, 2) {
		const size_t column = kp_report_find_event(*report, total->event);

		if (kp_report_has_profile(*report, column))
			nr_profiles++;
		else if (!total->is_exact || column == KP_NOT_FOUND ||
			 (*report)->totals[column].value)
			return false;
	}
	return nr_profiles;
}

struct kp_movers kp_moved_functions(struct kp_comparison *comparison,
				    const struct kp_finding *total,
				    const struct kp_profiles *profiles)
{
	struct tally tally = { .arena = &comparison->arena };
	struct kp_movers movers = { 0 };
	double trimmed[2];

	for (size_t side = 0; side < 2; side++)
		note_overloads(&tally, side, profiles);
	for (size_t side = 0; side < 2; side++) {
		const struct kp_report *report = comparison->reports[side];
		const size_t column = kp_report_find_event(report, total->event);

		tally_functions(&tally, side, report, column, profiles);
		trimmed[side] = kp_trimmed_amount(tally.arena, report, column);
	}
	kp_each(candidate, &tally.candidates) {
		const size_t *nr_parts = candidate->nr_parts, lacking = nr_parts[1] < nr_parts[0];
		const double unseen =
			trimmed[lacking] * (double)(nr_parts[!lacking] - nr_parts[lacking]);
		const double noise = total->is_exact
					     ? 0
					     : fmax(kp_least_move(total, candidate->mover.base),
						    SAMPLING_MARGIN * sqrt(candidate->variance));

		candidate->mover.at_most = nr_parts[lacking] ? 0 : unseen;
		if (fabs(kp_mover_change(&candidate->mover)) > noise + unseen)
			*kp_push(tally.arena, &movers) = candidate->mover;
	}
	return movers;
}

struct renaming {
	struct tally tally;
	const struct kp_profiles *profiles;
	struct kp_index frames; /* by side, and by the addresses of a name and its module */
	struct kp_strings names;
};

static const char *module_in(const struct renaming *renaming, size_t side, const char *frame)
{
	struct kp_arena *arena = renaming->tally.arena;
	const char *module = frame ? kp_module_in_frame(arena, frame) : NULL;

	return module ? module_key(arena, renaming->profiles, side, module) : NULL;
}

static const char *shared_frame(struct renaming *renaming, size_t side, const char *frame,
				const char *module_frame)
{
	struct kp_arena *arena = renaming->tally.arena;
	const uintptr_t key[] = { side, (uintptr_t)frame, (uintptr_t)module_frame };
	const size_t at = kp_index_add(arena, &renaming->frames, key, sizeof(key));

	if (at == renaming->names.length) {
		const char *own = module_in(renaming, side, frame),
			   *module = module_in(renaming, side, module_frame);

		kp_strings_add(arena, &renaming->names,
			       own ? kp_arena_format(arena, "[%s]", own)
				   : shared_name(&renaming->tally, module ? module : "", frame));
	}
	return renaming->names.items[at];
}

void kp_shared_stacks(struct kp_comparison *comparison, struct kp_stacks shared[2])
{
	const struct kp_profiles profiles = kp_profiles_of(comparison);
	struct renaming renaming = { .tally.arena = &comparison->arena, .profiles = &profiles };

	for (size_t side = 0; side < 2; side++)
		note_overloads(&renaming.tally, side, &profiles);
	for (size_t side = 0; side < 2; side++) {
		const bool is_exact = kp_report_is_simulated(comparison->reports[side]);

		kp_each(stack, &comparison->reports[side]->stacks) {
			struct kp_strings *names = kp_push(&comparison->arena, &shared[side]);

			kp_each(frame, stack)
				kp_strings_add(&comparison->arena, names,
					       shared_frame(&renaming, side, *frame,
							    is_exact ? *stack->items : NULL));
		}
	}
}
