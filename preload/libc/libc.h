/*
 * All that the shim takes from libc and the loader, and all that depends on the CPU.
 *
 * The constructor runs before a sanitizer's, and the first call that a sanitizer intercepts starts
 * it, on whatever stack is current. So the shim imports no such function: strings.c has its own,
 * and kp_libc() goes past every interposer. scripts/check-handler lists what may be imported.
 */
#pragma once

#include "core/base/sys.h"

#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define KP_EXPORT __attribute__((visibility("default")))
#define KP_HIDDEN __attribute__((visibility("hidden")))
/* Other models may call malloc on first use. */
#define KP_THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

typedef int kp_main(int argc, char **argv, char **envp);
typedef sighandler_t kp_signal_setter(int number, sighandler_t handler);

/*
 * What the hooks stand in front of: libc's function, or another preload's. A hook cannot tell which
 * version of a name the host asked for: see exports.map. Types are spelt out where libcs differ in
 * them, or lack the function.
 */
/* clang-format off */
#define KP_HOOKED(SAME, TYPED) \
	SAME(_exit) SAME(_Exit) SAME(daemon) SAME(clone) \
	SAME(execve) SAME(execv) SAME(execvp) SAME(execvpe) SAME(fexecve) SAME(system) SAME(popen) \
	SAME(sigaction) SAME(sigaltstack) SAME(kill) SAME(killpg) SAME(sigqueue) SAME(raise) \
	SAME(pthread_create) SAME(pthread_kill) \
	SAME(close) SAME(dup) SAME(dup2) SAME(dup3) SAME(fcntl) SAME(pipe2) SAME(fstat) \
	SAME(setuid) SAME(seteuid) SAME(setreuid) SAME(setresuid) SAME(chroot) SAME(setns) \
	SAME(syscall) \
	TYPED(int, __libc_start_main, (kp_main *, int, char **, kp_main *, void (*)(void), \
				       void (*)(void), void *)) \
	TYPED(void, exit, (int)) TYPED(void, quick_exit, (int)) TYPED(void, abort, (void)) \
	TYPED(pid_t, _Fork, (void)) \
	TYPED(int, thrd_create, (pthread_t *, int (*)(void *), void *)) \
	TYPED(int, execveat, (int, const char *, char *const[], char *const[], int)) \
	TYPED(int, close_range, (unsigned int, unsigned int, int)) \
	TYPED(void, closefrom, (int)) \
	TYPED(int, __fxstat, (int, int, struct stat *)) \
	TYPED(int, setrlimit, (int, const struct rlimit *)) \
	TYPED(int, prlimit, (pid_t, int, const struct rlimit *, struct rlimit *)) \
	TYPED(int, setfsuid, (uid_t)) \
	SAME(prctl) \
	TYPED(int, tgkill, (pid_t, pid_t, int)) \
	TYPED(int, pthread_sigqueue, (pthread_t, int, union sigval)) \
	TYPED(int, siginterrupt, (int, int)) \
	TYPED(sighandler_t, signal, (int, sighandler_t)) \
	TYPED(sighandler_t, bsd_signal, (int, sighandler_t)) \
	TYPED(sighandler_t, ssignal, (int, sighandler_t)) \
	TYPED(sighandler_t, sysv_signal, (int, sighandler_t)) \
	TYPED(sighandler_t, __sysv_signal, (int, sighandler_t))

/* libc's own, for the shim's use. Each is NULL where libc lacks it. */
#define KP_USED(SAME, TYPED) \
	SAME(fflush) SAME(dl_iterate_phdr) SAME(at_quick_exit) SAME(pthread_atfork) \
	SAME(pthread_self) SAME(pthread_key_create) SAME(pthread_setspecific) \
	SAME(pthread_getcpuclockid) SAME(pthread_setcancelstate) \
	TYPED(int, on_exit, (void (*)(int, void *), void *)) \
	TYPED(int, fcloseall, (void)) \
	TYPED(int, __cxa_at_quick_exit, (void (*)(void *, int), void *)) \
	TYPED(int, __register_atfork, (void (*)(void), void (*)(void), void (*)(void), void *)) \
	TYPED(int, _dl_find_object, (void *, void *)) \
	TYPED(int, fnmatch, (const char *, const char *, int)) \
	TYPED(char *, strerror, (int)) \
	TYPED(char *, strerrordesc_np, (int)) \
	TYPED(void *, dlopen, (const char *, int)) \
	TYPED(void *, dlsym, (void *, const char *)) \
	TYPED(char *, dlerror, (void))
/* clang-format on */

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define KP_SAME(name) __typeof__(&name) name;
#define KP_TYPED(result, name, parameters) result(*name) parameters;
/* NOLINTEND(bugprone-macro-parentheses) */

struct kp_next {
	KP_HOOKED(KP_SAME, KP_TYPED)
};

struct kp_libc {
	KP_USED(KP_SAME, KP_TYPED)
};

/* Defines a hook whose declaration in libc's headers is missing, or is not the same in all. */
#define KP_HOOK(result, name, parameters)                          \
	KP_EXPORT result kp_hook_##name parameters __asm__(#name); \
	result kp_hook_##name parameters

extern KP_HIDDEN struct kp_functions {
	bool are_found;
	bool is_musl;
	const char *is_single_threaded;			  /* or NULL */
	int (*quick_clock)(clockid_t, struct timespec *); /* the vDSO's, or NULL */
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

/*
 * Before glibc 2.34, threads are in a library that the host may load later. False if it has not.
 * May take the loader's lock.
 */
bool kp_find_threads_library(void);
/* musl runs the constructor after __libc_start_main, with no arguments, and has no on_exit(). */
static inline bool kp_is_musl(void)
{
	kp_next();
	return kp_functions.is_musl;
}

/* Turns -errno into libc's way of failing. */
int kp_libc_result(int result);
/* False once any thread was started through libc, also by libc itself. Safe in a handler. */
bool kp_libc_has_one_thread(void);

/* modules.c. These walk the loader's list unlocked: at start-up only. */
struct link_map *kp_first_module(void);
struct link_map *kp_own_module(void);
/* The first module whose path holds `part`, or NULL. */
struct link_map *kp_module_named(const char *part);
/* The default version of a symbol in `module` alone, or in it and those after it; or NULL. */
void *kp_module_symbol(const struct link_map *module, const char *name);
void *kp_first_symbol(const struct link_map *module, const char *name);

/* addresses.c */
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

/* stand_ins.c. Fills the slots of what this libc lacks: a program that looks, finds our hook. */
void kp_add_stand_ins(struct kp_next *next);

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
