/* syscall() is another door to everything that the other hooks watch. */
#include "preload/descriptors.h"
#include "preload/hooks/hooks.h"
#include "preload/real.h"
#include "preload/shim.h"

#include <linux/seccomp.h>

static long forward(long number, const long *a)
{
	return kp_real()->syscall(number, a[0], a[1], a[2], a[3], a[4], a[5]);
}

static long fork_like(long number, const long *a, uint64_t flags)
{
	const bool restarts = kp_before_clone(flags);
	const long pid = forward(number, a);

	if (!pid && restarts)
		kp_restart();
	return pid;
}

static long sandbox_like(long number, const long *a, bool reported)
{
	const long ret = forward(number, a);

	if (reported && ret < 0)
		kp_carry_on();
	return ret;
}

/* For the calls that need a word beforehand, and no more. */
static void prepare(long number, const long *a)
{
	switch (number) {
	case SYS_exit_group:
		kp_finish_exit((int)a[0]);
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
		kp_reserve_report((uid_t)-1);
		break;
	case SYS_chroot:
	case SYS_pivot_root:
		kp_before_chroot();
		break;
#ifdef SYS_dup2
	case SYS_dup2:
#endif
	case SYS_dup3:
		kp_fd_vacate((int)a[1]);
		break;
	default:
		break;
	}
}

static long dispatch(long number, const long *a)
{
	switch (number) {
	case SYS_close:
		return kp_fd_is_ours((int)a[0]) ? kp_libc_result(-EBADF) : forward(number, a);
	case SYS_close_range:
		return close_range((unsigned int)a[0], (unsigned int)a[1], (int)a[2]);
	case SYS_execve:
		return execve((const char *)a[0], (char *const *)a[1], (char *const *)a[2]);
	case SYS_execveat:
		return execveat((int)a[0], (const char *)a[1], (char *const *)a[2],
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
