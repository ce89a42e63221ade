/* Hosts that get SIGTERM, and whose other threads try to end them in another way. */
#include "tests/hosts/company.h"

#include <poll.h>

#define NR_ROUNDS 150

static void on_signal(UNUSED int number)
{
}

static void escape(const char *way)
{
	if (is(way, "exit"))
		exit(7);
	if (is(way, "_exit"))
		_exit(7);
	if (is(way, "quick_exit"))
		quick_exit(7);
	if (is(way, "syscall"))
		syscall(SYS_exit_group, 7);
	if (is(way, "exec"))
		execlp("false", "false", NULL);
	if (is(way, "abort"))
		abort();
	signal(SIGTERM, is(way, "ignore") ? SIG_IGN : on_signal);
	exit(7);
}

static pthread_t main_thread;
static atomic_bool has_created;

static void *kill_and_escape(void *arguments)
{
	char **args = arguments;

	/* Inside pthread_create, the first thread blocks all signals. */
	while (!has_created)
		sched_yield();
	if (is(args[0], "kill"))
		kill(getpid(), SIGTERM);
	else if (is(args[0], "sigqueue"))
		sigqueue(getpid(), SIGTERM, (union sigval){ 0 });
	else
		/* NOLINTNEXTLINE(bugprone-bad-signal-to-kill-thread) */
		pthread_kill(main_thread, SIGTERM);
	escape(args[1]);
	return NULL;
}

/* by_itself kill|sigqueue|pthread_kill WAY: without the shim, the call does not return. */
SCENARIO(by_itself)
{
	main_thread = pthread_self();
	start_thread(kill_and_escape, (long)args);
	has_created = true;
	idle(NULL);
}

static int stream;
static sem_t started;

static void await_report(void)
{
	sem_post(&started);
	while (poll(&(struct pollfd){ .fd = stream, .events = POLLIN }, 1, -1) != 1)
		;
}

static void *escape_during_report(void *way)
{
	await_report();
	escape(way);
	return NULL;
}

static void *read_late(UNUSED void *unused)
{
	char bytes[4096];

	await_report();
	usleep(400000);
	for (;;)
		CHECK(read(stream, bytes, sizeof(bytes)) > 0);
}

/* during_report FIFO WAY: the report is too long for the pipe, so the other thread has time. */
SCENARIO(during_report)
{
	stream = open(args[0], O_RDWR);
	CHECK(fcntl(stream, F_SETPIPE_SZ, 4096) > 0);
	end_threads(300);
	CHECK(!sem_init(&started, 0, 0));
	start_thread(escape_during_report, (long)args[1]);
	start_thread(read_late, 0);
	take(&started);
	take(&started);
	raise(SIGTERM);
}

/* Ends by itself only when stdin does, which is after the signal has been sent. */
SCENARIO(linger)
{
	char byte;

	while (read(STDIN_FILENO, &byte, 1))
		;
	exit(7);
}

static void *exec_or_exit(void *way)
{
	CHECK(write(STDOUT_FILENO, "", 1) == 1);
	if (is(way, "exec"))
		execl("/proc/self/exe", "doomed", "linger", NULL);
	scenario_linger(NULL);
	return NULL;
}

static bool dies_of_signal(const char *way, int round)
{
	int is_ready[2], was_sent[2];
	char byte;

	CHECK(!pipe2(is_ready, O_CLOEXEC) && !pipe2(was_sent, O_CLOEXEC));

	const pid_t child = fork();

	if (!child) {
		CHECK(dup2(was_sent[0], 0) == 0 && dup2(is_ready[1], 1) == 1 &&
		      !close(was_sent[1]));
		if (round % 2)
			run_thread(exec_or_exit, (long)way);
		start_thread(idle, 0);
		exec_or_exit((void *)way);
	}
	CHECK(read(is_ready[0], &byte, 1) == 1);
	if (round % 3)
		usleep(round * 5);
	CHECK(!kill(child, SIGTERM));
	for (int i = 0; i < 2; i++)
		CHECK(!close(was_sent[i]) && !close(is_ready[i]));
	return wait_for(child) == SIGTERM;
}

/* from_outside exec|exit */
SCENARIO(from_outside)
{
	int nr_lost = 0;

	for (int round = 0; round < NR_ROUNDS; round++)
		nr_lost += !dies_of_signal(args[0], round);
	printf("%d lost\n", nr_lost);
}

static void *take_snapshot(UNUSED void *unused)
{
	kpshim_snapshot();
	return NULL;
}

/* long_report [snapshot]: says when it is ready for the signal. */
SCENARIO(long_report)
{
	end_threads(1000);
	if (args[0]) {
		start_thread(take_snapshot, 0);
		usleep(100000);
	}
	CHECK(write(STDOUT_FILENO, "", 1) == 1);
	idle(NULL);
}

static void *trickle(UNUSED void *unused)
{
	char bytes[4096];

	for (;; usleep(300000))
		CHECK(read(stream, bytes, sizeof(bytes)) > 0);
}

static void fill(int fd)
{
	CHECK(!fcntl(fd, F_SETFL, O_NONBLOCK));
	while (write(fd, "\n", 1) == 1)
		;
	CHECK(!fcntl(fd, F_SETFL, 0));
}

/*
 * reader gone|stalled|slow|locked|mute FIFO COMMAND...: is that kind of reader, and times the
 * command's death. "mute" does not read stderr either.
 */
SCENARIO(reader)
{
	int is_ready[2], errors[2];
	char byte;

	stream = open(args[1], O_RDWR | O_CLOEXEC);
	CHECK(fcntl(stream, F_SETPIPE_SZ, 4096) > 0 && !pipe(is_ready) && !pipe(errors));
	if (is(args[0], "locked"))
		CHECK(!fcntl(stream, F_SETLK, &(struct flock){ .l_type = F_WRLCK }));
	if (is(args[0], "mute"))
		fill(errors[1]);

	const pid_t child = fork();

	if (!child) {
		CHECK(dup2(is_ready[1], 1) == 1 && dup2(errors[1], 2) == 2);
		CHECK(!execvp(args[2], args + 2));
	}
	if (is(args[0], "slow"))
		start_thread(trickle, 0);
	CHECK(!close(is_ready[1]) && read(is_ready[0], &byte, 1) == 1);
	CHECK(!is(args[0], "gone") || !close(stream));

	const int pidfd = (int)syscall(SYS_pidfd_open, child, 0);

	/* A second more than is promised allows for a busy machine. */
	CHECK(pidfd >= 0 && !kill(child, SIGTERM));
	poll(&(struct pollfd){ .fd = pidfd, .events = POLLIN }, 1, 3000);
	kill(child, SIGKILL);

	const int status = wait_for(child);

	puts(status == SIGTERM ? "in time" : status == SIGKILL ? "late" : "another end");
}
