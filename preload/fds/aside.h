/*
 * Files are opened aside: in a short-lived thread with a descriptor table of its own. There they
 * shift none of the host's numbers, cannot be taken over, and drop none of its POSIX locks when
 * they are closed. All signals must be blocked. Safe in a signal handler.
 */
#pragma once

#include "preload/process/process.h"

#define KP_CLONE_ASIDE (CLONE_VM | CLONE_VFORK | CLONE_THREAD | CLONE_SIGHAND | CLONE_FS)
#define KP_CLONE_WITH_OWN_LIMITS (CLONE_VM | CLONE_VFORK | CLONE_FILES | CLONE_FS)

/* The descriptors from `first` to `last` are there too, as copies. */
struct kp_span {
	int first, last;
};

#define KP_NO_SPAN ((struct kp_span){ 0, -1 })

/* In a task of ours, so that a count from outside does not take it for one of the host's. */
static inline void kp_name_helper(void)
{
	kp_sys_long(SYS_prctl, PR_SET_NAME, KP_HELPER_NAME);
}

/* Runs `job` aside. Where no thread can be had, it runs in place, and the host's dup2 waits. */
void kp_aside(kp_job *job, void *context, struct kp_span kept);
/* The same, but in place where no other thread could notice and a number is free. */
void kp_out_of_sight(kp_job *job, void *context, struct kp_span kept);
bool kp_is_aside(void);
/* Closing any descriptor of a file drops the POSIX locks that its table's owner has on it. */
bool kp_host_may_have_locked(int number);
void kp_close_sparing_locks(int number);
/* Reads a small file out of sight. */
kp_text_reader kp_read_text_unseen;

/* The CPU time of all that ran aside. It belongs to no row. */
uint64_t kp_aside_cpu_ns(void);
/* Exact, but for threads that are just ending. Negative without /proc. */
int64_t kp_count_tasks(void);
/* Says that a thread is about to start which libc may not know of. */
void kp_expect_threads(void);
bool kp_may_have_threads(void);
