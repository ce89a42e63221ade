/* Each thread's waits from outside. They go with the thread, so they are read often while it lives.
 */
#include "core/base/sys.h"
#include "core/watch/family.h"

#include <string.h>

#define SHORTEST_PAUSE_NS (10 * KP_MS)
#define LONGEST_PAUSE_NS (100 * KP_MS)
/* Reading takes at most one part in this many of a CPU. */
#define PAUSE_PER_COST 50
/* What a thread did after its last reading is estimated, if that is one part in this many. */
#define LIFE_PER_ESTIMATE 8

struct kp_waits {
	uint64_t first[KP_ACCOUNT_WORDS], last[KP_ACCOUNT_WORDS];
	bool is_ready; /* it has run since it last blocked */
};

static uint64_t accounts_of(const struct kp_plan *plan, bool of_waits)
{
	uint64_t accounts = 0;

	for (size_t i = 0; i < plan->events.length; i++)
		if (plan->placements[i].source == KP_SOURCE_ACCOUNTING &&
		    (plan->events.items[i].attr.type == KP_TYPE_WAIT) == of_waits)
			accounts |= kp_accounts_behind(plan->placements[i].account);
	return accounts;
}

uint64_t kp_accounts_beside_waits(const struct kp_plan *plan)
{
	return accounts_of(plan, false);
}

static bool lives(const struct kp_row *row)
{
	return kp_equal(row->state, "running");
}

/* schedstat lacks a wait that still goes on, and a starved thread's are long. */
static void add_present_wait(struct kp_waits *waits, uint64_t *now)
{
	const uint64_t *last = waits->last;
	const bool has_blocked =
		now[0] & KP_ACCOUNT_BIT(KP_ACCOUNT_VOLUNTARY_SWITCHES) ||
		now[KP_ACCOUNT_VOLUNTARY_SWITCHES] != last[KP_ACCOUNT_VOLUNTARY_SWITCHES];
	const int64_t ran_ns = (int64_t)(now[KP_ACCOUNT_CPU_NS] - last[KP_ACCOUNT_CPU_NS]);
	const int64_t off_ns =
		(int64_t)(now[KP_ACCOUNT_LIFE_NS] - last[KP_ACCOUNT_LIFE_NS]) - ran_ns;

	if (waits->is_ready && !has_blocked)
		now[KP_ACCOUNT_RUN_QUEUE_NS] =
			(uint64_t)KP_MAX((int64_t)now[KP_ACCOUNT_RUN_QUEUE_NS],
					 (int64_t)last[KP_ACCOUNT_RUN_QUEUE_NS] + off_ns);
	waits->is_ready = !has_blocked && (waits->is_ready || ran_ns > 0);
}

static void read_member(struct kp_family *family, const struct kp_row *row,
			struct kp_member *member, uint64_t wanted)
{
	uint64_t now[KP_ACCOUNT_WORDS];

	kp_account_read(&(struct kp_task){ .tid = (pid_t)row->tid, .pid = (pid_t)row->pid }, wanted,
			now);
	/* It is gone, or went between two files. */
	if (now[0] & KP_ACCOUNT_BIT(KP_ACCOUNT_CPU_NS) ||
	    (member->waits && now[0] & ~member->waits->last[0]))
		return;
	if (member->waits) {
		add_present_wait(member->waits, now);
	} else {
		member->waits =
			kp_arena_alloc(&family->scene.report->arena, sizeof(*member->waits));
		if (member->is_root) {
			memcpy(member->waits->first, now, sizeof(now));
			member->waits->first[0] |= KP_MAY_START_BLOCKED;
		}
		member->waits->first[KP_ACCOUNT_LIFE_NS] =
			family->scene.origin_ns + (uint64_t)row->start_ns;
	}
	memcpy(member->waits->last, now, sizeof(now));
}

void kp_waits_poll(struct kp_watch *watch, struct kp_family *family, bool must)
{
	const uint64_t wanted = accounts_of(&family->plans[KP_CHANNEL_COUNTS], true);
	const int64_t now_ns = kp_clock_ns(CLOCK_MONOTONIC);

	if (!wanted || (!must && now_ns < family->waits_due_ns))
		return;

	const int64_t cpu_ns = kp_clock_ns(CLOCK_THREAD_CPUTIME_ID);
	int64_t youngest_ns = 0;

	for (size_t i = 0; i < family->members.length; i++) {
		const struct kp_row *row = &watch->report.threads.items[i];

		youngest_ns = KP_MAX(youngest_ns, row->start_ns);
		if (lives(row))
			read_member(family, row, &family->members.items[i],
				    wanted | kp_accounts_behind(KP_ACCOUNT_USER_NS));
	}

	const int64_t age_ns = kp_scene_time(&family->scene, (uint64_t)now_ns) - youngest_ns;
	const int64_t pause_ns =
		KP_MIN(KP_MAX(age_ns / LIFE_PER_ESTIMATE / 4, SHORTEST_PAUSE_NS), LONGEST_PAUSE_NS);

	watch->patience_ms = (int)(pause_ns / KP_MS) + 1;
	family->waits_due_ns =
		now_ns +
		KP_MAX(pause_ns, PAUSE_PER_COST * (kp_clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns));
}

struct kp_count kp_waits_count(const struct kp_family *family, const struct kp_row *row,
			       const struct kp_member *member, size_t event)
{
	const struct kp_plan *plan = &family->plans[KP_CHANNEL_COUNTS];
	uint64_t block[KP_ACCOUNT_WORDS], value;

	if (!member->waits)
		return (struct kp_count){ .reason = "the thread ended before its accounts could be "
						    "read from outside; the shim has them" };
	block[0] = member->waits->first[0] | member->waits->last[0];
	for (size_t i = 1; i < KP_ACCOUNT_WORDS; i++)
		block[i] = member->waits->last[i] - member->waits->first[i];
	if (!kp_account_value(block, plan->placements[event].account, &value))
		return (struct kp_count){ .reason = "this kernel's /proc does not give it for the "
						    "thread, or not to this user" };

	const uint64_t seen_ns = KP_MAX(block[KP_ACCOUNT_LIFE_NS], 1),
		       life_ns = (uint64_t)KP_MAX(row->end_ns - row->start_ns, 0);
	const bool is_whole = kp_is_life_part(&plan->events.items[event].attr) &&
			      (lives(row) || seen_ns >= life_ns - life_ns / LIFE_PER_ESTIMATE);
	struct kp_count count =
		kp_count_exact(is_whole ? (uint64_t)((kp_u128)value * life_ns / seen_ns) : value);

	count.partial = !is_whole && !lives(row);
	return count;
}
