/* Hosts that set dispositions, and print what they see. */
#include "tests/hosts/host.h"

#include <dlfcn.h>
#include <sys/auxv.h>
#include <sys/signalfd.h>

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

static volatile sig_atomic_t calls, code, masked, on_own_stack;

static void plain(UNUSED int signal_number)
{
	calls++;
}

static void full(UNUSED int signal_number, siginfo_t *info, UNUSED void *context)
{
	sigset_t mask;
	stack_t stack;

	sigprocmask(SIG_BLOCK, NULL, &mask);
	sigaltstack(NULL, &stack);
	calls++;
	code = info->si_value.sival_int;
	masked = sigismember(&mask, SIGUSR1) + 2 * sigismember(&mask, SIGHUP) +
		 4 * sigismember(&mask, SIGINT);
	on_own_stack = stack.ss_flags;
}

static const char *describe(sighandler_t handler)
{
	return handler == SIG_DFL		 ? "default"
	       : handler == SIG_IGN		 ? "ignored"
	       : handler == plain		 ? "plain"
	       : (void *)handler == (void *)full ? "full"
	       : handler == SIG_ERR		 ? "error"
						 : "foreign";
}

static void show(int signal_number)
{
	struct sigaction action = { 0 };
	const int ret = sigaction(signal_number, NULL, &action);

	printf("%d: %d %s %x %lx; %d %d %d %d\n", signal_number, ret, describe(action.sa_handler),
	       action.sa_flags, *(unsigned long *)&action.sa_mask, calls, code, masked,
	       on_own_stack);
	fflush(stdout);
}

SCENARIO(untouched)
{
	stack_t stack;

	printf("%d %s\n", errno, dlerror());
	for (int i = 0; i <= NSIG; i++)
		show(i);
	sigaltstack(NULL, &stack);
	printf("%d %zu %d\n", stack.ss_flags, stack.ss_size, waitpid(-1, NULL, __WALL | WNOHANG));
	CHECK(!dlopen("/missing", RTLD_NOW));
	errno = EDOM;
	run_thread(nothing, 0);
	signal(SIGUSR1, plain);
	raise(SIGUSR1);
	CHECK(errno == EDOM);
	puts(dlerror());
}

SCENARIO(signal)
{
	for (int i = 0; i < 2; i++) {
		const int which = i ? SIGTERM : SIGUSR1;

		puts(describe(signal(which, plain)));
		raise(which);
		show(which);
		siginterrupt(which, 1);
		show(which);
		puts(describe(sigset(which, SIG_IGN)));
		raise(which);
		puts(describe(sysv_signal(which, plain)));
		raise(which);
		show(which);
		puts(describe(signal(which, SIG_DFL)));
		show(which);
	}
	puts(describe(signal(SIGKILL, plain)));
	puts(describe(signal(1000, plain)));
}

static void handle_fully(int signal_number, unsigned int flags)
{
	struct sigaction action = { .sa_sigaction = full, .sa_flags = (int)(SA_SIGINFO | flags) };

	sigaddset(&action.sa_mask, SIGHUP);
	CHECK(!sigaction(signal_number, &action, NULL));
	sigqueue(getpid(), signal_number, (union sigval){ .sival_int = 42 });
	show(signal_number);
}

SCENARIO(siginfo)
{
	handle_fully(SIGUSR1, 0);
	handle_fully(SIGUSR1, SA_NODEFER);
	handle_fully(SIGUSR1, SA_RESETHAND);
}

SCENARIO(one_shot)
{
	handle_fully(SIGTERM, SA_RESETHAND);
	raise(SIGTERM);
}

SCENARIO(small_stack)
{
	const size_t size = getauxval(AT_MINSIGSTKSZ) + 2048;
	char *memory =
		mmap(NULL, 1 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	mprotect(memory, 1 << 16, PROT_NONE);
	CHECK(!sigaltstack(
		&(stack_t){ .ss_sp = memory + (1 << 16), .ss_size = size < 6144 ? 6144 : size },
		NULL));
	handle_fully(SIGUSR1, SA_ONSTACK);
}

SCENARIO(waits)
{
	struct signalfd_siginfo info;
	sigset_t set;
	int got;

	sigemptyset(&set);
	sigaddset(&set, SIGUSR1);
	sigaddset(&set, SIGTERM);
	sigprocmask(SIG_BLOCK, &set, NULL);
	start_thread(idle, 0);
	kill(getpid(), SIGUSR1);
	sigwait(&set, &got);
	kill(getpid(), SIGTERM);
	CHECK(read(signalfd(-1, &set, 0), &info, sizeof(info)) == sizeof(info));
	printf("%d %u\n", got, info.ssi_signo);
}

SCENARIO(ignored)
{
	raise(SIGUSR1);
	raise(SIGPIPE);
	show(SIGUSR1);
	show(SIGPIPE);
}

SCENARIO(ignore_and_exec)
{
	signal(SIGUSR1, SIG_IGN);
	signal(SIGPIPE, SIG_IGN);
	execl("/proc/self/exe", "signals", "ignored", NULL);
}

SCENARIO(raise)
{
	raise((int)number(args[0]));
	puts("alive");
}

static void *terminate_soon(UNUSED void *unused)
{
	usleep(20000);
	syscall(SYS_tgkill, getpid(), getpid(), SIGTERM);
	return NULL;
}

SCENARIO(as_init)
{
	start_thread(terminate_soon, 0);
	raise(SIGSEGV);
	printf("%d %d\n", getpid(), usleep(100000));
}
