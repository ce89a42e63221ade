/* Hosts for the simulator, whose work is a known number of instructions. */
#include "tests/hosts/company.h"

#include <sys/prctl.h>
#include <sys/random.h>

static NOINLINE void million(void)
{
	run_instructions(1000000);
}

static void *worker(void *nr_millions)
{
	char name[16];

	snprintf(name, sizeof(name), "worker-%ld", (long)nr_millions);
	prctl(PR_SET_NAME, name);
	for (long i = 0; i < (long)nr_millions; i++)
		million();
	return NULL;
}

/* threads MILLIONS... */
SCENARIO(threads)
{
	pthread_t threads[8];
	int length = 0;

	for (; args[length]; length++)
		threads[length] = start_thread(worker, number(args[length]));
	while (length--)
		CHECK(!pthread_join(threads[length], NULL));
}

SCENARIO(marks)
{
	struct kpshim_counter before, after;

	kpshim_region_begin("outer");
	for (int i = 0; i < 3; i++) {
		kpshim_region_begin("inner");
		million();
		kpshim_region_end("inner");
	}
	kpshim_region_end("outer");
	kpshim_region_begin("empty");
	kpshim_region_end("empty");
	kpshim_pause();
	million();
	kpshim_resume();
	CHECK(kpshim_read(&before, 1) == 1);
	million();
	CHECK(kpshim_read(&after, 1) == 1 && after.known);
	kpshim_snapshot();
	million();
	printf("%s %lu\n", after.name, after.value - before.value);
}

SCENARIO(family)
{
	million();
	execl("/missing", "missing", NULL);

	const pid_t child = fork();

	million();
	million();
	if (!child)
		execle(args[0], args[0], NULL, (char *[]){ NULL });
	CHECK(!wait_for(child));
}

SCENARIO(killed)
{
	run_thread(worker, 2);
	kpshim_region_begin("open");
	million();
	kill(getpid(), (int)number(args[0]));
	pause();
}

static pthread_barrier_t barrier;

static void *meet(void *unused)
{
	pthread_barrier_wait(&barrier);
	return unused;
}

/* crowd THREADS: all alive at once. */
SCENARIO(crowd)
{
	pthread_attr_t small;
	pthread_t thread;

	CHECK(!pthread_attr_init(&small) && !pthread_attr_setstacksize(&small, 1 << 17));
	CHECK(!pthread_barrier_init(&barrier, NULL, number(args[0]) + 1));
	for (long i = number(args[0]); i; i--)
		CHECK(!pthread_create(&thread, &small, meet, NULL));
	meet(NULL);
}

static void *contend(void *unused)
{
	static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

	for (int i = 0; i < 100000; i++) {
		pthread_mutex_lock(&mutex);
		run_instructions(100);
		pthread_mutex_unlock(&mutex);
		run_instructions(900);
	}
	return unused;
}

SCENARIO(mutex)
{
	const pthread_t threads[] = { start_thread(contend, 0), start_thread(contend, 0),
				      start_thread(contend, 0) };

	for (int i = 0; i < 3; i++)
		CHECK(!pthread_join(threads[i], NULL));
}

SCENARIO(random)
{
	uint64_t called, read_out;

	CHECK(getrandom(&called, sizeof(called), 0) == sizeof(called));
	CHECK(read(open("/dev/urandom", O_RDONLY), &read_out, sizeof(read_out)) ==
	      sizeof(read_out));
	printf("%lx %lx\n", called, read_out);
}

/* calls NUMBER: so many system calls, and as many that the vDSO would answer. */
SCENARIO(calls)
{
	for (long i = number(args[0]); i; i--) {
		getppid();
		clock_ms(CLOCK_MONOTONIC);
	}
}
