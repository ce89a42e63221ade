/* syscall() is another door to everything that the other hooks watch. */
#include "preload/fds/gate.h"
#include "preload/hooks/hooks.h"
#include "preload/report/finish.h"

#include <linux/seccomp.h>

static long forward(long number, const long *a)
{
	return kp_next()->syscall(number, a[0], a[1], a[2], a[3], a[4], a[5]);
}

static long fork_like(long number, const long *a, uint64_t flags)
{
	const struct kp_fork fork = kp_before_clone(flags);

	return kp_after_clone(&fork, forward(number, a));
}

static long forward_in_gate(long number, const long *a, uint32_t ticket)
{
	const long ret = forward(number, a);

	kp_gate_leave(ticket);
	return ret;
}

static long setrlimit_like(long number, const long *a, pid_t pid, int resource, long wanted)
{
	kp_before_setrlimit(pid, resource, (const struct rlimit *)wanted);
	return kp_after_setrlimit(forward(number, a), resource, (const struct rlimit *)wanted);
}

static long sandbox_like(long number, const long *a, bool reported)
{
	const long ret = forward(number, a);

	if (reported && ret < 0)
		kp_after_failed_sandbox();
	return ret;
}

/* For the calls that need a word beforehand, and no more. */
static void prepare(long number, const long *a)
{
	switch (number) {
	case SYS_exit_group:
		kp_before_exit((int)a[0]);
		break;
	case SYS_setuid:
	case SYS_setfsuid:
		kp_before_setuid((uid_t)a[0]);
		break;
	case SYS_setreuid:
	case SYS_setresuid:
		kp_before_setuid((uid_t)a[1]);
		break;
	case SYS_landlock_restrict_self:
		kp_reserve_report(KP_NOBODY);
		break;
	case SYS_chroot:
	case SYS_pivot_root:
		kp_before_new_root();
		break;
	case SYS_setns:
		kp_before_setns((int)a[1]);
		break;
	default:
		break;
	}
}

static long dispatch(long number, const long *a)
{
	uint32_t ticket;

	switch (number) {
	case SYS_close:
		return kp_enter_gate_to_close((int)a[0], &ticket)
			       ? forward_in_gate(number, a, ticket)
			       : kp_libc_result(-EBADF);
#ifdef SYS_dup2
	case SYS_dup2:
#endif
	case SYS_dup3:
		return forward_in_gate(number, a, kp_enter_gate_to_take((int)a[1]));
	case SYS_setrlimit:
		return setrlimit_like(number, a, 0, (int)a[0], a[1]);
	case SYS_prlimit64:
		return setrlimit_like(number, a, (pid_t)a[0], (int)a[1], a[2]);
	case SYS_kill:
	case SYS_rt_sigqueueinfo:
		return kp_after_kill(forward(number, a), (pid_t)a[0], (int)a[1]);
	case SYS_tgkill:
	case SYS_rt_tgsigqueueinfo:
		return kp_after_kill(forward(number, a), (pid_t)a[0], (int)a[2]);
	case SYS_close_range:
		return kp_hook_close_range((unsigned int)a[0], (unsigned int)a[1], (int)a[2]);
	case SYS_execve:
		return execve((const char *)a[0], (char *const *)a[1], (char *const *)a[2]);
	case SYS_execveat:
		return kp_hook_execveat((int)a[0], (const char *)a[1], (char *const *)a[2],
					(char *const *)a[3], (int)a[4]);
#ifdef SYS_fork
	case SYS_fork:
		return fork_like(number, a, 0);
#endif
	case SYS_clone:
		return fork_like(number, a, (uint64_t)a[0]);
	case SYS_clone3:
		/* Programs pass nonsense to learn whether the call exists. */
		return a[0] >= 4096 && a[1] >= 64 ? fork_like(number, a, *(const uint64_t *)a[0])
						  : forward(number, a);
	case SYS_prctl:
		return sandbox_like(number, a, kp_before_prctl((int)a[0], (int)a[1], a[2]));
	case SYS_seccomp:
		/* Strict mode with flags is how libseccomp asks whether the call exists. */
		return sandbox_like(number, a,
				    ((int)a[0] != SECCOMP_SET_MODE_STRICT || !(int)a[1]) &&
					    kp_before_seccomp((int)a[0], a[2]));
	default:
		prepare(number, a);
		return forward(number, a);
	}
}

KP_EXPORT long syscall(long number, ...)
{
	long values[6];
	va_list args;

	va_start(args, number);
	kp_each_in(value, values, KP_LENGTH(values))
		*value = va_arg(args, long);
	va_end(args);
	return dispatch(number, values);
}
