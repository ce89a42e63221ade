/* The functions that the hooks stand in front of. */
#pragma once

#include "core/base/base.h"

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <threads.h>
#include <unistd.h>

typedef int kp_main(int argc, char **argv, char **envp);
int __libc_start_main(kp_main *main, int argc, char **argv, kp_main *init, void (*fini)(void),
		      void (*loader_fini)(void), void *stack_end);

/* clang-format off */
#define KP_REAL_FUNCTIONS(X) \
	X(__libc_start_main) X(_exit) X(quick_exit) X(daemon) \
	X(pthread_create) X(thrd_create) X(_Fork) X(clone) \
	X(execve) X(execv) X(execvp) X(execvpe) X(fexecve) X(execveat) \
	X(posix_spawn) X(posix_spawnp) X(system) X(popen) \
	X(sigaction) X(sigaltstack) \
	X(close) X(close_range) X(closefrom) X(dup) X(dup2) X(dup3) X(fcntl) X(pipe2) \
	X(getrlimit) X(setrlimit) X(prlimit) \
	X(setuid) X(seteuid) X(setreuid) X(setresuid) X(setfsuid) X(chroot) \
	X(prctl) X(syscall)
/* clang-format on */

struct kp_real {
#define KP_DECLARE(name) __typeof__(&name) name;
	KP_REAL_FUNCTIONS(KP_DECLARE)
#undef KP_DECLARE
	bool resolved;
};

extern struct kp_real kp_real_functions;
void kp_real_resolve(void);

/* The constructor resolves them all, so only a hook that runs before it enters the loader. */
static inline const struct kp_real *kp_real(void)
{
	if (KP_UNLIKELY(!kp_real_functions.resolved))
		kp_real_resolve();
	return &kp_real_functions;
}

/* Turns -errno into libc's way of failing. */
int kp_libc_result(int result);
