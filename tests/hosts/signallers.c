/* Programs that use the snapshot signal among their own processes. */
#include "tests/hosts/company.h"

#define NR_SIGNALS 100

/* Shared, so that a sender knows when its signal has been handled. */
static sem_t *handled;

static void on_signal(UNUSED int number)
{
	sem_post(handled);
}

static void prepare(void)
{
	handled = mmap(NULL, sizeof(*handled), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
		       -1, 0);
	CHECK(!sem_init(handled, 1, 0) && signal(SIGUSR1, on_signal) != SIG_ERR);
}

static void flood(pid_t target, const char *call)
{
	for (int i = 0; i < NR_SIGNALS; i++) {
		if (is(call, "sigqueue"))
			CHECK(!sigqueue(target, SIGUSR1, (union sigval){ 0 }));
		else
			CHECK(!(is(call, "tgkill") ? tgkill(target, target, SIGUSR1)
						   : kill(target, SIGUSR1)));
		take(handled);
	}
}

static void await_end(int fd)
{
	char byte;

	while (read(fd, &byte, 1))
		;
}

static pid_t fork_sender(pid_t target, const char *call)
{
	const pid_t sender = fork();

	if (!sender) {
		flood(target, call);
		exit(0);
	}
	return sender;
}

/* among self|parent|child|sibling kill|sigqueue|tgkill: the first word is who sends. */
SCENARIO(among)
{
	int is_over[2];

	prepare();
	CHECK(!pipe(is_over));

	const pid_t child = fork();

	if (!child) {
		close(is_over[1]);
		sem_post(handled);
		await_end(is_over[0]);
		exit(0);
	}
	take(handled);
	if (is(args[0], "self") || is(args[0], "parent"))
		flood(is(args[0], "self") ? getpid() : child, args[1]);
	else
		CHECK(!wait_for(fork_sender(is(args[0], "child") ? getpid() : child, args[1])));
	CHECK(!close(is_over[1]) && !wait_for(child));
}

/* After its own flood, prints a line for each signal from elsewhere. */
SCENARIO(then_listen)
{
	prepare();
	flood(getpid(), "kill");
	for (int i = 0;; i++) {
		dprintf(STDOUT_FILENO, "heard %d.\n", i);
		take(handled);
	}
}

/* Without a handler, the signal can only be meant for the shim. */
SCENARIO(unhandled)
{
	for (int i = 0; i < 30; i++)
		signal_snapshot(pthread_self());
}
