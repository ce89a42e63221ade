/* The arithmetic of readings. */
#include "core/count/plan.h"

const uint64_t kp_zero_reading[KP_MAX_WORDS] = { 0 };

bool kp_is_hardware(const struct perf_event_attr *attr)
{
	return attr->type != PERF_TYPE_SOFTWARE && attr->type != PERF_TYPE_TRACEPOINT &&
	       attr->type != PERF_TYPE_BREAKPOINT && attr->type != KP_TYPE_WAIT;
}

bool kp_is_clock(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE && (attr->config == PERF_COUNT_SW_TASK_CLOCK ||
						    attr->config == PERF_COUNT_SW_CPU_CLOCK);
}

void kp_groups_sum(const struct kp_plan *plan, uint64_t *result, const uint64_t *sum,
		   const uint64_t *later, const uint64_t *earlier)
{
	kp_each_in(group, plan->groups, plan->nr_groups) {
		const size_t at = group->first_word;

		kp_block_sum(KP_WORD_VALUES + group->nr_members, result + at, sum + at, later + at,
			     earlier + at);
	}
}

void kp_accounts_sum(const struct kp_plan *plan, uint64_t *result, const uint64_t *sum,
		     const uint64_t *later, const uint64_t *earlier)
{
	const size_t first = plan->account_word;
	uint64_t unknown = sum[first] | later[first] | earlier[first];

	for (size_t i = 1; i < KP_ACCOUNT_WORDS; i++) {
		const uint64_t change = later[first + i] - earlier[first + i];

		unknown |= change >> 63 << i;
		result[first + i] = sum[first + i] + change;
	}
	result[first] = unknown;
}

void kp_reading_sum(const struct kp_plan *plan, uint64_t *result, const uint64_t *sum,
		    const uint64_t *later, const uint64_t *earlier)
{
	kp_groups_sum(plan, result, sum, later, earlier);
	kp_accounts_sum(plan, result, sum, later, earlier);
}

void kp_reading_advance(const struct kp_plan *plan, uint64_t *sum, const uint64_t *later,
			const uint64_t *earlier)
{
	kp_reading_sum(plan, sum, sum, later, earlier);
}
