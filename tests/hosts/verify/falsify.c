/*
 * A preload that spoils counts, as $FALSIFY says, whenever one of doctor's workers moves to a CPU.
 * "more" does work that doctor does not know of; "less" stops the shim's counters.
 */
#include "workload/known.h"

#include <dirent.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define NR_PAGES 100

static void do_more(void)
{
	const size_t page = (size_t)getpagesize();
	volatile char *memory = mmap(NULL, NR_PAGES * page, PROT_READ | PROT_WRITE,
				     MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	for (size_t i = 0; i < NR_PAGES; i++)
		memory[i * page] = 1;
	kp_known_loop(5000000);
	if (!msync((void *)KP_WRITTEN_ADDRESS, 1, MS_ASYNC))
		*(volatile uint64_t *)KP_WRITTEN_ADDRESS = 0;
}

static void stop_counters(void)
{
	DIR *fds = opendir("/proc/self/fd");

	for (const struct dirent *entry; (entry = readdir(fds));)
		ioctl((int)strtol(entry->d_name, NULL, 10), PERF_EVENT_IOC_DISABLE, 0);
	closedir(fds);
}

int sched_setaffinity(pid_t pid, size_t size, const cpu_set_t *set)
{
	const char *how = getenv("FALSIFY");

	if (how && syscall(SYS_gettid) != getpid())
		(strcmp(how, "more") ? stop_counters : do_more)();
	return (int)syscall(SYS_sched_setaffinity, pid, size, set);
}
