/* What it takes for the kernel to report a thread's counts at its death, and whether it does. */
#include "core/base/sys.h"
#include "core/watch/family.h"

#include <sys/wait.h>

/* Without an event of its own, the kernel swaps a root's counts with a child's, in another order.
 */
static int open_guard(pid_t tid)
{
	const struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					      .size = sizeof(attr),
					      .config = PERF_COUNT_SW_DUMMY,
					      .exclude_kernel = 1,
					      .exclude_hv = 1 };

	return kp_event_open(&attr, &(struct kp_target){ .pid = tid, .cpu = -1 }, -1);
}

/* Before Linux 6.2, hardware events are swapped apart from the rest. This one takes no counter. */
static int open_hardware_guard(const struct perf_event_attr *model, pid_t tid)
{
	struct perf_event_attr attr = *model;

	attr.size = sizeof(attr);
	attr.disabled = 1;
	attr.inherit_stat = attr.pinned = 0;
	return kp_event_open(&attr, &(struct kp_target){ .pid = tid, .cpu = -1 }, -1);
}

static bool is_first_of_its_type(const struct kp_plan *plan, const uint32_t *member)
{
	const struct kp_event *events = plan->events.items;

	for (const uint32_t *other = plan->members; other < member; other++)
		if (events[*other].attr.type == events[*member].attr.type)
			return false;
	return true;
}

void kp_root_guard(const struct kp_family *family, struct kp_root *root, struct kp_arena *arena)
{
	const struct kp_plan *plan = &family->plans[KP_CHANNEL_COUNTS];

	*kp_push(arena, &root->guards) = open_guard(root->tid);
	kp_each_in(member, plan->members, plan->nr_members) {
		const struct perf_event_attr *attr = &plan->events.items[*member].attr;

		if (!family->attaches_late && kp_is_hardware(attr) &&
		    is_first_of_its_type(plan, member))
			*kp_push(arena, &root->guards) = open_hardware_guard(attr, root->tid);
	}
}

static void note_report(void *is_reported, KP_UNUSED const struct kp_ring *ring,
			struct kp_perf_record *record)
{
	*(bool *)is_reported |= record->type == PERF_RECORD_READ;
}

bool kp_kernel_reports_deaths(int32_t cpu)
{
	const struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					      .size = sizeof(attr),
					      .config = PERF_COUNT_SW_DUMMY,
					      .sample_type = KP_RING_SAMPLE_TYPE,
					      .inherit = 1,
					      .inherit_stat = 1,
					      .exclude_kernel = 1,
					      .exclude_hv = 1,
					      .sample_id_all = 1,
					      .use_clockid = 1,
					      .clockid = CLOCK_MONOTONIC };
	KP_AUTO_CLOSE const int fd = kp_event_open(&attr, &(struct kp_target){ .cpu = cpu }, -1);
	/* See the guard of a root. */
	KP_AUTO_CLOSE KP_UNUSED const int guard = open_guard(0);
	struct kp_rings rings = { .list = { &(struct kp_ring){ .fd = fd }, 1, 1 } };
	bool is_reported = false;

	if (kp_rings_map(&rings))
		return false;

	const int pid = kp_sys(SYS_clone, 0);

	if (!pid)
		kp_sys_long(SYS_exit_group, 0);
	if (pid > 0)
		waitpid(pid, NULL, (int)__WCLONE);
	kp_rings_drain(&rings, (uint64_t)kp_clock_ns(CLOCK_MONOTONIC), note_report, &is_reported);
	kp_rings_unmap(&rings);
	return is_reported;
}
