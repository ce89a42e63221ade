/* What an older glibc, or musl, lacks. */
#include "preload/libc/libc.h"

#include <string.h>
#include <sys/auxv.h>

static int result_of(int result)
{
	if (result < 0)
		errno = -result;
	return KP_MAX(result, -1);
}

static int own_close_range(unsigned int first, unsigned int last, int flags)
{
	return result_of(kp_sys(SYS_close_range, first, last, flags));
}

static void own_closefrom(int first)
{
	struct rlimit limit = { 0 };

	kp_sys_long(SYS_prlimit64, 0, RLIMIT_NOFILE, NULL, &limit);
	for (rlim_t number = (rlim_t)KP_MAX(first, 0); number < limit.rlim_cur; number++)
		kp_close((int)number);
}

static int own_execveat(int directory, const char *path, char *const argv[], char *const envp[],
			int flags)
{
	return result_of(kp_sys(SYS_execveat, directory, path, argv, envp, flags));
}

static int own_fstat(int fd, struct stat *status)
{
	return result_of(kp_sys(SYS_fstat, fd, status));
}

/* Newer glibcs keep theirs under a hidden version. */
static int own_fxstat(KP_UNUSED int version, int fd, struct stat *status)
{
	return own_fstat(fd, status);
}

static int own_tgkill(pid_t pid, pid_t tid, int number)
{
	return result_of(kp_sys(SYS_tgkill, pid, tid, number));
}

static pid_t no_fork(void)
{
	return result_of(-ENOSYS);
}

#define STAND_IN(name, function) (next->name = next->name ? next->name : (function))

void kp_add_stand_ins(struct kp_next *next)
{
	STAND_IN(close_range, own_close_range);
	STAND_IN(closefrom, own_closefrom);
	STAND_IN(execveat, own_execveat);
	STAND_IN(fstat, own_fstat);
	STAND_IN(__fxstat, own_fxstat);
	STAND_IN(tgkill, own_tgkill);
	STAND_IN(_Fork, no_fork);
	STAND_IN(ssignal, next->signal);
	STAND_IN(sysv_signal, next->__sysv_signal);
}

/*
 * A hardened jansson, and libgcc, refer to the rest. From glibc, they would keep the shim from
 * loading under musl.
 */
#define OWN(result, name, parameters)                                                \
	KP_HIDDEN __attribute__((used)) result own_##name parameters __asm__(#name); \
	result own_##name parameters

OWN(void *, __memcpy_chk, (void *to, const void *from, size_t size, size_t room))
{
	if (size > room)
		__builtin_trap();
	return memcpy(to, from, size);
}

OWN(void *, __memmove_chk, (void *to, const void *from, size_t size, size_t room))
{
	if (size > room)
		__builtin_trap();
	return memmove(to, from, size);
}

OWN(void *, __memset_chk, (void *to, int byte, size_t size, size_t room))
{
	if (size > room)
		__builtin_trap();
	return memset(to, byte, size);
}

/* Only json_sprintf() calls it. */
OWN(int, __vsnprintf_chk, (void))
{
	return -1;
}

#ifdef __aarch64__
OWN(unsigned long, __getauxval, (unsigned long type))
{
	return getauxval(type);
}

/* As random as the shim's address. */
KP_HIDDEN
__attribute__((used)) void *own_stack_guard __asm__("__stack_chk_guard") = &own_stack_guard;
#endif
