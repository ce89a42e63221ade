/* perf's event groups as a source of counts. */
#include "core/count/source.h"

static void open_groups(struct kp_meter *meter)
{
	kp_counters_open(&meter->counters,
			 &(struct kp_target){ .pid = meter->tid, .cpu = -1, .user_reads = true });
}

static void start(struct kp_meter *meter, KP_UNUSED bool is_new)
{
	if (!meter->paused)
		kp_counters_switch(&meter->counters, true);
}

static void set_paused(struct kp_meter *meter, KP_UNUSED bool is_caller, bool paused)
{
	kp_counters_switch(&meter->counters, !paused);
}

static void read_groups(const struct kp_meter *meter, KP_UNUSED bool is_caller, uint64_t *reading)
{
	kp_counters_read(&meter->counters, reading);
}

static void close_groups(struct kp_meter *meter)
{
	kp_counters_close(&meter->counters);
}

static const char *fault_reason(uint64_t fault)
{
	switch (fault) {
	case KP_FAULT_NO_DESCRIPTOR:
		return "no descriptor was left for this counter: raise the hard limit (ulimit -Hn)";
	case KP_FAULT_REFUSED:
		return "the kernel refused this counter here, though it took it at the start";
	case KP_FAULT_LOST:
		return "the program closed this counter's descriptor by a raw system call";
	case KP_FAULT_EVICTED:
		return "the pinned event lost its hardware counter: pin fewer events";
	case KP_FAULT_BACKWARDS:
		return "the counter went backwards";
	case KP_FAULT_SHARED:
		return "the count includes threads that were not started through pthread_create";
	default:
		return "the counter could not be read";
	}
}

/*
 * A group stays enabled while its thread is on another core type. Takes that time out of
 * `enabled_ns`. False if the witnesses cannot tell it.
 */
static bool time_on_own_type(const struct kp_plan *plan, const struct kp_group *group,
			     const uint64_t *reading, uint64_t *enabled_ns)
{
	uint64_t all_ns = UINT64_MAX, away_ns = 0;
	uint32_t nr_types = 1;

	kp_each_in(place, plan->placements + plan->events.length, plan->nr_witnesses) {
		const struct kp_group *witness = &plan->groups[place->group];
		const uint64_t *block = reading + witness->first_word;

		if (witness->core_type == group->core_type || block[KP_WORD_FAULT])
			continue;
		all_ns = KP_MIN(all_ns, (uint64_t)KP_MAX((int64_t)block[KP_WORD_ENABLED], 0));
		away_ns += (uint64_t)KP_MAX((int64_t)block[KP_WORD_RUNNING], 0);
		nr_types++;
	}
	if (!group->core_type || nr_types != plan->nr_core_types)
		return false;
	if (away_ns)
		*enabled_ns = KP_MIN(*enabled_ns, all_ns - KP_MIN(away_ns, all_ns));
	return true;
}

static struct kp_count core_type_count(const struct kp_plan *plan, const struct kp_group *group,
				       const uint64_t *reading, uint64_t raw, uint64_t enabled_ns,
				       uint64_t running_ns)
{
	if (running_ns >= enabled_ns)
		return kp_count_scaled(raw, enabled_ns, running_ns);
	if (time_on_own_type(plan, group, reading, &enabled_ns))
		return enabled_ns || running_ns
			       ? kp_count_scaled(raw, KP_MAX(enabled_ns, running_ns), running_ns)
			       : (struct kp_count){ .reason = "it never ran on this core type",
						    .adds_nothing = true };
	if (!running_ns)
		return (struct kp_count){
			.reason = "it never ran on this core type, or never got a counter there"
		};

	struct kp_count count = kp_count_exact(raw);

	count.partial = true;
	return count;
}

static struct kp_count group_count(const struct kp_plan *plan, const struct kp_group *group,
				   const uint64_t *reading, uint64_t raw)
{
	const uint64_t *block = reading + group->first_word;
	/* A time read in user space can trail the kernel's by a few nanoseconds. */
	const uint64_t enabled_ns = (uint64_t)KP_MAX((int64_t)block[KP_WORD_ENABLED], 0);
	const uint64_t running_ns = (uint64_t)KP_MAX((int64_t)block[KP_WORD_RUNNING], 0);

	if (block[KP_WORD_FAULT] == KP_FAULT_ELSEWHERE)
		return KP_EMPTY_SUM;
	if (block[KP_WORD_FAULT])
		return (struct kp_count){ .reason = fault_reason(block[KP_WORD_FAULT]) };
	if (!group->one_core_type)
		return kp_count_scaled(raw, enabled_ns, running_ns);
	return core_type_count(plan, group, reading, raw, enabled_ns, running_ns);
}

static struct kp_count count(const struct kp_plan *plan, size_t event, const uint64_t *reading)
{
	const struct kp_placement *place = &plan->placements[event];
	const struct kp_group *group = &plan->groups[place->group];
	const uint64_t *accounts = reading + plan->account_word;
	const bool is_spared = group->ends_in_switches && place->account == KP_ACCOUNT_SWITCHES;

	/* The scheduler raises the event and the account at the same point. */
	if (is_spared && !(accounts[0] & KP_ACCOUNT_BIT(KP_ACCOUNT_SWITCHES)))
		return group_count(plan, group, reading, accounts[KP_ACCOUNT_SWITCHES]);
	if (is_spared && reading[place->word] >= KP_NOT_COUNTED / 2)
		return (struct kp_count){ .reason = KP_NEEDS_PROC };
	return group_count(plan, group, reading, reading[place->word]);
}

static const char *scope(const struct kp_event *event)
{
	const struct perf_event_attr *attr = &event->attr;

	/* The clocks run on in the kernel, whatever they are told to exclude. */
	if (kp_is_clock(attr) || (!attr->exclude_user && !attr->exclude_kernel))
		return "user+kernel";
	if (!attr->exclude_user)
		return "user";
	return attr->exclude_kernel ? "hypervisor" : "kernel";
}

const struct kp_count_source kp_perf_source = {
	.name = "perf",
	.open = open_groups,
	.start = start,
	.pause = set_paused,
	.read = read_groups,
	.close = close_groups,
	.count = count,
	.scope = scope,
};
