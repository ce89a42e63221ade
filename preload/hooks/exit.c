/* The ways out that end the process. */
#include "preload/real.h"
#include "preload/shim.h"

/* glibc gives each exit handler to one thread, and a thread that finds none left ends them all. */
#define NR_EXIT_HANDLERS 4

static KP_THREAD_LOCAL int quick_status;
static KP_THREAD_LOCAL bool is_exiting;

static void on_last_exit(int status, KP_UNUSED void *unused)
{
	if (is_exiting || !kp_is_owner())
		return;
	is_exiting = true;
	if (!kp_has_finished()) {
		on_exit(on_last_exit, NULL);
		/* What exit() would do next. It is the host's work, and SIGPIPE may yet end it. */
		fcloseall();
	}
	kp_finish_exit(status);
}

static void on_last_quick_exit(void)
{
	kp_finish_exit(quick_status);
}

/* Handlers registered first run last: after every library's destructors. */
void kp_watch_exits(void)
{
	for (int i = 0; i < NR_EXIT_HANDLERS; i++)
		on_exit(on_last_exit, NULL);
	at_quick_exit(on_last_quick_exit);
}

KP_EXPORT void quick_exit(int status)
{
	quick_status = status;
	kp_real()->quick_exit(status);
	__builtin_unreachable();
}

KP_EXPORT void _exit(int status)
{
	kp_finish_exit(status);
	kp_real()->_exit(status);
	__builtin_unreachable();
}

KP_EXPORT void _Exit(int status)
{
	_exit(status);
}

/* The parent leaves inside libc, past our hooks. */
KP_EXPORT int daemon(int keep_directory, int keep_stdio)
{
	const bool reported = kp_finish_ahead("exit");
	const pid_t caller = kp.pid;
	const int ret = kp_real()->daemon(keep_directory, keep_stdio);

	if (reported && kp.pid == caller)
		kp_carry_on();
	return ret;
}
