/*
 * All that the shim takes from libc and the loader, and all that depends on the CPU.
 *
 * The constructor runs before a sanitizer's, and the first call that a sanitizer intercepts starts
 * it, on whatever stack is current. So the shim imports no such function: strings.c has its own,
 * and kp_libc() goes past every interposer. scripts/check-handler lists what may be imported.
 */
#pragma once

#include "core/base/base.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <link.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <threads.h>
#include <unistd.h>

#define KP_EXPORT __attribute__((visibility("default")))
#define KP_HIDDEN __attribute__((visibility("hidden")))
/* Other models may call malloc on first use. */
#define KP_THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

typedef int kp_main(int argc, char **argv, char **envp);
typedef sighandler_t kp_signal_setter(int number, sighandler_t handler);

/*
 * What the hooks stand in front of: libc's function, or another preload's. One name must have one
 * meaning in all its symbol versions, because a hook cannot tell which the host asked for.
 */
struct kp_next {
	int (*__libc_start_main)(kp_main *main, int argc, char **argv, kp_main *init,
				 void (*fini)(void), void (*loader_fini)(void), void *stack_end);
	pid_t (*_Fork)(void);
	int (*execveat)(int, const char *, char *const[], char *const[], int);
	int (*close_range)(unsigned int first, unsigned int last, int flags);
	void (*closefrom)(int first);
	kp_signal_setter *signal, *bsd_signal, *ssignal, *sysv_signal, *__sysv_signal;
	int (*__fxstat)(int version, int fd, struct stat *status);
	int (*siginterrupt)(int number, int interrupts);
/* clang-format off */
#define KP_DECLARED_BY_LIBC(X) \
	X(_exit) X(_Exit) X(daemon) X(pthread_create) X(thrd_create) X(clone) \
	X(execve) X(execv) X(execvp) X(execvpe) X(fexecve) X(system) X(popen) \
	X(sigaction) X(sigaltstack) X(kill) X(killpg) X(sigqueue) X(raise) X(abort) X(tgkill) X(pthread_kill) X(pthread_sigqueue) \
	X(fstat) X(fstat64) X(close) X(dup) X(dup2) X(dup3) X(fcntl) X(pipe2) X(setrlimit) X(prlimit) \
	X(setuid) X(seteuid) X(setreuid) X(setresuid) X(setfsuid) X(chroot) X(setns) \
	X(prctl) X(syscall)
/* clang-format on */
#define KP_DECLARE(name) __typeof__(&name) name;
	KP_DECLARED_BY_LIBC(KP_DECLARE)
};

/* libc's own, for the shim's use. */
struct kp_libc {
	int (*__register_atfork)(void (*)(void), void (*)(void), void (*)(void), void *module);
	int (*__cxa_at_quick_exit)(void (*handler)(void *, int status), void *module);
	int (*_dl_find_object)(void *address, void *found); /* NULL before glibc 2.35 */
							    /* clang-format off */
#define KP_USED_FROM_LIBC(X) \
	X(on_exit) X(fcloseall) X(fnmatch) X(dl_iterate_phdr) X(pthread_self) \
	X(pthread_key_create) X(pthread_setspecific) X(pthread_getcpuclockid) \
	X(pthread_setcancelstate)
	/* clang-format on */
	KP_USED_FROM_LIBC(KP_DECLARE)
	void *(*dlopen)(const char *name, int flags);
	void *(*dlsym)(void *library, const char *name);
	char *(*dlerror)(void);
#undef KP_DECLARE
};

extern KP_HIDDEN struct kp_functions {
	bool are_found;
	struct kp_next next;
	struct kp_libc libc;
} kp_functions;

/* Takes no lock and no memory, so a hook that runs before the constructor may do it. */
void kp_functions_find(void);

static inline const struct kp_next *kp_next(void)
{
	if (KP_UNLIKELY(!kp_functions.are_found))
		kp_functions_find();
	return &kp_functions.next;
}

/* Not for signal handlers: scripts/check-handler looks for calls of this. */
const struct kp_libc *kp_libc(void);

/* Turns -errno into libc's way of failing. */
int kp_libc_result(int result);
/* False once any thread was started through libc, also by libc itself. Safe in a handler. */
bool kp_libc_has_one_thread(void);

/* modules.c. The first four walk the loader's list unlocked: at start-up only. */
struct link_map *kp_own_module(void);
/* The first module whose path holds `part`, or NULL. */
struct link_map *kp_module_named(const char *part);
/* The default version of a symbol in `module` alone, or in it and those after it; or NULL. */
void *kp_module_symbol(const struct link_map *module, const char *name);
void *kp_first_symbol(const struct link_map *module, const char *name);

struct kp_module {
	const char *path; /* empty for the program, and NULL for no module */
	uintptr_t bias;
	const void *image; /* its ELF header */
};

/* May take the loader's lock: never under one of ours, nor in a handler. */
struct kp_module kp_module_at(const void *address);
/* Whether an address lies in a read-only segment of the program, which is never unloaded. */
bool kp_is_constant(const void *address);
/* The program's segments, and what to add to their addresses. Safe in a handler. */
const ElfW(Phdr) * kp_program_segments(size_t *length, uintptr_t *bias);

/* machine.c; safe in a handler. */
typedef void kp_job(void *context);

void kp_call_on_stack(void *context, kp_job *job, void *top);
/*
 * Runs `job` in a task that shares the caller's memory, thread pointer and stack, while the caller
 * sleeps. All signals must be blocked. Gives the task's id, or -errno.
 */
int kp_call_in_clone(void *context, kp_job *job, uint64_t flags);
/* The first address that a signal's handler may use on the stack that was interrupted. */
void *kp_stack_under(const ucontext_t *interrupted);

/* Copies what the kernel gave a handler, which may be less than libc's type. */
void kp_context_copy(ucontext_t *to, const ucontext_t *from);

/* A disposition as the kernel has it, where bit n - 1 of a mask is signal n. */
struct kp_action {
	union {
		sighandler_t plain;
		void (*full)(int number, siginfo_t *info, void *context);
	} handler;
	uint64_t flags;
	void (*restorer)(void);
	uint64_t mask;
};

#define KP_SA_RESTORER 0x04000000
/* libc keeps this signal for itself, and so lets no thread block it. */
#define KP_LIBC_SIGNAL 33

/* Gives a handler that libc never saw its way back to the kernel. */
void kp_action_add_restorer(struct kp_action *action);
