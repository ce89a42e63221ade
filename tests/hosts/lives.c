/* Threads whose lives each go to one thing. */
#include "tests/hosts/host.h"

#include "preload/kpshim.h"
#include <fcntl.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/resource.h>

static atomic_bool is_over;

static void *compute(void *ms)
{
	const int64_t end = clock_ms(CLOCK_MONOTONIC) + (long)ms;

	pthread_setname_np(pthread_self(), "computes");
	while (clock_ms(CLOCK_MONOTONIC) < end)
		run_instructions(1000000);
	return NULL;
}

static void *call_kernel(void *ms)
{
	static char block[1 << 20];
	const int64_t end = clock_ms(CLOCK_MONOTONIC) + (long)ms;
	const int fd = open("/dev/urandom", O_RDONLY);

	pthread_setname_np(pthread_self(), "calls");
	while (clock_ms(CLOCK_MONOTONIC) < end)
		CHECK(read(fd, block, sizeof(block)) > 0);
	return NULL;
}

static void *doze(void *ms)
{
	pthread_setname_np(pthread_self(), "sleeps");
	usleep((useconds_t)(long)ms * 1000);
	return NULL;
}

/* It blocks once, so that its wait must come from the kernel's own account. */
static void *give_way(UNUSED void *unused)
{
	pthread_setname_np(pthread_self(), "starves");
	usleep(1000);
	CHECK(!setpriority(PRIO_PROCESS, (id_t)raw_syscall(SYS_gettid, 0, 0, 0), 12));
	while (!is_over)
		run_instructions(10000);
	return NULL;
}

/* kinds MS: on one CPU, so that the two that run and the one that starves are sure to meet. */
SCENARIO(kinds)
{
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	CHECK(!sched_setaffinity(0, sizeof(one), &one));

	const pthread_t others[] = { start_thread(give_way, 0),
				     start_thread(doze, 2 * number(args[0])) };

	run_thread(compute, number(args[0]));
	run_thread(call_kernel, number(args[0]));
	is_over = true;
	for (int i = 0; i < 2; i++)
		CHECK(!pthread_join(others[i], NULL));
}

static void *copy_bytes(void *nr_blocks)
{
	char block[1000];
	const int from = open("/dev/zero", O_RDONLY), to = open("/dev/null", O_WRONLY);

	pthread_setname_np(pthread_self(), "copies");
	for (long i = 0; i < (long)nr_blocks; i++) {
		kpshim_region_begin("copy");
		CHECK(read(from, block, sizeof(block)) == sizeof(block) &&
		      write(to, block, 500) == 500);
		kpshim_region_end("copy");
		if (i % 100 == 0)
			usleep(1000);
	}
	return NULL;
}

SCENARIO(copy)
{
	run_thread(copy_bytes, number(args[0]));
}

/* A thread that sleeps through a pause and two snapshots. */
SCENARIO(asleep)
{
	start_thread(doze, 1000000);
	usleep(200000);
	kpshim_pause();
	usleep(500000);
	kpshim_resume();
	kpshim_snapshot();
	usleep(300000);
	kpshim_snapshot();
}
