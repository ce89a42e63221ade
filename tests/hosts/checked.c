/* Mistakes for sanitizers and Valgrind to find, and a busy program in which they must find none. */
#include "tests/hosts/company.h"

#include <limits.h>
#include <spawn.h>

static void *volatile escaped;
static volatile int shared;
static atomic_int turn;

static void on_signal(UNUSED int number)
{
}

static void *allocate_in_region(UNUSED void *unused)
{
	kpshim_region_begin("allocate");
	free(strdup("text"));
	kpshim_region_end("allocate");
	return NULL;
}

static void run_workers(void)
{
	pthread_t threads[4];

	for (int i = 0; i < 4; i++)
		threads[i] = start_thread(allocate_in_region, 0);
	for (int i = 0; i < 4; i++)
		CHECK(!pthread_join(threads[i], NULL));
}

/* MSan and memcheck must know that all of these have been written. */
static void use_outputs(void)
{
	struct kpshim_counter counter;
	struct sigaction action;
	struct rlimit limit;
	stack_t stack;

	CHECK(!sigaction(SIGTERM, NULL, &action) && action.sa_handler == SIG_DFL);
	CHECK(!sigaltstack(NULL, &stack) && !(stack.ss_flags & SS_ONSTACK));
	CHECK(!getrlimit(RLIMIT_NOFILE, &limit) && limit.rlim_cur > 2);
	CHECK(!kpshim_read(&counter, 1) || !counter.known || counter.value < INT64_MAX);
}

SCENARIO(clean)
{
	run_workers();
	use_outputs();
	signal(SIGUSR1, on_signal);
	raise(SIGUSR1);
	kpshim_snapshot();
	kpshim_pause();
	kpshim_resume();
	CHECK(dup2(STDOUT_FILENO, 20) == 20 && !close(20));
}

SCENARIO(children)
{
	pid_t child = fork();

	if (!child) {
		run_workers();
		exit(0);
	}
	CHECK(!wait_for(child) && !system("true"));
	CHECK(!posix_spawnp(&child, "true", NULL, NULL, (char *[]){ "true", NULL }, environ) &&
	      !wait_for(child));
	execl("/dev/null", "null", NULL);
	execlp("true", "true", NULL);
}

static void *lose_blocks(UNUSED void *unused)
{
	for (int i = 0; i < 9; i++)
		escaped = malloc(100);
	escaped = NULL;
	return NULL;
}

SCENARIO(leak)
{
	run_thread(lose_blocks, 0);
	run_workers();
}

/* A checker that has the wrong bounds for the main stack records no allocation's origin there. */
SCENARIO(leak_in_main)
{
	lose_blocks(NULL);
}

static void *ignore(UNUSED void *argument)
{
	return NULL;
}

/* libc keeps a thread's argument until its stack is used again. Nobody else may keep it longer. */
static void *lose_arguments(UNUSED void *unused)
{
	pthread_t threads[4];

	for (int i = 0; i < 4; i++)
		threads[i] = start_thread(ignore, (long)malloc(100));
	for (int i = 0; i < 4; i++)
		CHECK(!pthread_join(threads[i], NULL));
	return NULL;
}

SCENARIO(leaked_arguments)
{
	run_thread(lose_arguments, 0);
}

SCENARIO(use_after_free)
{
	run_workers();
	escaped = malloc(8);
	free(escaped);
	shared = *(volatile unsigned char *)escaped;
}

static void *overrun_array(UNUSED void *unused)
{
	char array[8] = "";

	escaped = array;
	shared = ((volatile unsigned char *)escaped)[sizeof(array)];
	escaped = NULL;
	return NULL;
}

SCENARIO(overrun_in_main)
{
	overrun_array(NULL);
}

SCENARIO(overrun)
{
	run_thread(overrun_array, 0);
}

SCENARIO(uninitialised)
{
	run_workers();
	escaped = malloc(8);
	/* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult) */
	if (*(volatile char *)escaped == 42)
		sched_yield();
	free(escaped);
}

SCENARIO(overflow)
{
	run_workers();
	shared = INT_MAX;
	shared = shared + 1;
}

static void visit_shim(void)
{
	kpshim_region_begin("visit");
	kpshim_region_end("visit");
	kpshim_snapshot();
	kpshim_resume();
}

/* A relaxed flag orders nothing for a checker, and neither may the shim's locks. */
static void *write_second(UNUSED void *unused)
{
	while (!atomic_load_explicit(&turn, memory_order_relaxed))
		sched_yield();
	visit_shim();
	shared = 2;
	return NULL;
}

SCENARIO(race)
{
	const pthread_t other = start_thread(write_second, 0);

	shared = 1;
	visit_shim();
	atomic_fetch_add_explicit(&turn, 1, memory_order_relaxed);
	CHECK(!pthread_join(other, NULL));
}

static void *fault(UNUSED void *unused)
{
	*(volatile char *)escaped = 1;
	return NULL;
}

SCENARIO(wild_pointer)
{
	escaped = (void *)8;
	run_thread(fault, 0);
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static NOINLINE void *recurse(void *argument)
{
	volatile char frame[512] = "";

	if (!shared)
		recurse(argument);
	return frame[0] ? argument : NULL;
}

SCENARIO(deep_recursion)
{
	run_thread(recurse, 0);
}

SCENARIO(aborted)
{
	run_workers();
	abort();
}

SCENARIO(terminated)
{
	run_workers();
	raise(SIGTERM);
}
