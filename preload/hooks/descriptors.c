/* To the host, our descriptors are closed numbers. */
#include "preload/fds/gate.h"
#include "preload/fds/keep.h"
#include "preload/hooks/hooks.h"
#include "preload/report/finish.h"

/* With a limit this low the host means to open nothing more, and neither can we. */
#define SANDBOX_LIMIT 8

static bool may_be_ours_here(int number)
{
	return kp_fd_may_be_ours(number) &&
	       (!kp_life.active || (!kp_config.is_under_checker && kp_is_owner()));
}

bool kp_enter_gate_to_close(int number, uint32_t *ticket)
{
	do {
		*ticket = kp_gate_enter();
		if (!may_be_ours_here(number))
			return true;
		kp_gate_leave(*ticket);
	} while (!kp_fd_is_ours(number));
	return false;
}

uint32_t kp_enter_gate_to_take(int number)
{
	uint32_t ticket;

	while (!kp_enter_gate_to_close(number, &ticket))
		kp_fd_vacate(number);
	return ticket;
}

static int leaving_gate(uint32_t ticket, int result)
{
	kp_gate_leave(ticket);
	return result;
}

KP_EXPORT int close(int fd)
{
	uint32_t ticket;

	if (!kp_enter_gate_to_close(fd, &ticket))
		return kp_libc_result(-EBADF);
	return leaving_gate(ticket, kp_next()->close(fd));
}

KP_HOOK(int, close_range, (unsigned int first, unsigned int last, int flags))
{
	for (;;) {
		const uint32_t ticket = kp_gate_enter();
		const int64_t ours = flags ? -1 : kp_fds_first_in(first, last);

		if (ours < 0 || !may_be_ours_here((int)ours))
			return leaving_gate(ticket, kp_next()->close_range(first, last, flags));
		if (leaving_gate(ticket,
				 ours > first ? kp_next()->close_range(first, (uint32_t)ours - 1, 0)
					      : 0))
			return -1;
		first = (uint32_t)ours + kp_fd_is_ours((int)ours);
		if (first > last)
			return 0;
	}
}

KP_HOOK(void, closefrom, (int first))
{
	const int saved_errno = errno;

	first = KP_MAX(first, 0);
	if (!kp_hook_close_range((unsigned int)first, UINT32_MAX, 0))
		return;
	/* Before Linux 5.9, libc would close all that it finds in /proc. */
	for (int64_t ours; (ours = kp_fds_first_in((uint32_t)first, UINT32_MAX)) >= 0;)
		for (; first <= ours; first++)
			close(first);
	errno = saved_errno;
	kp_next()->closefrom(first);
}

static int unless_ours(int fd)
{
	return kp_fd_is_ours(fd) ? -1 : fd;
}

KP_EXPORT int dup(int fd)
{
	return kp_next()->dup(unless_ours(fd));
}

KP_EXPORT int dup2(int from, int to)
{
	const int source = from == to ? from : unless_ours(from);
	const uint32_t ticket = kp_enter_gate_to_take(to);

	return leaving_gate(ticket, kp_next()->dup2(source, to));
}

KP_EXPORT int dup3(int from, int to, int flags)
{
	const int source = from == to ? from : unless_ours(from);
	const uint32_t ticket = kp_enter_gate_to_take(to);

	return leaving_gate(ticket, kp_next()->dup3(source, to, flags));
}

/* Programs that list their descriptors try each number. Before glibc 2.33 they call the second.
 */
KP_HOOK(int, fstat, (int fd, struct stat *status))
{
	return kp_next()->fstat(unless_ours(fd), status);
}

KP_HOOK(int, __fxstat, (int version, int fd, struct stat *status))
{
	return kp_next()->__fxstat(version, unless_ours(fd), status);
}

/* bash asks whether a number is open before `exec 200>file`, and would put ours back after it. */
KP_EXPORT int fcntl(int fd, int command, ...)
{
	va_list args;

	va_start(args, command);
	const long argument = va_arg(args, long);

	va_end(args);
	if (command == F_DUPFD || command == F_DUPFD_CLOEXEC)
		kp_fd_vacate((int)argument);
	return kp_next()->fcntl(unless_ours(fd), command, argument);
}

KP_EXPORT int fcntl64(int fd, int command, ...) __attribute__((alias("fcntl")));

void kp_before_setrlimit(pid_t pid, int resource, const struct rlimit *wanted)
{
	if (resource == RLIMIT_NOFILE && kp_life.active && (!pid || pid == kp_life.pid) && wanted &&
	    wanted->rlim_cur < SANDBOX_LIMIT)
		kp_reserve_report(KP_NOBODY);
}

long kp_after_setrlimit(long result, int resource, const struct rlimit *wanted)
{
	if (!result && resource == RLIMIT_NOFILE && wanted)
		kp_fds_follow_limit();
	return result;
}

KP_HOOK(int, setrlimit, (int resource, const struct rlimit *limit))
{
	kp_before_setrlimit(0, resource, limit);
	return (int)kp_after_setrlimit(kp_next()->setrlimit(resource, limit), resource, limit);
}

KP_HOOK(int, prlimit, (pid_t pid, int resource, const struct rlimit *limit, struct rlimit *old))
{
	kp_before_setrlimit(pid, resource, limit);
	return (int)kp_after_setrlimit(kp_next()->prlimit(pid, resource, limit, old), resource,
				       limit);
}

/* On 64-bit machines, these differ in name alone. */
KP_HOOK(int, fstat64, (int fd, struct stat *status))
{
	return kp_hook_fstat(fd, status);
}

KP_HOOK(int, __fxstat64, (int version, int fd, struct stat *status))
{
	return kp_hook___fxstat(version, fd, status);
}

KP_HOOK(int, setrlimit64, (int resource, const struct rlimit *limit))
{
	return kp_hook_setrlimit(resource, limit);
}

KP_HOOK(int, prlimit64, (pid_t pid, int resource, const struct rlimit *limit, struct rlimit *old))
{
	return kp_hook_prlimit(pid, resource, limit, old);
}
