/* Ways to make processes. A parent touches 1,000 pages, and a child 2,000. */
#include "tests/hosts/host.h"

#include <sched.h>
#include <spawn.h>

static char *const child_command[] = { "trees", "child", NULL };

static int child_work(UNUSED void *unused)
{
	touch_pages(2000);
	return 3;
}

SCENARIO(child)
{
	exit(child_work(NULL));
}

static void follow(pid_t pid)
{
	if (!pid)
		_exit(child_work(NULL));
	printf("%x\n", wait_for(pid));
	touch_pages(1000);
}

static pid_t exec_if_child(pid_t pid)
{
	if (!pid)
		execv("/proc/self/exe", child_command);
	return pid;
}

SCENARIO(fork)
{
	follow(fork());
}

SCENARIO(_Fork)
{
	follow(_Fork());
}

SCENARIO(raw_fork)
{
	follow((pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0));
}

SCENARIO(clone)
{
	static char stack[16 << 10] __attribute__((aligned(16)));

	follow(clone(child_work, stack + sizeof(stack), SIGCHLD, NULL));
}

SCENARIO(fork_exec)
{
	follow(exec_if_child(fork()));
}

SCENARIO(vfork)
{
	const pid_t pid = vfork();

	if (!pid) {
		signal(SIGUSR1, SIG_IGN);
		close_range(3, ~0U, 0);
		execv("/proc/self/exe", child_command);
		_exit(1);
	}
	follow(pid);
}

SCENARIO(posix_spawn)
{
	pid_t pid;

	CHECK(!posix_spawn(&pid, "/proc/self/exe", NULL, NULL, child_command, environ));
	follow(pid);
}

SCENARIO(system)
{
	printf("%x\n", system("cd /; exec trees child"));
	touch_pages(1000);
}

static void *fork_here(UNUSED void *unused)
{
	follow(fork());
	return NULL;
}

SCENARIO(from_thread)
{
	start_thread(idle, 0);
	run_thread(fork_here, 0);
}

SCENARIO(work_then_exec)
{
	const pid_t pid = fork();

	if (!pid)
		burn_ms(20);
	follow(exec_if_child(pid));
}

/* Each child is pid 1 of a namespace of its own. */
SCENARIO(namespaces)
{
	for (int i = 0; i < 3; i++)
		follow((pid_t)syscall(SYS_clone, CLONE_NEWUSER | CLONE_NEWPID | SIGCHLD, 0, 0, 0,
				      0));
}
