#include "core/report/repeats.h"

#include <signal.h>
#include <string.h>

#define SHELLS_SIGNAL_BASE 128

const struct kp_series *kp_repeats_find(const struct kp_repeats *repeats, enum kp_grouping kind,
					const char *name, const char *event)
{
	const struct kp_series *similar = NULL;

	kp_each(series, &repeats->series) {
		if (series->kind != kind || !kp_equal_any_case(series->event, event) ||
		    (name && !kp_equal_any_case(series->name, name)))
			continue;
		if (kp_equal(series->event, event) && kp_equal(series->name, name))
			return series;
		similar = similar ? similar : series;
	}
	return similar;
}

struct kp_repeats *kp_repeats_copy(struct kp_arena *arena, struct kp_index *texts,
				   const struct kp_repeats *from, bool keeps_rows)
{
	struct kp_repeats *repeats = kp_arena_alloc(arena, sizeof(*repeats));

	repeats->nr_rounds = from->nr_rounds;
	kp_each(series, &from->series) {
		if (series->kind != KP_TOTAL && !keeps_rows)
			continue;

		struct kp_series *copy = kp_push(arena, &repeats->series);
		const size_t size = series->length * sizeof(double);

		*copy = *series;
		copy->name = kp_intern(arena, texts, series->name);
		copy->event = kp_intern(arena, texts, series->event);
		copy->unit = kp_intern(arena, texts, series->unit);
		copy->basis = kp_intern(arena, texts, series->basis);
		copy->values = memcpy(kp_arena_take(arena, size), series->values, size);
	}
	kp_each(outcome, &from->outcomes) {
		struct kp_outcome *copy = kp_push(arena, &repeats->outcomes);

		*copy = *outcome;
		copy->command = kp_intern(arena, texts, outcome->command);
		copy->program = kp_intern(arena, texts, outcome->program);
		copy->simulator = kp_intern(arena, texts, outcome->simulator);
		copy->crashed = kp_intern(arena, texts, outcome->crashed);
	}
	return repeats;
}

bool kp_series_is_simulated(const struct kp_series *series)
{
	return series->basis && kp_after(series->basis, "simulated");
}

bool kp_signal_is_crash(int64_t number)
{
	static const int crashes[] = { SIGSEGV, SIGBUS, SIGILL,	 SIGFPE,  SIGABRT,
				       SIGTRAP, SIGSYS, SIGKILL, SIGXCPU, SIGXFSZ };

	kp_each_in(crash, crashes, KP_LENGTH(crashes))
		if (*crash == number)
			return true;
	return false;
}

bool kp_outcome_is_crash(const struct kp_outcome *outcome)
{
	return kp_signal_is_crash(outcome->signal) ||
	       kp_signal_is_crash(outcome->exit_code - SHELLS_SIGNAL_BASE);
}

bool kp_outcome_is_failure(const struct kp_outcome *outcome)
{
	return outcome->exit_code > 0 || outcome->signal > 0 || outcome->crashed;
}

const char *kp_outcome_text(struct kp_arena *arena, const struct kp_outcome *outcome)
{
	const char *ending =
		outcome->signal > 0 ? kp_arena_format(arena, "signal %ld", outcome->signal)
		: outcome->exit_code == KP_NONE
			? "an unknown exit status"
			: kp_arena_format(arena, "exit status %ld", outcome->exit_code);

	return outcome->crashed ? kp_arena_format(arena, "%s after a crash of %.*s", ending, 100,
						  outcome->crashed)
				: ending;
}

const char *kp_report_failure(const struct kp_report *report, struct kp_arena *arena)
{
	if (!report->repeats)
		return NULL;
	kp_each(outcome, &report->repeats->outcomes)
		if (kp_outcome_is_failure(outcome))
			return kp_outcome_text(arena, outcome);
	return NULL;
}
