/* New processes. They pass the gate, so that none inherits a number that we have borrowed. */
#include "preload/fds/aside.h"
#include "preload/fds/gate.h"
#include "preload/hooks/hooks.h"
#include "preload/table/threads.h"

static KP_THREAD_LOCAL struct kp_fork own_fork;

static void split(const struct kp_locked *locked, KP_UNUSED void *unused)
{
	kp_threads_split(locked);
}

struct kp_fork kp_before_clone(uint64_t flags)
{
	/* Its work will be unattributed, and must not land in the first thread's row. */
	if (flags & CLONE_THREAD)
		kp_with_table(split, NULL);
	if (flags & CLONE_FILES && kp_life.active)
		kp_expect_threads();
	if (!kp_life.active || flags & (CLONE_VM | CLONE_FILES | CLONE_SETTLS))
		return (struct kp_fork){ 0 };
	return (struct kp_fork){ kp_gate_enter(), true };
}

long kp_after_clone(const struct kp_fork *fork, long pid)
{
	if (fork->restarts)
		kp_gate_leave(fork->ticket);
	if (fork->restarts && !pid)
		kp_config.restart();
	return pid;
}

static void before_fork(void)
{
	own_fork = kp_before_clone(0);
}

static void in_parent(void)
{
	kp_after_clone(&own_fork, 1);
}

static void in_child(void)
{
	kp_after_clone(&own_fork, 0);
}

void kp_watch_forks(void)
{
	if (kp_is_musl())
		kp_libc()->pthread_atfork(before_fork, in_parent, in_child);
	else
		kp_libc()->__register_atfork(before_fork, in_parent, in_child, NULL);
}

KP_HOOK(pid_t, _Fork, (void))
{
	const struct kp_fork fork = kp_before_clone(0);

	return (pid_t)kp_after_clone(&fork, kp_next()->_Fork());
}

struct child {
	int (*start)(void *);
	void *argument;
	struct kp_fork fork;
};

static int run_child(void *context)
{
	const struct child child = *(const struct child *)context;

	kp_after_clone(&child.fork, 0);

	const int status = child.start(child.argument);

	kp_before_exit(status);
	return status;
}

KP_EXPORT int clone(int (*start)(void *), void *stack, int flags, void *argument, ...)
{
	va_list args;

	va_start(args, argument);
	void *parent_tid = va_arg(args, void *), *tls = va_arg(args, void *),
	     *child_tid = va_arg(args, void *);

	va_end(args);

	struct child child = { start, argument, kp_before_clone((uint32_t)flags) };
	const bool wraps = child.start && child.fork.restarts;

	return (int)kp_after_clone(&child.fork, kp_next()->clone(wraps ? run_child : start, stack,
								 flags, wraps ? &child : argument,
								 parent_tid, tls, child_tid));
}
