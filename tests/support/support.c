#include "tests/support/support.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static char sandbox[] = "/tmp/kpshim-test-XXXXXX";

#define FORMATTED(text, format)                         \
	char *text = NULL;                              \
	va_list args;                                   \
	va_start(args, format);                         \
	cr_assert(vasprintf(&text, format, args) >= 0); \
	va_end(args)

void enter_sandbox(void)
{
	cr_assert(getenv("KPSHIM_TEST_BUILD"), "run the tests through scripts/test");
	cr_assert(mkdtemp(sandbox) && !chmod(sandbox, 0755) && !chdir(sandbox) &&
		  !mkdir("work", 0755) && !chdir("work"));
}

static int shell(const char *command)
{
	int status = 0;
	const pid_t pid = fork();

	if (!pid) {
		cr_assert(freopen("/dev/null", "r", stdin) && freopen("../stdout", "w", stdout) &&
			  freopen("../stderr", "w", stderr));
		closefrom(3);
		execlp("timeout", "timeout", "-k", "5", "200", "bash", "-c",
		       ". \"$KPSHIM_TEST_ROOT/tests/support/prelude.sh\"; eval \"$0\"", command,
		       NULL);
		_exit(127);
	}
	waitpid(pid, &status, 0);
	return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

void leave_sandbox(void)
{
	if (!getenv("KPSHIM_TEST_KEEP") && !setenv("SANDBOX", sandbox, 1))
		shell("chmod -R u+rwx \"$SANDBOX\"; rm -rf \"$SANDBOX\"");
}

static char *slurp(const char *path)
{
	FILE *file = fopen(path, "r");
	char *text = NULL;
	size_t size = 0;

	cr_assert(file);
	if (getdelim(&text, &size, '\0', file) < 0)
		text = "";
	fclose(file);
	return text;
}

struct result run(const char *format, ...)
{
	FORMATTED(command, format);

	const int status = shell(command);

	return (struct result){ slurp("../stdout"), slurp("../stderr"), status };
}

char *must(const char *format, ...)
{
	FORMATTED(command, format);

	const struct result result = run(
		"set -e -o pipefail; trap 'echo \"failed: $BASH_COMMAND\" >&2' ERR; %s", command);

	cr_assert_eq(result.status, 0, "%s\nexited with %d:\n%.3000s%.3000s", command,
		     result.status, result.out, result.err);
	return result.out;
}

void must_fail(int status, const char *words, const char *format, ...)
{
	FORMATTED(command, format);

	const struct result result = run("%s", command);

	cr_expect(result.status == status && strstr(result.err, words),
		  "%s\nshould exit with %d and say '%s', but gave %d:\n%.3000s%.3000s", command,
		  status, words, result.status, result.out, result.err);
}

void need(const char *command, const char *why)
{
	if (run("%s", command).status)
		cr_skip_test("%s", why);
}

void need_perf(void)
{
	need("perf_allowed", "perf_event_open is refused here, or perf is not installed");
}

void need_root(void)
{
	need("[ $EUID = 0 ]", "needs root");
}

static void judge(const char *files, const char *filter, const char *options)
{
	setenv("FILTER", filter, 1);

	const struct result result = run("judge '%s' %s", options, files);

	cr_expect_eq(result.status, 0, "%s: not true: %s\n%.500s%.1500s", files, filter, result.err,
		     result.out);
}

void expect(const char *file, const char *format, ...)
{
	FORMATTED(filter, format);
	judge(file, filter, "one");
}

void expect_all(const char *glob, const char *format, ...)
{
	FORMATTED(filter, format);
	judge(glob, filter, "all");
}

void expect_valid_reports(void)
{
	must("validate .");
}
