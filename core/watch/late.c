/*
 * Many kernels from 5.13 on do not report a thread's counts at its death. There, each new thread
 * gets counters of its own as soon as we hear of it, and so misses its first moments.
 */
#include "core/base/sys.h"
#include "core/watch/family.h"

/* Clocks and hardware events grow with time, so a short gap is a small error. Others may come at
 * once. */
static bool misses_much(const struct kp_family *family, size_t event, double missed_ns,
			uint64_t enabled_ns)
{
	const struct perf_event_attr *attr =
		&family->plans[KP_CHANNEL_COUNTS].events.items[event].attr;

	return missed_ns >
	       (kp_is_hardware(attr) || kp_is_clock(attr) ? 0.01 * (double)enabled_ns : 0);
}

void kp_member_attach(struct kp_family *family, size_t row, bool is_running)
{
	const struct kp_row *thread = &family->scene.report->threads.items[row];
	struct kp_member *member = &family->members.items[row];

	member->own =
		kp_counters_new(&family->scene.report->arena, &family->plans[KP_CHANNEL_COUNTS]);
	member->own.first_group = kp_first_group(member->own.plan, row);
	kp_counters_open(&member->own, &(struct kp_target){ .pid = (pid_t)thread->tid, .cpu = -1 });
	if (!is_running)
		return;
	kp_counters_switch(&member->own, true);
	member->missed_ns =
		(uint64_t)(kp_scene_time(&family->scene, (uint64_t)kp_clock_ns(CLOCK_MONOTONIC)) -
			   thread->start_ns);
}

void kp_member_read(const struct kp_family *family, struct kp_member *member)
{
	const struct kp_plan *plan = &family->plans[KP_CHANNEL_COUNTS];

	kp_each_in(event, plan->members, member->own.plan ? plan->nr_members : 0) {
		struct kp_tally tally = { 0 };

		if (kp_tally_read(&member->own, *event, &tally) && tally.nr_parts)
			member->tallies[*event] = tally;
	}
}

void kp_members_follow(struct kp_family *family)
{
	struct kp_report *report = family->scene.report;
	size_t nr_kept = 0;

	for (; family->nr_followed < family->members.length; family->nr_followed++) {
		const struct kp_member *member = &family->members.items[family->nr_followed];
		const struct kp_row *row = &report->threads.items[family->nr_followed];

		if (member->is_root)
			continue;
		if (*row->state != 'r' && !member->own.plan)
			family->members.items[family->nr_followed].missed_ns =
				(uint64_t)KP_MAX(row->end_ns - row->start_ns, 0);
		else if (!member->own.plan)
			kp_member_attach(family, family->nr_followed, true);
		*kp_push(&report->arena, &family->followed) = family->nr_followed;
	}
	kp_each(row, &family->followed) {
		struct kp_member *member = &family->members.items[*row];

		if (*report->threads.items[*row].state == 'r') {
			family->followed.items[nr_kept++] = *row;
		} else if (member->own.plan) {
			kp_member_read(family, member);
			kp_counters_close(&member->own);
		}
	}
	family->followed.length = nr_kept;
}

struct kp_count kp_member_late_count(const struct kp_family *family, const struct kp_member *member,
				     size_t event)
{
	const struct kp_tally *tally = &member->tallies[event];

	if (!tally->nr_parts)
		return (struct kp_count){ .reason = "the thread ended before counters could be "
						    "attached to it, or no descriptor was left" };

	struct kp_count count = kp_tally_count(&family->plans[KP_CHANNEL_COUNTS], event, tally);

	count.partial |= count.known &&
			 misses_much(family, event, (double)member->missed_ns, tally->enabled_ns);
	return count;
}

bool kp_members_missed_much(const struct kp_family *family, size_t event,
			    const struct kp_count *sum)
{
	double missed_ns = 0;

	kp_each(member, &family->members)
		missed_ns += (double)member->missed_ns;
	return misses_much(family, event, missed_ns, sum->enabled_ns);
}
