/*
 * Threads of known work, for `kpshim doctor --verify`. It is a program of its own because a static
 * command cannot take the shim.
 */
#define KPSHIM_IMPLEMENTATION
#include "core/base/base.h"
#include "preload/kpshim.h"
#include "workload/known.h"
#include "workload/oldest.h"

#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#define MAX_STOPS 8

struct worker {
	pthread_t thread;
	char name[sizeof(KP_WORKER_NAME) + 1];
	uint64_t amount;
};

static const struct kpshim_functions *shim;
static void (*work)(uint64_t amount);
static uint64_t pause_ms;
static size_t stops[MAX_STOPS], nr_stops;
static volatile uint64_t *written;

static _Noreturn void give_up(const char *why)
{
	fputs(why, stderr);
	exit(2);
}

static void *map(uint64_t address, size_t size)
{
	void *memory = mmap((void *)address, size, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED || (address && memory != (void *)address))
		give_up(KP_WORKLOAD ": cannot map memory\n");
	return memory;
}

static void touch_pages(uint64_t nr_pages)
{
	const size_t page = (size_t)getpagesize(), size = (nr_pages + 1) * page;
	char *memory = map(0, size);

	madvise(memory, size, MADV_NOHUGEPAGE);
	for (size_t i = 0; i < nr_pages; i++)
		((volatile char *)memory)[i * page] = 1;
	munmap(memory, size);
}

static void write_word(uint64_t nr_writes)
{
	while (nr_writes--)
		*written = nr_writes;
}

/* From the first CPU that we may use to the last, so that a hybrid CPU's types are both met. */
static void choose_stops(void)
{
	size_t allowed[CPU_SETSIZE], nr_allowed = 0;
	cpu_set_t set;

	if (sched_getaffinity(0, sizeof(set), &set))
		return;
	for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++)
		if (CPU_ISSET(cpu, &set))
			allowed[nr_allowed++] = cpu;
	nr_stops = KP_MIN(nr_allowed, MAX_STOPS);
	for (size_t i = 0; i < nr_stops; i++)
		stops[i] = allowed[i ? i * (nr_allowed - 1) / (nr_stops - 1) : 0];
}

static void move_to(size_t cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	sched_setaffinity(0, sizeof(set), &set);
}

static void *run_worker(void *argument)
{
	const struct worker *worker = argument;
	const uint64_t share = nr_stops ? worker->amount / nr_stops : 0;

	prctl(PR_SET_NAME, worker->name);
	/* From outside, some kernels let counting start only once kpshim has heard of a thread. */
	usleep((useconds_t)(pause_ms * 1000));
	if (shim)
		shim->region_begin(KP_WORK_REGION);
	for (size_t i = 0; i < nr_stops; i++) {
		move_to(stops[i]);
		work(share);
	}
	work(worker->amount - share * nr_stops);
	if (shim)
		shim->region_end(KP_WORK_REGION);
	return NULL;
}

static _Noreturn void show_usage(void)
{
	give_up("usage: " KP_WORKLOAD " loop|pages|writes PAUSE-MS [AMOUNT [AMOUNT [AMOUNT]]]\n");
}

/* strtoul() has a new name since glibc 2.38. */
static uint64_t number(const char *text)
{
	uint64_t value = 0;

	for (; *text >= '0' && *text <= '9'; text++)
		value = value * 10 + (uint64_t)(*text - '0');
	if (*text)
		show_usage();
	return value;
}

int main(int argc, char **argv)
{
	struct worker workers[KP_MAX_WORKERS];
	const int nr_workers = argc - 3;

	if (nr_workers < 0 || nr_workers > KP_MAX_WORKERS)
		show_usage();
	work = !strcmp(argv[1], "loop")	    ? kp_known_loop
	       : !strcmp(argv[1], "pages")  ? touch_pages
	       : !strcmp(argv[1], "writes") ? write_word
					    : NULL;
	if (!work)
		show_usage();
	if (work == write_word)
		written = map(KP_WRITTEN_ADDRESS, sizeof(*written));
	pause_ms = number(argv[2]);
	shim = dlsym(RTLD_DEFAULT, "kpshim_api");
	choose_stops();
	for (int i = 0; i < nr_workers; i++) {
		workers[i] =
			(struct worker){ .name = KP_WORKER_NAME, .amount = number(argv[3 + i]) };
		workers[i].name[sizeof(KP_WORKER_NAME) - 1] = (char)('1' + i);
		if (pthread_create(&workers[i].thread, NULL, run_worker, &workers[i]))
			give_up(KP_WORKLOAD ": cannot start a thread\n");
	}
	for (int i = 0; i < nr_workers; i++)
		pthread_join(workers[i].thread, NULL);
	return 0;
}
