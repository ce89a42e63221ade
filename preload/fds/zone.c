#include "preload/fds/zone.h"

#include "preload/fds/aside.h"

#include <sys/stat.h>
#include <sys/wait.h>

#define MIN_HEADROOM 64
/* select() users never meet us, and the kernel's table stays small. */
#define USUAL_BASE 1024

static bool set_soft_limit(const struct kp_zone *zone, rlim_t soft)
{
	return !kp_sys(SYS_prlimit64, 0, RLIMIT_NOFILE,
		       &((struct rlimit){ soft, zone->limit.rlim_max }), NULL);
}

static void stay_below_limit(struct kp_zone *zone)
{
	zone->is_above_limit = false;
	zone->end = (int)KP_MIN(zone->limit.rlim_cur, (rlim_t)KP_MAX_NUMBER);
	zone->budget = KP_MAX(zone->end / (zone->end > 2 * USUAL_BASE ? 4 : 10), 2);
	zone->base = KP_MAX(KP_MIN(zone->end - zone->budget, USUAL_BASE), 3);
}

struct kp_zone kp_zone_open(int64_t nr_tasks)
{
	struct kp_zone zone = { 0 };

	kp_sys_long(SYS_prlimit64, 0, RLIMIT_NOFILE, NULL, &zone.limit);
	if (kp_config.leeway < KP_MAY_RAISE_LIMIT || zone.limit.rlim_cur > KP_MAX_NUMBER / 2 ||
	    zone.limit.rlim_max < zone.limit.rlim_cur + MIN_HEADROOM) {
		stay_below_limit(&zone);
		return zone;
	}
	zone.is_above_limit = true;
	zone.base = KP_MAX((int)zone.limit.rlim_cur, 3);
	zone.end = (int)KP_MIN(zone.limit.rlim_max, (rlim_t)KP_MAX_NUMBER);
	zone.budget = zone.end - zone.base - 8;
	if (nr_tasks == 1 ? !kp_may_have_threads() || kp_count_tasks() == 1
			  : nr_tasks && kp_count_tasks() == nr_tasks)
		zone.is_raised = set_soft_limit(&zone, (rlim_t)zone.end);
	return zone;
}

struct batch {
	const struct kp_zone *zone;
	int *numbers;
	size_t length;
	bool is_done;
};

static void copy_all(struct batch *batch)
{
	kp_each_in(number, batch->numbers, batch->length) {
		*number = kp_sys(SYS_fcntl, *number, F_DUPFD_CLOEXEC, batch->zone->base);
		if (*number >= batch->zone->end)
			kp_close(*number);
		if (*number < 0 || *number >= batch->zone->end)
			*number = -1;
	}
	batch->is_done = true;
}

static void copy_under_own_limit(void *context)
{
	struct batch *batch = context;

	kp_name_helper();
	if (set_soft_limit(batch->zone, (rlim_t)batch->zone->end))
		copy_all(batch);
}

/* The first child in a new pid namespace is its init, and takes it along when it ends. */
static bool would_child_be_init(void)
{
	char name[32];

	return kp_sys(SYS_readlinkat, AT_FDCWD, "/proc/thread-self/ns/pid_for_children", name,
		      sizeof(name)) == -ENOENT &&
	       kp_sys(SYS_readlinkat, AT_FDCWD, "/proc/thread-self/ns/pid", name, sizeof(name)) > 0;
}

/* A child that shares the table has limits of its own. It sends no signal when it ends. */
static void copy_in_child(struct batch *batch)
{
	const int pid =
		kp_config.leeway < KP_MAY_CLONE || would_child_be_init()
			? -1
			: kp_call_in_clone(batch, copy_under_own_limit, KP_CLONE_WITH_OWN_LIMITS);

	if (pid > 0)
		kp_sys_long(SYS_wait4, pid, NULL, __WCLONE, NULL);
}

void kp_zone_copy(struct kp_zone *zone, int *numbers, size_t length)
{
	struct batch batch = { zone, numbers, length, false };

	if (length && zone->is_above_limit && !zone->is_raised) {
		copy_in_child(&batch);
		if (batch.is_done)
			return;
		stay_below_limit(zone);
	}
	copy_all(&batch);
}

void kp_zone_close(struct kp_zone *zone)
{
	if (zone->is_raised)
		set_soft_limit(zone, zone->limit.rlim_cur);
	zone->is_raised = false;
}
