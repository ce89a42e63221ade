/* Which threads did the work of an interval. */
#include "core/report/merge.h"
#include "core/watch/family.h"

#include <string.h>

struct owner {
	size_t row;
	double share;
};

/* The largest shares, in order. */
struct ranking {
	struct owner items[KP_MAX_INTERVAL_THREADS + 1];
	size_t length;
};

static struct kp_count change_between(struct kp_count now, struct kp_count before)
{
	/* A new thread has accounts while it lives, and perf's counts at its end. */
	if (before.known && !kp_equal(now.source, before.source))
		now.has_raw = now.has_times = false;
	before.source = now.source;
	kp_count_subtract(&now, &before);
	return now;
}

static void find_changes(const struct kp_report *report, const struct kp_row *row,
			 const struct kp_member *member, struct kp_count *changes)
{
	for (size_t i = 0; i < report->events.length; i++)
		changes[i] = change_between(row->counts[i], member->before[i]);
}

/* Sleep is no work, and every idle thread has it. */
static size_t blocked_event(const struct kp_report *report)
{
	return report->events.length > 1 ? kp_report_find_event(report, "blocked-time")
					 : KP_NOT_FOUND;
}

/* A spike may be in any event, so a thread ranks by the one of which it has most. */
static double largest_share(const struct kp_watch *watch, const struct kp_count *changes,
			    size_t ignored, size_t waits)
{
	double share = 0;

	for (size_t i = 0; i < watch->report.events.length; i++)
		if (i != ignored && i != waits && changes[i].value)
			share = KP_MAX(share, (double)changes[i].value /
						      (double)KP_MAX(watch->change.counts[i].value,
								     changes[i].value));
	return share;
}

static void rank(struct ranking *ranking, struct owner owner)
{
	size_t at = ranking->length;

	for (; at && ranking->items[at - 1].share < owner.share; at--)
		ranking->items[at] = ranking->items[at - 1];
	ranking->items[at] = owner;
	ranking->length = KP_MIN(ranking->length + 1, KP_MAX_INTERVAL_THREADS);
}

/* The records of a death may come in the interval after it. */
static bool may_change(const struct kp_family *family, const struct kp_row *row)
{
	return *row->state == 'r' || row->end_ns >= family->split_from_ns;
}

static struct ranking rank_threads(struct kp_watch *watch, struct kp_family *family)
{
	struct kp_report *report = &watch->report;
	const size_t ignored = blocked_event(report);
	struct kp_count changes[KP_MAX_EVENTS + 2];
	struct ranking ranking = { 0 };

	for (size_t i = 0; i < family->members.length; i++) {
		struct kp_member *member = &family->members.items[i];

		if (!may_change(family, &report->threads.items[i]))
			continue;
		if (!member->before)
			member->before = kp_counts_new(report);
		find_changes(report, &report->threads.items[i], member, changes);

		const struct owner owner = { i, largest_share(watch, changes, ignored,
							      family->scene.wait_event) };

		if (owner.share > 0)
			rank(&ranking, owner);
	}
	return ranking;
}

static struct kp_row *add_owner(struct kp_watch *watch)
{
	struct kp_row *row = kp_push(&watch->report.arena, &watch->change.threads);

	*row = KP_BLANK_ROW;
	row->counts = watch->spare_counts.length
			      ? watch->spare_counts.items[--watch->spare_counts.length]
			      : kp_counts_new(&watch->report);
	return row;
}

void kp_owners_find(struct kp_watch *watch, struct kp_family *family)
{
	struct kp_report *report = &watch->report;
	const struct ranking ranking = rank_threads(watch, family);

	kp_each_in(owner, ranking.items, ranking.length) {
		const struct kp_row *thread = &report->threads.items[owner->row];
		struct kp_row *row = add_owner(watch);

		row->pid = thread->pid;
		row->tid = thread->tid;
		row->name = thread->name;
		find_changes(report, thread, &family->members.items[owner->row], row->counts);
	}
	for (size_t i = 0; i < family->members.length; i++) {
		const struct kp_row *row = &report->threads.items[i];
		const struct kp_member *member = &family->members.items[i];

		if (may_change(family, row))
			memcpy(member->before, row->counts,
			       report->events.length * sizeof(*row->counts));
	}
	family->split_from_ns = watch->change.start_ns;
}
