/* Hosts that ask for their limit of descriptors, and that use all of it. */
#include "tests/hosts/company.h"

#define NR_THREADS 40

static long limit_from_proc(void)
{
	char text[4096] = "";
	const int fd = open("/proc/self/limits", O_RDONLY);

	CHECK(read(fd, text, sizeof(text) - 1) > 0 && !close(fd));
	return strtol(strstr(text, "open files") + strlen("open files"), NULL, 10);
}

static long limit_by(const char *call, long expected)
{
	struct rlimit limit = { 0 };

	if (is(call, "sysconf"))
		return sysconf(_SC_OPEN_MAX);
	if (is(call, "getdtablesize"))
		return getdtablesize();
	if (is(call, "proc"))
		return limit_from_proc();
	if (is(call, "dupfd"))
		return fcntl(STDIN_FILENO, F_DUPFD, expected) < 0 && errno == EINVAL ? expected
										     : -1;
	if (is(call, "getrlimit"))
		getrlimit(RLIMIT_NOFILE, &limit);
	else if (is(call, "prlimit"))
		prlimit(getpid(), RLIMIT_NOFILE, NULL, &limit);
	else if (is(call, "syscall"))
		syscall(SYS_prlimit64, 0, RLIMIT_NOFILE, NULL, &limit);
	else if (is(call, "raw"))
		raw_syscall(SYS_getrlimit, RLIMIT_NOFILE, (long)&limit, 0);
	return (long)limit.rlim_cur;
}

/* ask CALL LIMIT */
SCENARIO(ask)
{
	const pthread_t other = start_stirring("threads");

	while (*is_stirring())
		CHECK(limit_by(args[0], number(args[1])) == number(args[1]));
	CHECK(!pthread_join(other, NULL));
}

static sem_t started;

static void *start_and_idle(UNUSED void *unused)
{
	sem_post(&started);
	return idle(NULL);
}

static void start_threads(void)
{
	CHECK(!sem_init(&started, 0, 0));
	for (int i = 0; i < NR_THREADS; i++) {
		start_thread(start_and_idle, 0);
		take(&started);
	}
}

/* Prints how many descriptors the process can have, and frees them for the report. */
static void show_range(void)
{
	int last = STDERR_FILENO, nr_open = last + 1;

	for (int fd; (fd = dup(STDIN_FILENO)) >= 0; nr_open++)
		last = fd;
	CHECK(last == nr_open - 1);
	while (last > STDERR_FILENO)
		close(last--);
	printf("%d\n", nr_open);
}

static void *call_system(UNUSED void *unused)
{
	CHECK(!system("ulimit -Sn; echo >&7; read -r _ <&8"));
	return NULL;
}

/* around_system running|cancelled */
SCENARIO(around_system)
{
	int runs[2], ends[2];
	char byte;

	/* A shell that outlives the cancelled call must not keep its own input open. */
	CHECK(!pipe(runs) && !pipe2(ends, O_CLOEXEC) && dup2(runs[1], 7) == 7 &&
	      dup2(ends[0], 8) == 8);

	const pthread_t caller = start_thread(call_system, 0);

	CHECK(read(runs[0], &byte, 1) == 1);
	if (is(args[0], "cancelled"))
		CHECK(!pthread_cancel(caller) && !pthread_join(caller, NULL));
	start_threads();
	if (is(args[0], "running"))
		CHECK(write(ends[1], "\n", 1) == 1 && !pthread_join(caller, NULL));
	for (int fd = 3; fd <= 8; fd++)
		close(fd);
	show_range();
}

/* changed CALL LIMIT */
SCENARIO(changed)
{
	struct rlimit limit;

	start_threads();
	CHECK(!getrlimit(RLIMIT_NOFILE, &limit));
	limit.rlim_cur = (rlim_t)number(args[1]);
	if (is(args[0], "setrlimit"))
		CHECK(!setrlimit(RLIMIT_NOFILE, &limit));
	else if (is(args[0], "setrlimit64"))
		CHECK(!setrlimit64(RLIMIT_NOFILE,
				   &(struct rlimit64){ limit.rlim_cur, limit.rlim_max }));
	else if (is(args[0], "prlimit"))
		CHECK(!prlimit(getpid(), RLIMIT_NOFILE, &limit, NULL));
	else
		CHECK(!syscall(SYS_prlimit64, 0, RLIMIT_NOFILE, &limit, NULL));
	show_range();
	start_threads();
	show_range();
}

/* A child that is started while threads are, in any way, has the host's limit. */
SCENARIO(children)
{
	const pthread_t other = start_stirring("threads");
	char command[64];

	snprintf(command, sizeof(command), "[ $(ulimit -Sn) = %s ]", args[0]);
	while (*is_stirring()) {
		const pid_t child = _Fork();

		if (!child)
			raw_syscall(SYS_exit_group, limit_by("raw", 0) != number(args[0]), 0, 0);
		CHECK(!wait_for(child) && !system(command) && !pclose(popen(command, "r")));
	}
	CHECK(!pthread_join(other, NULL));
}
