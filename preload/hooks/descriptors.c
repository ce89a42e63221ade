/* To the host, our descriptors are closed numbers, and its limit is what it set. */
#include "preload/descriptors.h"

#include "preload/real.h"
#include "preload/shim.h"

/* With a limit this low the host means to open nothing more, and neither can we. */
#define SANDBOX_LIMIT 8

KP_EXPORT int close(int fd)
{
	return kp_fd_is_ours(fd) ? kp_libc_result(-EBADF) : kp_real()->close(fd);
}

KP_EXPORT int close_range(unsigned int first, unsigned int last, int flags)
{
	for (int64_t ours; !flags && (ours = kp_fds_first_in(first, last)) >= 0;
	     first = (uint32_t)ours + 1) {
		const int ret =
			ours > first ? kp_real()->close_range(first, (uint32_t)ours - 1, 0) : 0;

		if (ret || ours == last)
			return ret;
	}
	return kp_real()->close_range(first, last, flags);
}

KP_EXPORT void closefrom(int first)
{
	const int saved_errno = errno;

	if (close_range((unsigned int)KP_MAX(first, 0), UINT32_MAX, 0)) {
		errno = saved_errno;
		kp_real()->closefrom(first);
	}
}

KP_EXPORT int dup(int fd)
{
	return kp_real()->dup(kp_fd_is_ours(fd) ? -1 : fd);
}

KP_EXPORT int dup2(int from, int to)
{
	kp_fd_vacate(to);
	return kp_real()->dup2(kp_fd_is_ours(from) ? -1 : from, to);
}

KP_EXPORT int dup3(int from, int to, int flags)
{
	kp_fd_vacate(to);
	return kp_real()->dup3(kp_fd_is_ours(from) ? -1 : from, to, flags);
}

/* bash asks whether a number is open before `exec 200>file`, and would put ours back after it. */
KP_EXPORT int fcntl(int fd, int command, ...)
{
	va_list args;

	va_start(args, command);
	const long argument = va_arg(args, long);

	va_end(args);
	if ((command == F_DUPFD || command == F_DUPFD_CLOEXEC))
		kp_fd_vacate((int)argument);
	return kp_real()->fcntl(kp_fd_is_ours(fd) ? -1 : fd, command, argument);
}

KP_EXPORT int fcntl64(int fd, int command, ...) __attribute__((alias("fcntl")));

static bool before_limit_call(int resource, const struct rlimit *wanted)
{
	if (resource != RLIMIT_NOFILE || !kp.active)
		return false;
	if (wanted && wanted->rlim_cur < SANDBOX_LIMIT)
		kp_reserve_report((uid_t)-1);
	return kp_limit_hold();
}

#define HOLD_LIMIT(resource, wanted) \
	KP_CLEANUP(kp_limit_let_go)  \
	KP_UNUSED const bool held = before_limit_call((int)(resource), wanted)

KP_EXPORT int getrlimit(__rlimit_resource_t resource, struct rlimit *limit)
{
	HOLD_LIMIT(resource, NULL);
	return kp_real()->getrlimit(resource, limit);
}

KP_EXPORT int setrlimit(__rlimit_resource_t resource, const struct rlimit *limit)
{
	HOLD_LIMIT(resource, limit);
	return kp_real()->setrlimit(resource, limit);
}

KP_EXPORT int prlimit(pid_t pid, enum __rlimit_resource resource, const struct rlimit *limit,
		      struct rlimit *old)
{
	HOLD_LIMIT(resource, pid ? NULL : limit);
	return kp_real()->prlimit(pid, resource, limit, old);
}

/* On 64-bit machines, these differ in name alone. */
KP_EXPORT int getrlimit64(__rlimit_resource_t resource, struct rlimit64 *limit)
{
	return getrlimit(resource, (struct rlimit *)limit);
}

KP_EXPORT int setrlimit64(__rlimit_resource_t resource, const struct rlimit64 *limit)
{
	return setrlimit(resource, (const struct rlimit *)limit);
}

KP_EXPORT int prlimit64(pid_t pid, enum __rlimit_resource resource, const struct rlimit64 *limit,
			struct rlimit64 *old)
{
	return prlimit(pid, resource, (const struct rlimit *)limit, (struct rlimit *)old);
}
