#include "core/count/counters.h"

#include "core/base/sys.h"

#include <string.h>

/* A group read fails with ECHILD while a new or dying thread's copy of it is incomplete. */
#define READ_TRIES 200
#define READ_PAUSE_NS (50 * KP_US)
#define ARM_USER_ACCESS 2
/* So many events fit on nearly every PMU at once. */
#define FEW_EVENTS 4
/* 2^32 over the golden ratio. Its multiples spread evenly, and keep step with no pattern of work.
 */
#define GOLDEN_STEP UINT32_C(0x9e3779b9)

/* Older headers have no name for it: bit 35 of the flags, which follow read_format. */
static void set_inherit_thread(struct perf_event_attr *attr)
{
	((uint8_t *)
		 attr)[offsetof(struct perf_event_attr, read_format) + sizeof(uint64_t) + 35 / 8] |=
		1 << 35 % 8;
}

void kp_event_prepare(const struct kp_event *event, const struct kp_target *target,
		      const struct kp_leg *leg, bool leads, struct perf_event_attr *attr)
{
	*attr = event->attr;
	attr->size = sizeof(*attr);
	if (!attr->read_format)
		attr->read_format = PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED |
				    PERF_FORMAT_TOTAL_TIME_RUNNING;
	attr->inherit = target->inherit;
	if (target->inherit && target->threads_only)
		set_inherit_thread(attr);
	attr->disabled = leads;
	attr->exclude_callchain_kernel = attr->exclude_kernel;
	attr->pinned = leads && attr->pinned;
	/* Also makes Arm's driver count a disabled leader when it checks that a group fits. */
	attr->enable_on_exec = leads && !target->cgroup && target->pid >= 0;
	if (leg && event->parts.length && kp_part_for(event, leg->pmu_type))
		kp_part_apply(kp_part_for(event, leg->pmu_type), attr);
	else if (leg && leg->pmu_type && kp_is_hardware(attr))
		attr->config |= (uint64_t)leg->pmu_type << PERF_PMU_TYPE_SHIFT;
#ifdef __aarch64__
	if (target->user_reads && kp_is_hardware(attr) &&
	    (!event->pmu || kp_after(event->pmu, "armv")))
		attr->config1 |= ARM_USER_ACCESS;
#endif
}

int kp_event_open(const struct perf_event_attr *attr, const struct kp_target *target, int leader)
{
	return kp_sys(SYS_perf_event_open, attr, target->pid, target->cpu, leader,
		      PERF_FLAG_FD_CLOEXEC | (target->cgroup ? PERF_FLAG_PID_CGROUP : 0));
}

/* Members go first: closing a leader would start each of them as a group of its own. */
static void close_fds(const struct kp_counters *counters, struct kp_fd *fds, size_t nr_fds)
{
	while (nr_fds--) {
		if (counters->keeper)
			counters->keeper->release(&fds[nr_fds]);
		else
			kp_close(fds[nr_fds].number);
		fds[nr_fds].number = -1;
	}
}

int kp_member_open(struct kp_counters *counters, const struct kp_group *group, uint32_t member,
		   const struct kp_target *target)
{
	const struct kp_plan *plan = counters->plan;
	const struct kp_event *event =
		kp_plan_event(plan, plan->members[group->first_member + member]);
	struct kp_fd *leaders = &counters->fds[group->first_fd];
	struct kp_fd *fds = leaders + (size_t)member * group->nr_legs;

	for (uint32_t i = 0; i < group->nr_legs; i++) {
		const struct kp_leg *leg = group->nr_legs > 1 ? &plan->legs[i] : NULL;
		struct kp_target place = *target;
		struct perf_event_attr attr;

		if (leg && leg->cpu >= 0)
			place.cpu = leg->cpu;
		kp_event_prepare(event, target, leg, !member, &attr);

		int ret = kp_event_open(&attr, &place, member ? leaders[i].number : -1);

		fds[i].number = KP_MAX(ret, -1);
		/* On one CPU, only the leg of its own core type exists. */
		if (leg && target->cpu >= 0 &&
		    (ret == -ENOENT || (member && leaders[i].number < 0))) {
			close_fds(counters, &fds[i], 1);
			continue;
		}
		if (ret >= 0 && counters->keeper)
			ret = counters->keeper->adopt(&fds[i], ret);
		if (ret < 0) {
			fds[i].number = -1;
			close_fds(counters, fds, i);
			return ret;
		}
	}
	for (uint32_t i = 0; i < group->nr_legs; i++)
		if (fds[i].number >= 0)
			return 0;
	return -ENOENT;
}

void kp_counters_init(struct kp_counters *counters, enum kp_fault fault)
{
	for (size_t i = 0; i < counters->plan->nr_fds; i++)
		counters->fds[i] = (struct kp_fd){ .number = -1 };
	memset(counters->faults, (int)fault, counters->plan->nr_groups);
}

void kp_group_close(struct kp_counters *counters, size_t group, enum kp_fault fault)
{
	const struct kp_group *closed = &counters->plan->groups[group];

	counters->faults[group] = (uint8_t)fault;
	close_fds(counters, &counters->fds[closed->first_fd],
		  (size_t)closed->nr_members * closed->nr_legs);
}

static uint32_t nr_open_members(const struct kp_counters *counters, const struct kp_group *group)
{
	return group->nr_members - (counters->is_lean && group->ends_in_switches);
}

int kp_group_open(struct kp_counters *counters, size_t group, const struct kp_target *target)
{
	const struct kp_group *opened = &counters->plan->groups[group];

	for (uint32_t member = 0; member < nr_open_members(counters, opened); member++) {
		int ret = kp_member_open(counters, opened, member, target);

		if (ret) {
			kp_group_close(counters, group,
				       ret == -EMFILE || ret == -ENFILE ? KP_FAULT_NO_DESCRIPTOR
									: KP_FAULT_REFUSED);
			return ret;
		}
	}
	counters->faults[group] = KP_NO_FAULT;
	return 0;
}

static uint32_t nr_hardware_events(const struct kp_group *group)
{
	return group->is_hardware ? group->nr_members : 0;
}

uint32_t kp_first_group(const struct kp_plan *plan, uint64_t turn)
{
	uint64_t nr_events = 0;

	kp_each_in(group, plan->groups, plan->nr_groups)
		nr_events += nr_hardware_events(group);
	if (!turn || nr_events <= FEW_EVENTS)
		return 0;

	uint64_t nr_skipped = (uint32_t)(turn * GOLDEN_STEP) * nr_events >> 32;
	uint32_t first = 0;

	while (nr_skipped >= nr_hardware_events(&plan->groups[first]))
		nr_skipped -= nr_hardware_events(&plan->groups[first++]);
	return first;
}

static size_t nth_group(const struct kp_counters *counters, size_t position)
{
	return (counters->first_group + position) % counters->plan->nr_groups;
}

int kp_counters_open(struct kp_counters *counters, const struct kp_target *target)
{
	int first_failure = 0;

	kp_counters_init(counters, KP_FAULT_REFUSED);
	for (size_t i = 0; i < counters->plan->nr_groups; i++) {
		int ret = kp_group_open(counters, nth_group(counters, i), target);

		first_failure = first_failure ? first_failure : ret;
	}
	return first_failure;
}

static long call(const struct kp_counters *counters, struct kp_fd *fd, long number, long first,
		 long second)
{
	return counters->keeper ? counters->keeper->call(fd, number, first, second)
				: kp_sys_long(number, fd->number, first, second);
}

/* In any other order, a group that has to wait would run for a moment, and be scaled from that. */
void kp_counters_switch(const struct kp_counters *counters, bool on)
{
	const struct kp_plan *plan = counters->plan;

	for (size_t i = 0; i < plan->nr_groups; i++) {
		const struct kp_group *group =
			&plan->groups[nth_group(counters, on ? i : plan->nr_groups - 1 - i)];

		kp_each_in(leader, &counters->fds[group->first_fd], group->nr_legs)
			if (leader->number >= 0)
				call(counters, leader, SYS_ioctl,
				     on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
	}
}

void kp_counters_make_lean(struct kp_counters *counters)
{
	kp_each_in(group, counters->plan->groups, counters->plan->nr_groups)
		if (group->ends_in_switches)
			close_fds(counters, &counters->fds[group->first_fd + group->nr_members - 1],
				  1);
	counters->is_lean = true;
}

void kp_counters_complete(struct kp_counters *counters, const struct kp_target *target)
{
	kp_each_in(group, counters->plan->groups, counters->plan->nr_groups) {
		if (!counters->is_lean || !group->ends_in_switches)
			continue;

		uint64_t id;

		if (call(counters, &counters->fds[group->first_fd], SYS_ioctl,
			 (long)PERF_EVENT_IOC_ID, (long)&id) == 0)
			counters->is_lean =
				kp_member_open(counters, group, group->nr_members - 1, target) != 0;
	}
}

static enum kp_fault read_leg(const struct kp_counters *counters, struct kp_fd *leader,
			      uint32_t nr_members, uint64_t *block)
{
	const long size = (long)((KP_WORD_VALUES + nr_members) * sizeof(*block));
	long got = call(counters, leader, SYS_read, (long)block, size);

	for (int i = 0; got == -ECHILD && i < READ_TRIES; i++) {
		kp_sleep_ns(READ_PAUSE_NS);
		got = call(counters, leader, SYS_read, (long)block, size);
	}
	leader->nr_bytes_read += (uint64_t)KP_MAX(got, 0);
	if (got == size)
		return KP_NO_FAULT;
	return !got			  ? KP_FAULT_EVICTED
	       : got > 0 || got == -EBADF ? KP_FAULT_LOST
					  : KP_FAULT_UNREADABLE;
}

/* A leg is enabled also while the thread is on another core type, so that time counts once. */
static __attribute__((noinline)) enum kp_fault
read_legs(const struct kp_counters *counters, const struct kp_group *group, uint64_t *block)
{
	const size_t size = KP_WORD_VALUES + group->nr_members;
	uint64_t leg[KP_WORD_VALUES + KP_MAX_EVENTS] = { 0 };

	memset(block, 0, size * sizeof(*block));
	block[KP_WORD_ENABLED] = UINT64_MAX;
	kp_each_in(leader, &counters->fds[group->first_fd], group->nr_legs) {
		/* A keeper's legs all opened, so there a missing one was lost. */
		if (leader->number < 0 && !counters->keeper)
			continue;

		enum kp_fault fault = read_leg(counters, leader, group->nr_members, leg);

		if (fault)
			return fault;
		block[KP_WORD_ENABLED] = KP_MIN(block[KP_WORD_ENABLED], leg[KP_WORD_ENABLED]);
		for (size_t i = KP_WORD_RUNNING; i < size; i++)
			block[i] += leg[i];
	}
	return KP_NO_FAULT;
}

void kp_group_read(const struct kp_counters *counters, size_t group, uint64_t *reading)
{
	const struct kp_group *read = &counters->plan->groups[group];
	const uint32_t nr_open = nr_open_members(counters, read);
	uint64_t *block = reading + read->first_word;

	if (counters->faults[group])
		block[KP_WORD_FAULT] = counters->faults[group];
	else if (read->nr_legs == 1)
		block[KP_WORD_FAULT] =
			read_leg(counters, &counters->fds[read->first_fd], nr_open, block);
	else
		block[KP_WORD_FAULT] = read_legs(counters, read, block);
	if (nr_open < read->nr_members)
		block[KP_WORD_VALUES + nr_open] = KP_NOT_COUNTED;
}

bool kp_counters_read(const struct kp_counters *counters, uint64_t *reading)
{
	bool whole = true;

	for (size_t group = 0; group < counters->plan->nr_groups; group++) {
		kp_group_read(counters, group, reading);
		whole &= !reading[counters->plan->groups[group].first_word + KP_WORD_FAULT];
	}
	return whole;
}

void kp_counters_close(struct kp_counters *counters)
{
	for (size_t group = 0; group < counters->plan->nr_groups; group++)
		kp_group_close(counters, group, KP_FAULT_UNREADABLE);
}
