/* Runs one function of tests/scenarios/ in a folder of its own, and passes its verdict on. */
#include "tests/support/scenario.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	SHOWN_BYTES = 4000,
	TIMED_OUT = 124
};

#define TIME_LIMIT "500s"

/* The end of a file, or "" if there is none. */
static char *tail_of(const char *path)
{
	char *text = calloc(SHOWN_BYTES + 1, 1);
	const int fd = open(path, O_RDONLY);

	cr_assert(text);
	if (fd < 0)
		return text;

	const off_t size = lseek(fd, 0, SEEK_END);

	cr_assert(pread(fd, text, SHOWN_BYTES, size > SHOWN_BYTES ? size - SHOWN_BYTES : 0) >= 0);
	close(fd);
	return text;
}

/* Gives the shell's status, and ends whatever the shell left running in its process group. */
static int run_shell(const char *script, const char *first, const char *second)
{
	const pid_t pid = fork();
	siginfo_t end;

	cr_assert(pid >= 0);
	if (!pid) {
		if (!freopen("/dev/null", "r", stdin) || !freopen("output", "a", stdout) ||
		    dup2(STDOUT_FILENO, STDERR_FILENO) < 0)
			_exit(126);
		closefrom(3);
		execlp("timeout", "timeout", "-k", "5", TIME_LIMIT, "bash", "-c", script, "bash",
		       first, second, NULL);
		_exit(127);
	}
	cr_assert(!waitid(P_PID, pid, &end, WEXITED | WNOWAIT));
	kill(-pid, SIGKILL);
	waitpid(pid, NULL, 0);
	return end.si_code == CLD_EXITED ? end.si_status : 128 + end.si_status;
}

void run_scenario(const char *suite, const char *name)
{
	char folder[] = "/tmp/kpshim-test-XXXXXX";

	cr_assert(getenv("KPSHIM_TEST_ROOT"), "run the tests through scripts/test");
	cr_assert(mkdtemp(folder) && !chmod(folder, 0755) && !chdir(folder));

	const int status = run_shell(". \"$KPSHIM_TEST_ROOT/tests/support/run.sh\"", suite, name);
	const char *failures = tail_of("failures"), *skipped = tail_of("skipped"),
		   *output = tail_of("output");
	const bool finished = !access("finished", F_OK);

	if (getenv("KPSHIM_TEST_KEEP"))
		cr_log_warn("%s/%s: kept %s", suite, name, folder);
	else
		run_shell("chmod -R u+rwx \"$1\"; rm -rf \"$1\"", folder, NULL);

	cr_assert(!*failures, "%s%s%s", failures, *output ? "Its output ends with:\n" : "", output);
	if (*skipped)
		cr_skip_test("%s", skipped);
	cr_assert(status != TIMED_OUT, "stopped after " TIME_LIMIT ":\n%s", output);
	cr_assert(finished && !status, "ended early, with status %d:\n%s", status, output);
}
