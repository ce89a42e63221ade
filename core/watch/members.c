/* Each thread's own counts: from its death, from counters of its own, or from /proc. */
#include "core/base/sys.h"
#include "core/watch/family.h"

#include <string.h>

static size_t leader_of(const struct kp_tasks *tasks, size_t row)
{
	const uint32_t pid = (uint32_t)tasks->report->threads.items[row].pid;
	const size_t at = kp_index_find(&tasks->tids, &pid, sizeof(pid));

	if (tasks->report->threads.items[row].tid == pid)
		return row;
	return at == KP_NOT_FOUND ? at : tasks->rows.items[at];
}

void kp_members_catch_up(struct kp_family *family)
{
	struct kp_report *report = family->scene.report;

	while (family->members.length < report->threads.length) {
		const size_t parent =
			family->scene.tasks.facts.items[family->members.length].parent;
		const size_t root = parent < family->members.length
					    ? family->members.items[parent].root
					    : KP_NOT_FOUND;
		struct kp_member *member = kp_push(&report->arena, &family->members);

		member->root = root;
		member->leader = leader_of(&family->scene.tasks, family->members.length - 1);
		member->tallies = kp_arena_alloc(&report->arena,
						 report->events.length * sizeof(struct kp_tally));
		member->last_accounts[0] = KP_ALL_ACCOUNTS;
	}
}

static bool lives(const struct kp_row *row)
{
	return *row->state == 'r';
}

void kp_members_poll(struct kp_family *family, uint64_t wanted)
{
	for (size_t i = 0; wanted && i < family->members.length; i++) {
		const struct kp_row *row = &family->scene.report->threads.items[i];
		uint64_t *last = family->members.items[i].last_accounts, now[KP_ACCOUNT_WORDS];

		if (!lives(row))
			continue;
		kp_account_read(&(struct kp_task){ .tid = (pid_t)row->tid, .pid = (pid_t)row->pid },
				wanted, now);
		for (size_t account = 1; account < KP_ACCOUNT_WORDS; account++)
			if (!(now[0] & KP_ACCOUNT_BIT(account)))
				last[account] = now[account];
		last[0] &= now[0];
	}
}

static struct kp_count from_accounts(const struct kp_placement *place, const struct kp_row *row,
				     const struct kp_member *member)
{
	if (!place->account ||
	    (member->first_accounts[0] | member->last_accounts[0]) & KP_ACCOUNT_BIT(place->account))
		return (struct kp_count){
			.reason = lives(row) ? "from outside, a new thread's own count is known "
					       "only when it ends"
					     : "the kernel's accounts of a thread go with it; "
					       "perf_event_paranoid 1 would let perf count this"
		};

	struct kp_count count = kp_count_exact(member->last_accounts[place->account] -
					       member->first_accounts[place->account]);

	count.source = "accounting";
	count.partial = !lives(row);
	return count;
}

/* A second copy would take another slot, so this is what the root's descendants leave. */
static struct kp_count from_family(const struct kp_family *family, size_t root, size_t event)
{
	struct kp_tally rest = family->roots.items[root].family[event];

	kp_each(member, &family->members) {
		const struct kp_tally *tally = &member->tallies[event];

		if (member->is_root || (member->root != root && member->root != KP_NOT_FOUND))
			continue;
		if (member->root != root || tally->nr_parts < family->nr_parts[event])
			return (struct kp_count){ .reason = "its count is shared with threads that "
							    "it started, until they end" };
		rest.raw -= tally->raw;
		rest.enabled_ns -= KP_MIN(tally->enabled_ns, rest.enabled_ns);
		rest.running_ns -= KP_MIN(tally->running_ns, rest.running_ns);
	}
	return kp_tally_count(&family->plans[KP_CHANNEL_COUNTS], event, &rest);
}

static struct kp_count count_of(const struct kp_family *family, const struct kp_row *row,
				const struct kp_member *member, size_t event)
{
	const struct kp_plan *plan = &family->plans[KP_CHANNEL_COUNTS];
	const struct kp_placement *place = &plan->placements[event];
	struct kp_tally own = { 0 };

	if (place->source == KP_SOURCE_NONE)
		return (struct kp_count){ 0 };
	if (plan->events.items[event].attr.type == KP_TYPE_WAIT)
		return kp_waits_count(family, row, member, event);
	if (place->source == KP_SOURCE_PERF && family->attaches_late && !member->is_root)
		return kp_member_late_count(family, member, event);
	if (place->source == KP_SOURCE_ACCOUNTING ||
	    (!member->is_root && lives(row) && !member->tallies[event].nr_parts))
		return from_accounts(place, row, member);
	if (member->is_root && plan->groups[place->group].takes_slots && !family->attaches_late)
		return from_family(family, member->root, event);
	if (member->is_root)
		kp_tally_read(&family->roots.items[member->root].own, event, &own);
	else if (member->tallies[event].nr_parts < family->nr_parts[event])
		return (struct kp_count){
			.reason = "the kernel dropped the record of this thread's count"
		};
	return kp_tally_count(plan, event, member->is_root ? &own : &member->tallies[event]);
}

uint64_t kp_members_count(struct kp_watch *watch, struct kp_family *family)
{
	const struct kp_plan *plan = &family->plans[KP_CHANNEL_COUNTS];
	uint64_t nr_missing = 0;

	for (size_t i = 0; i < family->members.length; i++) {
		struct kp_row *row = &watch->report.threads.items[i];
		struct kp_member *member = &family->members.items[i];

		if (lives(row)) {
			row->end_ns = KP_MAX(watch->report.process.elapsed_ns, row->start_ns);
			kp_member_read(family, member);
		}
		for (size_t event = 0; event < plan->events.length; event++) {
			row->counts[event] = count_of(family, row, member, event);
			if (!member->is_root && !lives(row))
				nr_missing += family->nr_parts[event] -
					      KP_MIN(member->tallies[event].nr_parts,
						     family->nr_parts[event]);
		}
		if (family->sampled_event != KP_NOT_FOUND &&
		    row->counts[family->sampled_event].absent)
			row->counts[family->sampled_event] = KP_NO_SAMPLES;
	}
	return nr_missing;
}
