/* The ways to fork that run no fork handlers. */
#include "preload/hooks/hooks.h"
#include "preload/real.h"
#include "preload/threads.h"

KP_EXPORT pid_t _Fork(void)
{
	const pid_t pid = kp_real()->_Fork();

	if (!pid)
		kp_restart();
	return pid;
}

static void split(KP_UNUSED void *unused)
{
	kp_threads_split();
}

bool kp_before_clone(uint64_t flags)
{
	/* Its work will be unattributed, and must not land in the first thread's row. */
	if (flags & CLONE_THREAD)
		kp_exclusively(split, NULL);
	return kp.active && !(flags & (CLONE_VM | CLONE_FILES | CLONE_SETTLS));
}

struct child {
	int (*start)(void *);
	void *argument;
};

static int run_child(void *context)
{
	const struct child child = *(const struct child *)context;

	kp_restart();

	const int status = child.start(child.argument);

	kp_finish_exit(status);
	return status;
}

KP_EXPORT int clone(int (*start)(void *), void *stack, int flags, void *argument, ...)
{
	struct child child = { start, argument };
	va_list args;

	va_start(args, argument);
	void *parent_tid = va_arg(args, void *), *tls = va_arg(args, void *),
	     *child_tid = va_arg(args, void *);

	va_end(args);
	if (child.start && kp_before_clone((uint32_t)flags))
		return kp_real()->clone(run_child, stack, flags, &child, parent_tid, tls,
					child_tid);
	return kp_real()->clone(start, stack, flags, argument, parent_tid, tls, child_tid);
}
