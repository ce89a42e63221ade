/* Holds the CPU time that the counters saw against the kernel's own account of it. */
#include "core/base/file.h"
#include "core/base/sys.h"
#include "core/watch/family.h"

/* Counters end before a process's memory is freed, so only part of the kernel's time is due. */
#define DUE_USER_SHARE 0.95
#define DUE_SYSTEM_SHARE 0.4
/* The kernel divides CPU time by its ticks, and /proc rounds it to these. */
#define TICK_NS (10 * KP_MS)
#define SLACK_NS (3 * TICK_NS)
/* What it takes the kernel to copy one event to a new thread, and to free it. */
#define INHERITING_NS (2 * KP_US)

void kp_shortfall_poll(struct kp_watch *watch, struct kp_family *family)
{
	char text[1024];

	for (size_t i = 0; i < watch->processes.length; i++) {
		const bool is_first = i == family->process_times.length;
		struct kp_process_time *time =
			is_first ? kp_push(&watch->report.arena, &family->process_times)
				 : &family->process_times.items[i];
		uint64_t ticks[2];

		if (kp_read_text_at(watch->processes.items[i].directory, "stat", text,
				    sizeof(text)) <= 0 ||
		    !kp_find_position(text, 15) ||
		    !kp_scan_number(kp_find_position(text, 14), 10, &ticks[0]) ||
		    !kp_scan_number(kp_find_position(text, 15), 10, &ticks[1]))
			continue;
		for (size_t part = 0; part < 2; part++) {
			time->first[part] = time->is_known ? time->first[part] : ticks[part];
			time->last[part] = ticks[part];
		}
		time->is_known = true;
	}
}

/* Any inherited event that takes no turns runs exactly while a counted thread does. */
static int64_t seen_ns(const struct kp_family *family)
{
	const struct kp_plan *counts = &family->plans[KP_CHANNEL_COUNTS],
			     *tasks = &family->plans[KP_CHANNEL_TASKS];
	int64_t running_ns = 0;

	kp_each_in(event, counts->members, counts->nr_members)
		if (!counts->groups[counts->placements[*event].group].takes_slots &&
		    family->previous[*event].nr_parts)
			return (int64_t)family->previous[*event].running_ns;
	if (!tasks->nr_groups)
		return KP_NONE;
	kp_each(root, &family->roots) {
		kp_each_in(counters, root->counters[KP_CHANNEL_TASKS], family->cpus.length) {
			uint64_t reading[KP_MAX_WORDS] = { 0 };

			if (!kp_counters_read(counters, reading))
				return KP_NONE;
			running_ns += (int64_t)reading[KP_WORD_RUNNING];
		}
	}
	return running_ns;
}

static void read_accounts(const struct kp_watch *watch, const struct kp_family *family,
			  double ns[2])
{
	uint64_t block[KP_ACCOUNT_WORDS] = { 0 };

	if (watch->usage)
		kp_account_from_usage(watch->usage, block);
	ns[0] = (double)block[KP_ACCOUNT_USER_NS];
	ns[1] = (double)block[KP_ACCOUNT_SYSTEM_NS];
	kp_each(time, &family->process_times)
		for (size_t part = 0; part < 2; part++)
			ns[part] += (double)(KP_MAX(time->last[part] - time->first[part], 1) - 1) *
				    TICK_NS;
}

static void warn_of_inheriting(struct kp_watch *watch, const struct kp_family *family, int64_t seen)
{
	const size_t nr_events = family->cpus.length * (family->plans[KP_CHANNEL_COUNTS].nr_fds +
							family->plans[KP_CHANNEL_TASKS].nr_fds +
							family->plans[KP_CHANNEL_SAMPLES].nr_fds);
	const int64_t each_ns = (int64_t)nr_events * INHERITING_NS;
	const int64_t cost_ns =
		each_ns * (int64_t)(family->members.length -
				    KP_MIN(family->members.length, family->roots.length));

	if (each_ns > KP_MS / 4 && cost_ns > seen / 20 && cost_ns > TICK_NS)
		kp_report_warn(&watch->report,
			       "each new thread inherited %zu events on %zu CPUs, which took about "
			       "%ld ms in all: count fewer events, use a cpuset, or use the shim",
			       nr_events / family->cpus.length, family->cpus.length,
			       cost_ns / KP_MS);
}

void kp_shortfall_note(struct kp_watch *watch, const struct kp_family *family)
{
	struct kp_report *report = &watch->report;
	const int64_t seen = seen_ns(family);
	double accounted[2];

	if (seen == KP_NONE)
		return;
	warn_of_inheriting(watch, family, seen);
	read_accounts(watch, family, accounted);
	if ((double)(seen + SLACK_NS) >=
	    DUE_USER_SHARE * accounted[0] + DUE_SYSTEM_SHARE * accounted[1])
		return;
	kp_report_warn(report,
		       "the counters saw %ld ms of CPU time, but the kernel accounts for %ld ms, "
		       "so the totals are partial; "
		       "counters are lost at the exec of a setuid or unreadable program, and on a "
		       "CPU that was added since",
		       seen / KP_MS, (int64_t)(accounted[0] + accounted[1]) / KP_MS);
	for (size_t i = 0; i < report->events.length; i++) {
		const struct kp_events *events = &family->plans[KP_CHANNEL_COUNTS].events;
		const bool is_short =
			kp_equal(report->events.items[i].source, "perf") ||
			(i < events->length && kp_is_life_part(&events->items[i].attr));

		kp_count_mark_partial(&report->totals[i], is_short);
	}
}
