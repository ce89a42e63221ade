/* The state of the shim in this process, and its life cycle. */
#pragma once

#include "core/base/sys.h"
#include "core/base/text.h"
#include "core/count/counters.h"
#include "preload/settings.h"

#include <stdatomic.h>

#define KP_EXPORT __attribute__((visibility("default")))
/* The linker puts these together, so that the small variables share pages and page faults. */
#define KP_LARGE __attribute__((aligned(4096)))
/* Other models may call malloc on first use. */
#define KP_THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

struct kp_shim {
	/* False in a program that is left alone, and once the host is in a sandbox. */
	atomic_bool active;
	bool has_robust_list;
	bool is_forked; /* this image began at a fork, not at an exec */
	bool has_gap;	/* every count misses some work */
	pid_t pid;
	int64_t started_ns; /* monotonic */
	int64_t started_realtime_ns;
	struct kp_arena lasting; /* what a forked child keeps */
	struct kp_arena own;	 /* what it starts afresh */
	struct kp_settings settings;
	struct kp_process process;
	struct kp_host host;
	struct kp_plan plan;
	struct kp_target whole_target;
	struct kp_strings warnings; /* from start-up */
	struct kp_strings notes;    /* warnings about this process alone */
};

extern struct kp_shim kp __attribute__((visibility("hidden")));

/* start.c */
/* In the only thread of a new child with memory and descriptors of its own. */
void kp_restart(void);
/* Puts KPSHIM_RUN into the environment. libc must be ready. */
void kp_publish_run(void);

/* lock.c; all safe in a signal handler. "Locked" in other headers means: from such work only. */
typedef void kp_work(void *context);

/* Whether the shim is active and the caller is its process, not a child that it never saw. */
bool kp_is_owner(void);
void kp_become_owner(void);
/*
 * Runs `work` under the one lock, with all signals blocked, on the shim's own stack. `work` must
 * not wait for anything that the host may hold. False if it did not run.
 */
bool kp_exclusively(kp_work *work, void *context);
/* The same for a caller that has just been found to be the owner, or a thread that it created. */
bool kp_exclusively_as_owner(kp_work *work, void *context);
/* The same for a process that is on its way out, and must not wait for ever. */
bool kp_exclusively_or_never(kp_work *work, void *context);
/* The same where no other thread exists, whoever held the lock. */
void kp_alone(kp_work *work, void *context);
/* Spins for a moment while the lock is held: a short wait costs less than a sleep. */
void kp_lock_linger(void);
/* Adds a warning to this process's reports, unless it is there or many are. Locked. */
void kp_note(const char *format, ...) KP_PRINTF(1, 2);

/* finish.c; safe in a signal handler. */
void kp_snapshot_on_signal(void);
void kp_snapshot_on_request(void);
void kp_finish_exit(int status);
void kp_finish_signal(int number);
/* Reports ahead of a call that should end this image, or its freedom. True if it did. */
bool kp_finish_ahead(const char *trigger);
bool kp_has_finished(void);
/* That call failed: takes the report back and carries on. */
void kp_carry_on(void);
/* The host is about to lose the right to create files. Takes its new user, or -1. */
void kp_reserve_report(uid_t user);
/* Locked. */
void kp_finish_init(void);

/* hooks/exit.c */
void kp_watch_exits(void);

/* gather.c */
struct kp_occasion {
	const char *trigger;
	bool final;
	int64_t sequence;
	int64_t exit_code;
	int64_t signal;
};

/* Reads every counter and writes a report. Locked. */
void kp_gather(const struct kp_occasion *occasion);
void kp_gather_init(void);
