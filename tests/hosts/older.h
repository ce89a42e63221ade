/*
 * Lets the hosts build against glibc 2.17 and musl. What those lack is looked for at run time, as
 * portable programs do, so that the shim's hook is called where libc has nothing behind it.
 */
#pragma once

#include "core/base/newer.h"

#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#define OPTIONAL(name) __asm__(#name) __attribute__((weak))

int found_close_range(unsigned int first, unsigned int last, int flags) OPTIONAL(close_range);
void found_closefrom(int first) OPTIONAL(closefrom);
int found_execveat(int at, const char *path, char *const *argv, char *const *envp, int flags)
	OPTIONAL(execveat);
int found_tgkill(pid_t pid, pid_t tid, int number) OPTIONAL(tgkill);

#define close_range(...) \
	(found_close_range ? found_close_range(__VA_ARGS__) : syscall(SYS_close_range, __VA_ARGS__))
#define closefrom(first) \
	(found_closefrom ? found_closefrom(first) : (void)syscall(SYS_close_range, first, ~0U, 0))
#define execveat(...) \
	(found_execveat ? found_execveat(__VA_ARGS__) : syscall(SYS_execveat, __VA_ARGS__))
#define tgkill(...) (found_tgkill ? found_tgkill(__VA_ARGS__) : syscall(SYS_tgkill, __VA_ARGS__))
#define gettid() ((pid_t)syscall(SYS_gettid))

#ifdef __GLIBC__
#define _Fork fork
#else
#define sysv_signal signal
#endif
#ifndef AT_MINSIGSTKSZ
#define AT_MINSIGSTKSZ 51
#endif
#ifndef SECCOMP_RET_KILL_PROCESS
#define SECCOMP_RET_KILL_PROCESS 0x80000000U
#endif

#if __has_include(<threads.h>)
#include <threads.h>
#else
#define thrd_t pthread_t
#define thrd_create(id, start, argument) \
	pthread_create(id, NULL, (void *(*)(void *))start, argument)
#define thrd_join(id, result) join_for_int(id, result)
#define thrd_success 0

static inline int join_for_int(pthread_t id, int *result)
{
	void *given;
	const int ret = pthread_join(id, &given);

	*result = (int)(long)given;
	return ret;
}
#endif
