/* Many threads, and many signals at the worst moments. */
#include "core/report/run.h"
#include "tests/hosts/host.h"

#include <dlfcn.h>
#include <stdatomic.h>

static atomic_bool stop;

static void *one_page(UNUSED void *unused)
{
	touch_pages(1);
	return NULL;
}

static long resident_kib(void)
{
	struct rusage usage;

	getrusage(RUSAGE_SELF, &usage);
	return usage.ru_maxrss;
}

/* Prints how many KiB it grew by over each batch of threads. */
SCENARIO(threads)
{
	for (; *args; args++) {
		const long before = resident_kib();

		for (long i = number(*args); i; i--)
			run_thread(one_page, 0);
		printf("%ld\n", resident_kib() - before);
	}
}

static void allocate(void)
{
	static __thread unsigned int seed;
	void *volatile block = malloc(3000 + (size_t)rand_r(&seed) % 90000);

	free(block);
}

static void spawn_thread(void)
{
	run_thread(one_page, 0);
	usleep(500);
}

static void load_library(void)
{
	dlclose(dlopen("libm.so.6", RTLD_NOW));
}

static void fork_child(void)
{
	const pid_t pid = fork();

	if (!pid) {
		allocate();
		_exit(0);
	}
	CHECK(!wait_for(pid));
	usleep(20000);
}

static void *repeat(void *action)
{
	while (!stop)
		((void (*)(void))action)();
	return NULL;
}

/* Otherwise a program that signals itself gets only a few snapshots. */
#define AS_KPSHIM_SNAP ((union sigval){ .sival_int = KP_SNAP_VALUE })

static void on_signal(UNUSED int signal_number)
{
}

SCENARIO(storm)
{
	void (*const actions[])(void) = { allocate, spawn_thread, load_library, fork_child };
	pthread_t threads[4];

	signal(SIGUSR1, on_signal);
	for (size_t i = 0; i < 4; i++)
		threads[i] = start_thread(repeat, (long)actions[i]);
	for (long i = 0; i < number(args[0]); i++) {
		pthread_sigqueue(threads[i % 4], SIGUSR1, AS_KPSHIM_SNAP);
		usleep(2000);
	}
	stop = 1;
	for (size_t i = 0; i < 4; i++)
		pthread_join(threads[i], NULL);
	puts("done");
}

/* A child sends signals as fast as it can, until the work is done. */
SCENARIO(flood)
{
	const pid_t parent = getpid(), pid = (signal(SIGUSR1, on_signal), fork());

	while (!pid && !sigqueue(parent, SIGUSR1, AS_KPSHIM_SNAP))
		usleep(50);
	for (int i = 0; i < 200; i++)
		run_thread(one_page, 0);
	kill(pid, SIGKILL);
	wait_for(pid);
}
