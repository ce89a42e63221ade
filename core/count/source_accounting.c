/* The kernel's accounts as a source of counts. */
#include "core/count/source.h"

#include <string.h>

static void read_raw(const struct kp_meter *meter, bool is_caller, uint64_t wanted,
		     const uint64_t *nr_blocks, uint64_t *block)
{
	const struct kp_keeper *keeper = meter->counters.keeper;

	kp_account_read(&(struct kp_task){ .tid = meter->tid,
					   .is_caller = is_caller,
					   .nr_blocks = nr_blocks,
					   .name = is_caller ? NULL : meter->name,
					   .read_text = keeper ? keeper->read_text : NULL },
			wanted, block);
	/* Reading a counter is a read call too, and each region makes two. */
	if (wanted & KP_ACCOUNT_BIT(KP_ACCOUNT_READ_BYTES))
		kp_each_in(fd, meter->counters.fds, meter->counters.plan->nr_fds)
			block[KP_ACCOUNT_READ_BYTES] -= fd->nr_bytes_read;
}

/* Word 0 holds the bits of the unknown accounts. */
static void subtract(uint64_t *block, const uint64_t *other)
{
	block[0] |= other[0];
	for (size_t i = 1; i < KP_ACCOUNT_WORDS; i++)
		block[i] -= other[i];
}

/* Any quick one may have to stand in later. */
static void read_all_needed(const struct kp_meter *meter, bool is_caller, uint64_t *block)
{
	read_raw(meter, is_caller, meter->counters.plan->source_accounts | kp_quick_accounts(),
		 NULL, block);
}

static void start(struct kp_meter *meter, bool is_new)
{
	if (!is_new)
		read_all_needed(meter, meter->tid, meter->skipped);
}

static void set_paused(struct kp_meter *meter, bool is_caller, bool paused)
{
	uint64_t *block = paused ? meter->frozen : meter->skipped;

	read_all_needed(meter, is_caller, block);
	block[0] |= KP_MAY_START_BLOCKED;
	subtract(block, paused ? meter->skipped : meter->frozen);
}

void kp_meter_read_accounts(const struct kp_meter *meter, bool is_caller, uint64_t wanted,
			    uint64_t *block)
{
	if (meter->paused) {
		memcpy(block, meter->frozen, sizeof(meter->frozen));
		return;
	}
	read_raw(meter, is_caller, wanted,
		 meter->skipped[0] & KP_MAY_START_BLOCKED
			 ? NULL
			 : &meter->skipped[KP_ACCOUNT_VOLUNTARY_SWITCHES],
		 block);
	subtract(block, meter->skipped);
}

static void read_accounts(const struct kp_meter *meter, bool is_caller, uint64_t *reading)
{
	const struct kp_plan *plan = meter->counters.plan;
	/* CPU time is how threads without a meter are noticed. */
	uint64_t wanted = plan->source_accounts | KP_ACCOUNT_BIT(KP_ACCOUNT_CPU_NS);
	uint64_t *block = reading + plan->account_word;

	/* The process's accounts have the threads that its groups may miss. */
	if (!meter->tid)
		wanted |= plan->spare_accounts;
	kp_each_in(group, plan->groups, plan->nr_groups) {
		if (reading[group->first_word + KP_WORD_FAULT])
			wanted |= plan->spare_accounts;
		if (group->ends_in_switches)
			wanted |= KP_ACCOUNT_BIT(KP_ACCOUNT_SWITCHES);
	}
	kp_meter_read_accounts(meter, is_caller, wanted, block);
	block[0] |= KP_ALL_ACCOUNTS & ~wanted;
}

static struct kp_count count(const struct kp_plan *plan, size_t event, const uint64_t *reading)
{
	const uint64_t *block = reading + plan->account_word;
	const enum kp_account account = plan->placements[event].account;
	uint64_t value;

	if (!kp_account_value(block, account, &value))
		return (struct kp_count){ .reason = KP_NEEDS_PROC };
	return kp_count_exact(value);
}

void kp_meter_end_life(const struct kp_meter *meter, int64_t now_ns, uint64_t *reading)
{
	if (!meter->paused)
		reading[meter->counters.plan->account_word + KP_ACCOUNT_LIFE_NS] =
			(uint64_t)now_ns - meter->skipped[KP_ACCOUNT_LIFE_NS];
}

static const char *scope(const struct kp_event *event)
{
	if (event->attr.type == KP_TYPE_WAIT && event->attr.config <= KP_WAIT_SYSTEM_TIME)
		return event->attr.config == KP_WAIT_USER_TIME ? "user" : "kernel";
	return "user+kernel";
}

const struct kp_count_source kp_accounting_source = {
	.name = "accounting",
	.start = start,
	.pause = set_paused,
	.read = read_accounts,
	.count = count,
	.scope = scope,
};
