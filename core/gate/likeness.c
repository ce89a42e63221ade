/* Whether two sets of runs are the same work, on the same kind of machine. */
#include "core/gate/compare.h"

#include "core/report/life.h"

#include <errno.h>
#include <string.h>

static void warn_if_different(struct kp_comparison *comparison, const char *what, const char *base,
			      const char *changed)
{
	if (base && changed && !kp_equal(base, changed))
		kp_strings_addf(&comparison->arena, &comparison->warnings,
				"the %s differs: '%.*s' against '%.*s'", what, 200, base, 200,
				changed);
}

/* The runs of one side can differ too, so each is held against the baseline's. */
static void warn_of_simulators(struct kp_comparison *comparison)
{
	struct kp_strings seen = { 0 };

	kp_each_in(report, comparison->reports, 2) {
		kp_each(outcome, &(*report)->repeats->outcomes) {
			if (!outcome->simulator || kp_strings_have(&seen, outcome->simulator))
				continue;
			kp_strings_add(&comparison->arena, &seen, outcome->simulator);
			warn_if_different(comparison, "simulator's version or cache model",
					  comparison->reports[0]->host.simulator,
					  outcome->simulator);
		}
	}
}

static void warn_of_machines(struct kp_comparison *comparison)
{
	const struct kp_host *base = &comparison->reports[0]->host,
			     *changed = &comparison->reports[1]->host;

	if (comparison->is_exact) {
		warn_of_simulators(comparison);
		warn_if_different(comparison, "architecture", base->arch, changed->arch);
	} else {
		warn_if_different(comparison, "CPU", base->cpu, changed->cpu);
		warn_if_different(comparison, "kernel", base->kernel, changed->kernel);
	}
	for (size_t side = 0; side < 2; side++) {
		const char *starvation =
			kp_report_starvation(comparison->reports[side], &comparison->arena);

		if (starvation)
			kp_strings_addf(&comparison->arena, &comparison->warnings, "in %s, %s",
					comparison->terms->paths[side], starvation);
	}
}

static int check_sources(struct kp_comparison *comparison, struct kp_error *err)
{
	const char *const *paths = comparison->terms->paths;
	bool is_simulated[2];

	for (size_t i = 0; i < 2; i++) {
		is_simulated[i] = kp_report_is_simulated(comparison->reports[i]);
		if (is_simulated[i] && kp_report_is_real(comparison->reports[i]))
			return kp_fail(err, -EINVAL,
				       "%s has both simulated and real runs, which do not count "
				       "the same things: keep them in separate directories",
				       paths[i]);
	}
	if (is_simulated[0] != is_simulated[1])
		return kp_fail(
			err, -EINVAL,
			"simulated counts cannot be held against real ones: measure both "
			"sides with --simulate, or both without (%s is simulated, and %s is not)",
			paths[is_simulated[1]], paths[is_simulated[0]]);
	comparison->is_exact = is_simulated[0];
	return 0;
}

static bool differ(int64_t a, int64_t b)
{
	return a != b && a != KP_NONE && b != KP_NONE;
}

static int check_commands(struct kp_comparison *comparison, struct kp_error *err)
{
	const struct kp_report *base = comparison->reports[0], *changed = comparison->reports[1];
	const char *const *paths = comparison->terms->paths;

	if (differ(base->nr_commands, changed->nr_commands))
		return kp_fail(
			err, -EINVAL,
			"the sides add up different numbers of commands, %ld in %s and %ld in %s, "
			"so they are not the same work; give each benchmark a --name",
			base->nr_commands, paths[0], changed->nr_commands, paths[1]);
	if (!differ(KP_MAX(base->nr_ranks, 1), KP_MAX(changed->nr_ranks, 1)) ||
	    base->nr_ranks == KP_NONE || changed->nr_ranks == KP_NONE)
		return 0;
	kp_describe(err, "the sides add up different numbers of ranks, %ld in %s and %ld in %s",
		    base->nr_ranks, paths[0], changed->nr_ranks, paths[1]);
	if (comparison->limits.length)
		return -EINVAL;
	kp_strings_addf(&comparison->arena, &comparison->warnings, "%s", err->text);
	return 0;
}

static bool is_known(const struct kp_outcome *outcome)
{
	return outcome->exit_code != KP_NONE || outcome->signal != KP_NONE;
}

static const char *key_of(struct kp_arena *arena, const struct kp_outcome *outcome,
			  bool with_command)
{
	return kp_arena_format(arena, "%ld %ld %d %s", outcome->exit_code, outcome->signal,
			       !!outcome->crashed, with_command ? outcome->command : "");
}

static bool has(const struct kp_index *index, const char *text)
{
	return kp_index_find(index, text, strlen(text)) != KP_NOT_FOUND;
}

/* The first way of ending that only `side` has: for the same command, if the other side ran it. */
static const struct kp_outcome *odd_outcome(struct kp_comparison *comparison, size_t side)
{
	struct kp_arena *arena = &comparison->arena;
	struct kp_index commands = { 0 }, endings = { 0 };
	bool has_unknown = false;

	kp_each(other, &comparison->reports[!side]->repeats->outcomes) {
		has_unknown |= !is_known(other);
		kp_index_add_text(arena, &commands, other->command);
		kp_index_add_text(arena, &endings, key_of(arena, other, true));
		kp_index_add_text(arena, &endings, key_of(arena, other, false));
	}
	kp_each(own, &comparison->reports[side]->repeats->outcomes)
		if (is_known(own) && (kp_outcome_is_failure(own) || !has_unknown) &&
		    !has(&endings,
			 key_of(arena, own, !comparison->name && has(&commands, own->command))))
			return own;
	return NULL;
}

static int check_outcomes(struct kp_comparison *comparison, struct kp_error *err)
{
	const char *const *paths = comparison->terms->paths;
	struct kp_arena *arena = &comparison->arena;
	const struct kp_outcome *odd[] = { odd_outcome(comparison, 0), odd_outcome(comparison, 1) };
	const size_t blamed = odd[1] && (!odd[0] || kp_outcome_is_failure(odd[1]));

	for (size_t side = 2; side--;)
		kp_each(outcome, &comparison->reports[side]->repeats->outcomes)
			if (kp_outcome_is_crash(outcome) && !comparison->expects_failure)
				return kp_fail(err, -EINVAL,
					       "'%.*s' crashed in %s, with %s, so it did not do "
					       "all its work",
					       200, outcome->command, paths[side],
					       kp_outcome_text(arena, outcome));
	if (odd[blamed])
		return kp_fail(
			err, -EINVAL,
			"the sides end differently, so they are not the same work: '%.*s' %s "
			"with %s in %s, and not in %s",
			200, odd[blamed]->command,
			kp_outcome_is_failure(odd[blamed]) ? "failed" : "ended",
			kp_outcome_text(arena, odd[blamed]), paths[blamed], paths[!blamed]);
	for (size_t side = 0; side < 2; side++) {
		int64_t nr_failed = 0;

		kp_each(outcome, &comparison->reports[side]->repeats->outcomes)
			nr_failed += kp_outcome_is_failure(outcome) ? outcome->nr_runs : 0;
		if (nr_failed && !comparison->expects_failure)
			kp_strings_addf(arena, &comparison->warnings,
					"the command failed in %ld of the runs in %s", nr_failed,
					paths[side]);
	}
	return 0;
}

int kp_check_likeness(struct kp_comparison *comparison, struct kp_error *err)
{
	if (check_sources(comparison, err) || check_commands(comparison, err) ||
	    check_outcomes(comparison, err))
		return -EINVAL;
	warn_of_machines(comparison);
	return 0;
}
