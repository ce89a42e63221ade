/* Which CPUs there are, and lists of them as in 0,2-3. */
#include "core/base/file.h"
#include "core/base/sys.h"
#include "core/watch/watch.h"

#include <pthread.h>
#include <sched.h>
#include <string.h>

#define MAX_CPUS 8192

bool kp_cpu_list_has(const char *list, int32_t cpu)
{
	uint64_t first, last;

	while ((list = kp_scan_range(list, &first, &last)))
		if ((uint64_t)cpu >= first && (uint64_t)cpu <= last)
			return true;
	return false;
}

struct cpu_mask {
	cpu_set_t sets[MAX_CPUS / CPU_SETSIZE];
};

static bool has(const struct cpu_mask *mask, uint64_t cpu)
{
	return CPU_ISSET_S(cpu, sizeof(*mask), mask->sets);
}

static void *widen(void *mask)
{
	memset(mask, 0xff, sizeof(struct cpu_mask));
	return sched_setaffinity(0, sizeof(struct cpu_mask), mask) ||
			       sched_getaffinity(0, sizeof(struct cpu_mask), mask)
		       ? NULL
		       : mask;
}

/*
 * A command can widen its affinity, but not past its cpuset. The kernel gives that to a thread
 * that asks for every CPU, and so needs no list in /sys, which a container may make up.
 */
static bool read_cpuset(struct cpu_mask *mask)
{
	pthread_t thread;
	void *result = NULL;

	if (!pthread_create(&thread, NULL, widen, mask))
		pthread_join(thread, &result);
	if (!result)
		memset(mask, 0, sizeof(*mask));
	return result;
}

static void add_affinity(struct cpu_mask *mask, pid_t pid)
{
	struct cpu_mask own;

	if (!sched_getaffinity(pid, sizeof(own), own.sets))
		CPU_OR_S(sizeof(own), mask->sets, mask->sets, own.sets);
}

/* What /sys lists, and what it hides but we can reach. */
static struct cpu_mask online_cpus(char *listed, size_t size)
{
	struct cpu_mask mask;
	uint64_t first, last;

	read_cpuset(&mask);
	add_affinity(&mask, 0);
	kp_read_text(listed, size, "/sys/devices/system/cpu/online");
	for (const char *list = listed; (list = kp_scan_range(list, &first, &last));)
		for (uint64_t cpu = first; cpu <= last && cpu < MAX_CPUS; cpu++)
			CPU_SET_S(cpu, sizeof(mask), mask.sets);
	return mask;
}

static int list_mask(struct kp_arena *arena, const struct cpu_mask *mask, struct kp_numbers *cpus,
		     struct kp_error *err)
{
	for (int32_t cpu = 0; cpu < MAX_CPUS; cpu++)
		if (has(mask, (uint64_t)cpu))
			*kp_push(arena, cpus) = cpu;
	return cpus->length ? 0
			    : kp_fail(err, -ENOENT,
				      "cannot tell which CPUs are online: /sys is not mounted");
}

int kp_cpus_parse(struct kp_arena *arena, const char *list, struct kp_numbers *cpus,
		  struct kp_error *err)
{
	char listed[4096], *rest = list ? kp_arena_copy(arena, list) : NULL;
	const struct cpu_mask online = online_cpus(listed, sizeof(listed));
	uint64_t first, last;

	if (!list)
		return list_mask(arena, &online, cpus, err);
	for (char *item; (item = kp_next_item(&rest, ','));) {
		const char *low = kp_next_item(&item, '-'), *high = item ? kp_trim(item) : low;

		if (!low || !kp_parse_number(low, 10, &first) ||
		    !kp_parse_number(high, 10, &last) || first > last)
			return kp_fail(err, -EINVAL, "'%s' is no list of CPUs; write it as 0,2-3",
				       list);
		for (uint64_t cpu = first; cpu <= last; cpu++) {
			bool is_new = true;

			if (!has(&online, cpu))
				return kp_fail(err, -ENODEV, "CPU %lu is not online; these are: %s",
					       cpu, listed);
			kp_each(known, cpus)
				is_new &= *known != (int32_t)cpu;
			if (is_new)
				*kp_push(arena, cpus) = (int32_t)cpu;
		}
	}
	return cpus->length ? 0 : kp_fail(err, -EINVAL, "the list of CPUs is empty");
}

static bool is_made_up(int32_t cpu)
{
	const struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					      .size = sizeof(attr),
					      .config = PERF_COUNT_SW_DUMMY,
					      .exclude_kernel = 1,
					      .exclude_hv = 1 };
	KP_AUTO_CLOSE const int fd = kp_event_open(&attr, &(struct kp_target){ .cpu = cpu }, -1);

	return fd == -EINVAL || fd == -ENODEV;
}

int kp_cpus_for_tasks(struct kp_watch *watch, struct kp_numbers *cpus, struct kp_error *err)
{
	char listed[4096];
	struct cpu_mask mask;

	if (watch->spec.subject == KP_WATCH_TREE && read_cpuset(&mask))
		return list_mask(&watch->report.arena, &mask, cpus, err);
	mask = online_cpus(listed, sizeof(listed));
	for (int32_t cpu = 1; cpu < MAX_CPUS && !watch->spec.forbidden; cpu++)
		if (has(&mask, (uint64_t)cpu) && is_made_up(cpu))
			CPU_CLR_S((size_t)cpu, sizeof(mask), mask.sets);
	kp_each(process, &watch->processes)
		add_affinity(&mask, process->pid);
	return list_mask(&watch->report.arena, &mask, cpus, err);
}
