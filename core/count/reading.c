/* From the words of a reading to the counts of a report. */
#include "core/count/plan.h"

const uint64_t kp_zero_reading[KP_MAX_WORDS] = { 0 };

bool kp_is_hardware(const struct perf_event_attr *attr)
{
	return attr->type != PERF_TYPE_SOFTWARE && attr->type != PERF_TYPE_TRACEPOINT &&
	       attr->type != PERF_TYPE_BREAKPOINT;
}

bool kp_is_clock(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE && (attr->config == PERF_COUNT_SW_TASK_CLOCK ||
						    attr->config == PERF_COUNT_SW_CPU_CLOCK);
}

void kp_accounts_advance(const struct kp_plan *plan, uint64_t *sum, const uint64_t *later,
			 const uint64_t *earlier)
{
	const size_t first = plan->account_word;

	sum[first] |= later[first] | earlier[first];
	for (size_t i = 1; i < KP_ACCOUNT_WORDS; i++) {
		uint64_t change = later[first + i] - earlier[first + i];

		sum[first] |= change >> 63 << i;
		sum[first + i] += change;
	}
}

void kp_reading_advance(const struct kp_plan *plan, uint64_t *sum, const uint64_t *later,
			const uint64_t *earlier)
{
	kp_groups_advance(plan, sum, later, earlier);
	kp_accounts_advance(plan, sum, later, earlier);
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

static struct kp_count group_count(const struct kp_group *group, const uint64_t *reading,
				   uint64_t raw)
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

	struct kp_count count = kp_count_exact(raw);

	count.partial = running_ns < enabled_ns;
	return count;
}

struct kp_count kp_plan_count(const struct kp_plan *plan, size_t event, const uint64_t *reading)
{
	const struct kp_placement *place = &plan->placements[event];
	const uint64_t *accounts = reading + plan->account_word;
	struct kp_count count = { 0 };

	if (place->source == KP_SOURCE_PERF)
		count = group_count(&plan->groups[place->group], reading, reading[place->word]);
	else if (place->source == KP_SOURCE_ACCOUNTING)
		count.reason = "the kernel's accounts do not give it here: it needs the thread's "
			       "file in /proc";
	if (count.known || !place->account || (accounts[0] & KP_ACCOUNT_BIT(place->account)))
		return count;
	count = kp_count_exact(accounts[place->account]);
	if (place->source == KP_SOURCE_PERF)
		count.source = "accounting";
	return count;
}

static const char *scope_of(const struct perf_event_attr *attr)
{
	/* The clocks run on in the kernel, whatever they are told to exclude. */
	if (kp_is_clock(attr) || (!attr->exclude_user && !attr->exclude_kernel))
		return "user+kernel";
	if (!attr->exclude_user)
		return "user";
	return attr->exclude_kernel ? "hypervisor" : "kernel";
}

void kp_plan_describe(const struct kp_plan *plan, size_t event, struct kp_column *column)
{
	const struct kp_event *described = &plan->events.items[event];
	const struct kp_placement *place = &plan->placements[event];
	const bool perf = place->source == KP_SOURCE_PERF;

	*column = (struct kp_column){ .name = described->name,
				      .status = "unavailable",
				      .reason = described->problem,
				      .group = KP_NONE };
	if (place->source == KP_SOURCE_NONE)
		return;
	column->status = "counted";
	column->source = perf ? "perf" : "accounting";
	column->scope = perf ? scope_of(&described->attr) : "user+kernel";
	column->unit = described->unit		       ? described->unit
		       : kp_is_clock(&described->attr) ? "ns"
						       : "count";
	column->scale = described->scale;
	column->group = perf ? (int64_t)place->group : KP_NONE;
}
