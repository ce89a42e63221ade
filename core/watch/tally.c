/* Sums one event over CPUs, and turns the sum into a count. */
#include "core/base/sys.h"
#include "core/watch/family.h"

void kp_tally_add_part(struct kp_tally *tally, const uint64_t words[3])
{
	tally->raw += words[0];
	tally->enabled_ns = KP_MAX(tally->enabled_ns, words[1]);
	tally->running_ns += words[2];
	tally->nr_parts++;
}

bool kp_tally_read(const struct kp_counters *counters, size_t event, struct kp_tally *tally)
{
	const struct kp_placement *place = &counters->plan->placements[event];
	const struct kp_group *group = &counters->plan->groups[place->group];
	const uint32_t member = place->word - group->first_word - KP_WORD_VALUES;
	uint64_t words[3] = { 0 };

	kp_each_in(fd, &counters->fds[group->first_fd + member * group->nr_legs], group->nr_legs) {
		if (fd->number < 0)
			continue;
		if (kp_sys(SYS_read, fd->number, words, sizeof(words)) != sizeof(words))
			return false;
		kp_tally_add_part(tally, words);
	}
	return true;
}

struct kp_count kp_tally_count(const struct kp_plan *plan, size_t event,
			       const struct kp_tally *tally)
{
	const struct kp_placement *place = &plan->placements[event];
	const struct kp_group *group = &plan->groups[place->group];
	uint64_t reading[KP_MAX_WORDS], *block = reading + group->first_word;

	block[KP_WORD_FAULT] = !tally->nr_parts		 ? KP_FAULT_EVICTED
			       : (int64_t)tally->raw < 0 ? KP_FAULT_BACKWARDS
							 : KP_NO_FAULT;
	/* Only hardware counters take turns. */
	block[KP_WORD_ENABLED] = group->is_hardware ? KP_MAX(tally->enabled_ns, tally->running_ns)
						    : tally->running_ns;
	block[KP_WORD_RUNNING] = tally->running_ns;
	reading[place->word] = tally->raw;
	reading[plan->account_word] = KP_ALL_ACCOUNTS;
	return kp_plan_count(plan, event, reading);
}
