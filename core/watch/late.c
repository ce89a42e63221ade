/*
 * Many kernels from 5.13 on do not report a thread's counts at its death. There, each new thread
 * gets counters of its own as soon as we hear of it, and so misses its first moments.
 */
#include "core/base/sys.h"
#include "core/watch/family.h"

#include <sys/wait.h>

/* Clocks and hardware events grow with time, so a short gap is a small error. Others may come at
 * once. */
static bool misses_much(const struct kp_family *family, size_t event, double missed_ns,
			uint64_t enabled_ns)
{
	const struct perf_event_attr *attr =
		&family->plans[KP_PROBE_COUNTS].events.items[event].attr;

	return missed_ns >
	       (kp_is_hardware(attr) || kp_is_clock(attr) ? 0.01 * (double)enabled_ns : 0);
}

static void note_report(void *is_reported, KP_UNUSED const struct kp_ring *ring,
			struct kp_perf_record *record)
{
	*(bool *)is_reported |= record->type == PERF_RECORD_READ;
}

bool kp_kernel_reports_deaths(int32_t cpu)
{
	const struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					      .size = sizeof(attr),
					      .config = PERF_COUNT_SW_DUMMY,
					      .sample_type = KP_RING_SAMPLE_TYPE,
					      .inherit = 1,
					      .inherit_stat = 1,
					      .exclude_kernel = 1,
					      .exclude_hv = 1,
					      .sample_id_all = 1,
					      .use_clockid = 1,
					      .clockid = CLOCK_MONOTONIC };
	KP_AUTO_CLOSE const int fd = kp_event_open(&attr, &(struct kp_target){ .cpu = cpu }, -1);
	/* See the guard of a root. */
	KP_AUTO_CLOSE KP_UNUSED const int guard = kp_open_guard(0);
	struct kp_rings rings = { .list = { &(struct kp_ring){ .fd = fd }, 1, 1 } };
	bool is_reported = false;

	if (kp_rings_map(&rings))
		return false;

	const int pid = kp_sys(SYS_clone, 0);

	if (!pid)
		kp_sys_long(SYS_exit_group, 0);
	if (pid > 0)
		waitpid(pid, NULL, (int)__WCLONE);
	kp_rings_drain(&rings, (uint64_t)kp_clock_ns(CLOCK_MONOTONIC), note_report, &is_reported);
	kp_rings_unmap(&rings);
	return is_reported;
}

void kp_member_attach(struct kp_family *family, size_t row, bool is_running)
{
	const struct kp_row *thread = &family->scene.report->threads.items[row];
	struct kp_member *member = &family->members.items[row];

	member->own =
		kp_counters_new(&family->scene.report->arena, &family->plans[KP_PROBE_COUNTS]);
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
	const struct kp_plan *plan = &family->plans[KP_PROBE_COUNTS];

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

	struct kp_count count = kp_tally_count(&family->plans[KP_PROBE_COUNTS], event, tally);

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
