/* The ways out that end the process. */
#include "preload/hooks/death.h"
#include "preload/hooks/hooks.h"
#include "preload/hooks/kin.h"
#include "preload/report/finish.h"
#include "preload/table/threads.h"

/* glibc gives each exit handler to one thread, and a thread that finds none left ends them all. */
#define NR_EXIT_HANDLERS 4

static KP_THREAD_LOCAL bool is_exiting;

static void before_exit(int64_t exit_code)
{
	kp_let_signals_strike();
	kp_kin_leave(false);
	kp_finish_exit(exit_code);
}

void kp_before_exit(int status)
{
	before_exit(status & 0xff);
}

static void on_last_exit(int status, KP_UNUSED void *unused)
{
	if (is_exiting || !kp_is_owner())
		return;
	is_exiting = true;
	if (!kp_has_finished()) {
		kp_libc()->on_exit(on_last_exit, NULL);
		/* What exit() would do next. It is the host's work, and SIGPIPE may yet end it. */
		kp_libc()->fcloseall();
	}
	kp_before_exit(status);
}

static void on_last_quick_exit(KP_UNUSED void *unused, int status)
{
	kp_before_exit(status);
}

/* musl tells no handler the status, and its own calls of exit(), as in err(), pass no hook. */
static KP_THREAD_LOCAL int64_t given_exit_code = KP_NONE;
static kp_main *host_main;

/* As tail calls, these leave no frame in the host's backtraces. */
KP_HOOK(void, exit, (int status))
{
	given_exit_code = status & 0xff;
	kp_next()->exit(status);
}

KP_HOOK(void, quick_exit, (int status))
{
	given_exit_code = status & 0xff;
	kp_next()->quick_exit(status);
}

static int run_main(int argc, char **argv, char **envp)
{
	const int status = host_main(argc, argv, envp);

	given_exit_code = status & 0xff;
	return status;
}

kp_main *kp_watch_main(kp_main *main)
{
	host_main = main;
	return run_main;
}

static void on_musl_exit(void)
{
	/* The last thread to end calls exit(0). */
	before_exit(given_exit_code == KP_NONE && !kp_self && !kp_has_company() ? 0
										: given_exit_code);
}

/* A preload's destructor is the last. */
__attribute__((destructor)) static void destruct(void)
{
	if (!kp_is_musl() || !kp_is_owner())
		return;
	kp_libc()->fflush(NULL);
	on_musl_exit();
}

/* Handlers registered first run last: after every library's destructors. */
void kp_watch_exits(void)
{
	if (kp_is_musl()) {
		kp_libc()->at_quick_exit(on_musl_exit);
		return;
	}
	for (int i = 0; i < NR_EXIT_HANDLERS; i++)
		kp_libc()->on_exit(on_last_exit, NULL);
	kp_libc()->__cxa_at_quick_exit(on_last_quick_exit, NULL);
}

KP_EXPORT void _exit(int status)
{
	kp_before_exit(status);
	kp_next()->_exit(status);
	__builtin_unreachable();
}

KP_EXPORT void _Exit(int status)
{
	kp_before_exit(status);
	kp_next()->_Exit(status);
	__builtin_unreachable();
}

/* The parent leaves inside libc, past our hooks. */
KP_EXPORT int daemon(int keep_directory, int keep_stdio)
{
	const bool reported = kp_finish_ahead("exit");
	const pid_t caller = kp_life.pid;
	const int ret = kp_next()->daemon(keep_directory, keep_stdio);

	if (reported && kp_life.pid == caller)
		kp_finish_revoke();
	return ret;
}
