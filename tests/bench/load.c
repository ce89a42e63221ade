/* The work that scripts/bench times. A scenario that prints gives nanoseconds for one operation. */
#include "preload/kpshim.h"
#include "tests/hosts/host.h"

#include <linux/perf_event.h>
#include <sched.h>
#include <semaphore.h>
#include <stdbool.h>

static int there[2], back[2], groups[1000];
static sem_t ready;

static double now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

#define TIME(count, operation)                                \
	do {                                                  \
		const double start = now_ns();                \
		for (long i = 0; i < (count); i++) {          \
			operation;                            \
		}                                             \
		printf("%f\n", (now_ns() - start) / (count)); \
	} while (0)

SCENARIO(threads)
{
	for (long i = number(args[0]); i; i--)
		run_thread(nothing, 0);
}

static void *echo(void *unused)
{
	for (char byte; read(there[0], &byte, 1) == 1;)
		CHECK(write(back[1], &byte, 1) == 1);
	return unused;
}

/* On one CPU, so that every turn is two switches and no wake-up crosses CPUs. */
SCENARIO(pingpong)
{
	cpu_set_t one;
	char byte = 0;

	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	CHECK(!sched_setaffinity(0, sizeof(one), &one) && !pipe(there) && !pipe(back));
	start_thread(echo, 0);
	TIME(30000, CHECK(write(there[1], &byte, 1) == 1 && read(back[0], &byte, 1) == 1));
}

/* The group that the shim opens for the four software events. */
static int open_group(void)
{
	int leader = -1;

	for (int config = PERF_COUNT_SW_PAGE_FAULTS; config <= PERF_COUNT_SW_CPU_MIGRATIONS;
	     config++) {
		struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
						.size = sizeof(attr),
						.config = config,
						.exclude_kernel = geteuid() != 0,
						.read_format = PERF_FORMAT_GROUP |
							       PERF_FORMAT_TOTAL_TIME_ENABLED |
							       PERF_FORMAT_TOTAL_TIME_RUNNING };
		const int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, leader, 0);

		CHECK(fd >= 0);
		leader = leader < 0 ? fd : leader;
	}
	return leader;
}

static void read_group(int fd)
{
	uint64_t words[6];

	CHECK(read(fd, words, sizeof(words)) > 0);
}

static void *sleeper(void *slot)
{
	if (slot)
		*(int *)slot = open_group();
	sem_post(&ready);
	return idle(NULL);
}

static void start_sleepers(int *slots)
{
	sem_init(&ready, 0, 0);
	for (int i = 0; i < 1000; i++) {
		start_thread(sleeper, slots ? (long)&slots[i] : 0);
		sem_wait(&ready);
	}
}

SCENARIO(snapshots)
{
	start_sleepers(NULL);
	TIME(10, raise(SIGUSR1));
}

SCENARIO(bare_snapshots)
{
	start_sleepers(groups);
	TIME(10, for (int thread = 0; thread < 1000; thread++) read_group(groups[thread]));
}

static volatile bool has_snapshot;

static void *take_snapshot(void *unused)
{
	kpshim_snapshot();
	has_snapshot = true;
	return unused;
}

/* The longest that two hooks with a lock each take during a snapshot. */
SCENARIO(hold_up)
{
	double longest = 0;

	scenario_threads((char *[]){ "20000", NULL });
	start_thread(take_snapshot, 0);
	for (; !has_snapshot; usleep(100)) {
		const double start = now_ns();

		signal(SIGPIPE, SIG_IGN);
		kpshim_resume();

		const double took = now_ns() - start;

		longest = took > longest ? took : longest;
	}
	printf("%f\n", longest);
}

SCENARIO(regions)
{
	TIME(200000, kpshim_region_begin("empty"); kpshim_region_end("empty");
	     __asm__ volatile(""
			      :
			      :
			      : "memory"));
}

SCENARIO(bare_regions)
{
	const int fd = open_group();

	TIME(200000, read_group(fd); read_group(fd));
}
