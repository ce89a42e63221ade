/* What the syscall() hook shares with the hooks of libc's wrappers, and boot/ with both. */
#pragma once

#include "preload/process/process.h"

/* Hooks that some libcs do not declare. */
KP_EXPORT int kp_hook_close_range(unsigned int first, unsigned int last,
				  int flags) __asm__("close_range");
KP_EXPORT int kp_hook_execveat(int directory, const char *path, char *const argv[],
			       char *const envp[], int flags) __asm__("execveat");

/* exit.c. Registers the handlers that report at exit() and quick_exit(). */
void kp_watch_exits(void);
void kp_before_exit(int status);
/* On musl, gives what to run in place of main(). */
kp_main *kp_watch_main(kp_main *main);

/* fork.c. Registers the fork handlers. */
void kp_watch_forks(void);
/* A raw clone goes between these two. Give the second the call's result. */
struct kp_fork {
	uint32_t ticket;
	bool restarts; /* the child has memory and descriptors of its own */
};

struct kp_fork kp_before_clone(uint64_t flags);
long kp_after_clone(const struct kp_fork *fork, long pid);

/* descriptors.c. Gives a ticket of the gate, with `number` free for the host to take. */
uint32_t kp_enter_gate_to_take(int number);
/* False, and outside the gate, if it is ours. */
bool kp_enter_gate_to_close(int number, uint32_t *ticket);
void kp_before_setrlimit(pid_t pid, int resource, const struct rlimit *wanted);
long kp_after_setrlimit(long result, int resource, const struct rlimit *wanted);

/* kill.c. Passes `result` through. */
long kp_after_kill(long result, pid_t pid, int number);

/* privileges.c. Before the process's user changes; -1 leaves it as it is. */
void kp_before_setuid(uid_t user);
void kp_before_new_root(void);
void kp_before_setns(int kind);
/* Each gives whether kp_after_failed_sandbox() is due if the call fails. */
bool kp_before_prctl(long option, long mode, long filter);
bool kp_before_seccomp(long operation, long filter);
void kp_after_failed_sandbox(void);
