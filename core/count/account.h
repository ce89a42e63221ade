/* The kernel's own accounts of a thread or process, which need no permission. Safe in a handler. */
#pragma once

#include "core/events/event.h"

#include <sys/types.h>

/* Indexes into a block of a reading. Word 0 has a bit set for each account that is unknown. */
enum kp_account {
	KP_NO_ACCOUNT,
	KP_ACCOUNT_CPU_NS,
	KP_ACCOUNT_FAULTS,
	KP_ACCOUNT_MINOR_FAULTS,
	KP_ACCOUNT_MAJOR_FAULTS,
	KP_ACCOUNT_MIGRATIONS,
	KP_ACCOUNT_SWITCHES,
	/* In the order of enum kp_wait. The whole life stands where the blocked time would. */
	KP_ACCOUNT_USER_NS,
	KP_ACCOUNT_SYSTEM_NS,
	KP_ACCOUNT_RUN_QUEUE_NS,
	KP_ACCOUNT_LIFE_NS,
	KP_ACCOUNT_VOLUNTARY_SWITCHES,
	KP_ACCOUNT_INVOLUNTARY_SWITCHES,
	KP_ACCOUNT_READ_BYTES,
	KP_ACCOUNT_WRITE_BYTES,
	KP_ACCOUNT_WORDS,
};

#define KP_ACCOUNT_BIT(account) (UINT64_C(1) << (account))
/* In word 0: the block starts at a moment when its thread may have been blocked. */
#define KP_MAY_START_BLOCKED KP_ACCOUNT_BIT(KP_NO_ACCOUNT)
#define KP_ALL_ACCOUNTS (KP_ACCOUNT_BIT(KP_ACCOUNT_WORDS) - 2)

/* The bits of all that must be read to know this one. */
uint64_t kp_accounts_behind(enum kp_account account);
/* Its value, in a block that starts from a thread's birth or another reading. False if unknown. */
bool kp_account_value(const uint64_t block[KP_ACCOUNT_WORDS], enum kp_account account,
		      uint64_t *value);

/* The account that can stand in for an event. */
enum kp_account kp_account_for(const struct perf_event_attr *attr);
/*
 * Why this kernel does not keep an account, or NULL. A sandbox such as gVisor gives 0 for faults,
 * and has only some of the switches.
 */
const char *kp_account_problem(enum kp_account account);
/* Those that a thread can read of itself without opening a file, but for the parts of its life. */
uint64_t kp_quick_accounts(void);

/* As kp_read_text_at(), by path. */
typedef int kp_text_reader(const char *path, char *text, size_t size);

#define KP_THREAD_NAME_SIZE 16

struct kp_task {
	pid_t tid; /* 0: this whole process */
	pid_t pid; /* 0: this process */
	bool is_caller;
	/* Or NULL: its voluntary switches at the start. With no more, its wait needs no file. */
	const uint64_t *nr_blocks;
	kp_text_reader *read_text; /* or NULL */
	char *name; /* or NULL; gets the thread's name if a file that is read has it */
};

void kp_account_read(const struct kp_task *task, uint64_t wanted, uint64_t block[KP_ACCOUNT_WORDS]);
struct rusage;
/* The accounts of a child that has been waited for. */
void kp_account_from_usage(const struct rusage *usage, uint64_t block[KP_ACCOUNT_WORDS]);
/* Negative once the thread is gone. */
int64_t kp_thread_cpu_ns(pid_t tid);
/* Reads one of the thread's files in /proc, as kp_read_text() does. */
int kp_task_read(const struct kp_task *task, const char *file, char *text, size_t size);
