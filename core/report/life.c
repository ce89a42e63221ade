#include "core/report/life.h"

#include "core/events/names.h"

/* Threads are starved if they wait for this share of the time that they could run. */
#define STARVED_PERCENT 33
#define LEAST_STARVED_NS (100 * KP_MS)

struct kp_life_events kp_life_events_of(const struct kp_report *report)
{
	struct kp_life_events events = { { KP_NOT_FOUND, KP_NOT_FOUND, KP_NOT_FOUND, KP_NOT_FOUND },
					 true };

	for (size_t i = report->events.length; i--;) {
		struct perf_event_attr attr = { 0 };

		if (report->totals[i].known &&
		    !kp_generic_resolve(report->events.items[i].name, &attr) &&
		    kp_is_life_part(&attr))
			events.at[attr.config] = i;
	}
	kp_each_in(at, events.at, KP_NR_LIFE_PARTS)
		events.is_whole &= *at != KP_NOT_FOUND;
	return events;
}

bool kp_life_has(const struct kp_life_events *events, size_t event)
{
	kp_each_in(at, events->at, KP_NR_LIFE_PARTS)
		if (*at == event)
			return true;
	return false;
}

bool kp_life_shares(const struct kp_life_events *events, const struct kp_count *counts,
		    double shares[KP_NR_LIFE_PARTS])
{
	double life = 0;

	kp_each_in(at, events->at, KP_NR_LIFE_PARTS) {
		if (!events->is_whole || !counts[*at].known)
			return false;
		life += (double)counts[*at].value;
	}
	for (size_t i = 0; life > 0 && i < KP_NR_LIFE_PARTS; i++)
		shares[i] = (double)counts[events->at[i]].value / life;
	return life > 0;
}

const char *kp_life_verdict(const double shares[KP_NR_LIFE_PARTS])
{
	const double user = shares[KP_WAIT_USER_TIME], system = shares[KP_WAIT_SYSTEM_TIME];
	const double queued = shares[KP_WAIT_RUN_QUEUE_TIME],
		     blocked = shares[KP_WAIT_BLOCKED_TIME];

	if (user + system >= KP_MAX(queued, blocked))
		return user >= system ? "busy" : "in the kernel";
	return queued >= blocked ? "waiting for a CPU" : "blocked";
}

const char *kp_report_starvation(const struct kp_report *report, struct kp_arena *arena)
{
	const struct kp_life_events events = kp_life_events_of(report);
	double shares[KP_NR_LIFE_PARTS];

	if (!kp_life_shares(&events, report->totals, shares) ||
	    report->totals[events.at[KP_WAIT_RUN_QUEUE_TIME]].value < LEAST_STARVED_NS)
		return NULL;

	const double queued = shares[KP_WAIT_RUN_QUEUE_TIME];
	const int percent =
		(int)(100 * queued /
		      (queued + shares[KP_WAIT_USER_TIME] + shares[KP_WAIT_SYSTEM_TIME]));

	return percent < STARVED_PERCENT
		       ? NULL
		       : kp_arena_format(
				 arena,
				 "the run was starved or throttled: its threads waited for a CPU "
				 "%d%% of the time that they were ready, so its times are doubtful",
				 percent);
}

void kp_life_align(const struct kp_life_events *events, struct kp_count *later,
		   const struct kp_count *earlier)
{
	for (size_t i = 0; events->is_whole && i < KP_NR_LIFE_PARTS; i++) {
		/* User time trades with system time, and the two waits with each other. */
		struct kp_count *own = &later[events->at[i]], *other = &later[events->at[i ^ 1]];
		const uint64_t before = earlier[events->at[i]].value;
		const uint64_t moved = own->known && own->value < before
					       ? KP_MIN(before - own->value, other->value)
					       : 0;

		own->value += moved;
		other->value -= moved;
		own->raw = own->value;
		other->raw = other->value;
	}
}
