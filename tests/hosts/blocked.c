/* Threads that wait in known places. Each prints how long it was in its call, in ns. */
#include "tests/hosts/host.h"

#include <sched.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t ready;

static long read_clock(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec * 1000000000 + time.tv_nsec;
}

NOINLINE void take_lock(void);
NOINLINE void take_nap(useconds_t us);

void take_lock(void)
{
	CHECK(!pthread_mutex_lock(&lock));
}

void take_nap(useconds_t us)
{
	CHECK(!usleep(us));
}

static void *locker(UNUSED void *unused)
{
	pthread_setname_np(pthread_self(), "locker");
	pthread_barrier_wait(&ready);

	const long start = read_clock(CLOCK_MONOTONIC);

	take_lock();
	printf("{\"lock\": %ld}\n", read_clock(CLOCK_MONOTONIC) - start);
	return NULL;
}

SCENARIO(places)
{
	pthread_t thread;

	pthread_barrier_init(&ready, NULL, 2);
	pthread_mutex_lock(&lock);
	CHECK(!pthread_create(&thread, NULL, locker, NULL));
	pthread_barrier_wait(&ready);

	const long start = read_clock(CLOCK_MONOTONIC);

	for (int i = 0; i < 4; i++)
		take_nap(100000);
	printf("{\"naps\": %ld}\n", read_clock(CLOCK_MONOTONIC) - start);
	pthread_mutex_unlock(&lock);
	pthread_join(thread, NULL);
	burn_ms(100);
}

/* Leaves a child that waits until the pipe on its stdin is closed. */
SCENARIO(survivor)
{
	if (!fork())
		_exit(read(STDIN_FILENO, &(char){ 0 }, 1) != 0);
	take_nap(400000);
}

static void *rival(UNUSED void *unused)
{
	pthread_setname_np(pthread_self(), "rival");
	burn_ms(150);
	return NULL;
}

/* Two threads that are always ready to run, on one CPU. */
SCENARIO(rivals)
{
	pthread_t threads[2];
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	CHECK(!sched_setaffinity(0, sizeof(one), &one));
	for (int i = 0; i < 2; i++)
		CHECK(!pthread_create(&threads[i], NULL, rival, NULL));
	for (int i = 0; i < 2; i++)
		pthread_join(threads[i], NULL);
}

SCENARIO(naps)
{
	for (long i = number(args[0]); i; i--)
		take_nap(20);
	take_nap(200000);
}
