/* Every way out. Each touches 1,000 pages first. */
#include "tests/hosts/host.h"

#include <malloc.h>

#define WAY_OUT(name, ...)            \
	SCENARIO(name)                \
	{                             \
		touch_pages(1000);    \
		printf("buffered\n"); \
		__VA_ARGS__;          \
	}

static char *const next[] = { "sh", "-c", "exit 9", NULL };

static void *outlive_main(UNUSED void *unused)
{
	usleep(20000);
	puts("last");
	return NULL;
}

static void say_bye(void)
{
	dprintf(1, "bye\n");
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static NOINLINE long overflow(long depth)
{
	volatile char frame[512] = { 1 };

	return depth < 0 ? 0 : overflow(depth + 1) + frame[0];
}

static void *overflow_thread(UNUSED void *unused)
{
	return (void *)overflow(0);
}

static void break_stdout(void)
{
	int ends[2];

	CHECK(!pipe(ends));
	close(ends[0]);
	dup2(ends[1], 1);
}

static int *volatile nowhere;

WAY_OUT(return, (void)0)
WAY_OUT(exit, exit(259))
WAY_OUT(_exit, _exit(4))
WAY_OUT(_Exit, _Exit(5))
WAY_OUT(quick_exit, at_quick_exit(say_bye), quick_exit(6))
WAY_OUT(exit_group, syscall(SYS_exit_group, 7))
WAY_OUT(pthread_exit, start_thread(outlive_main, 0), pthread_exit(NULL))
WAY_OUT(lone_pthread_exit, pthread_exit(NULL))
WAY_OUT(execve, execve("/bin/sh", next, environ))
WAY_OUT(execv, execv("/bin/sh", next))
WAY_OUT(execvp, execvp("sh", next))
WAY_OUT(execvpe, execvpe("sh", next, environ))
WAY_OUT(execl, execl("/bin/sh", "sh", "-c", "exit 9", NULL))
WAY_OUT(execlp, execlp("sh", "sh", "-c", "exit 9", NULL))
WAY_OUT(execle, execle("/bin/sh", "sh", "-c", "exit 9", NULL, environ))
WAY_OUT(fexecve, fexecve(open("/bin/sh", O_RDONLY), next, environ))
WAY_OUT(execveat, execveat(AT_FDCWD, "/bin/sh", next, environ, 0))
WAY_OUT(failed_exec, execv("/missing", next), execvp("missing", next), execv("/dev/null", next),
	printf("%m\n"))
WAY_OUT(signal, kill(getpid(), (int)number(args[0])), pause())
WAY_OUT(abort, abort())
WAY_OUT(segv, *nowhere = 1)
WAY_OUT(overflow, setrlimit(RLIMIT_STACK, &(struct rlimit){ 1 << 20, 1 << 20 }), overflow(0))
WAY_OUT(thread_overflow, run_thread(overflow_thread, 0))
WAY_OUT(pipe_at_flush, break_stdout())

static pthread_barrier_t barrier;

static void *race_out(UNUSED void *unused)
{
	pthread_barrier_wait(&barrier);
	exit(3);
}

WAY_OUT(two_at_once, fflush(stdout), pthread_barrier_init(&barrier, NULL, 2),
	start_thread(race_out, 0), race_out(NULL))

static void leave_now(UNUSED int signal_number)
{
	_exit(8);
}

SCENARIO(from_malloc)
{
	touch_pages(1000);
	start_thread(idle, 0);
	signal(SIGALRM, leave_now);
	ualarm(5000, 0);
	for (;;) {
		void *volatile block = malloc(5000);

		free(block);
	}
}

SCENARIO(daemon)
{
	touch_pages(1000);
	CHECK(!daemon(0, 1));
	touch_pages(2000);
}
