/* What the shim knows of this process. All of it is safe in a signal handler. */
#pragma once

#include "core/base/sys.h"
#include "core/base/text.h"
#include "core/count/meter.h"
#include "core/report/run.h"
#include "preload/libc/libc.h"

#include <stdatomic.h>

/* The linker gathers these variables, and a forked child starts afresh by zeroing them as one. */
#define KP_PER_PROCESS __attribute__((section("kp_per_process")))

/* The KPSHIM_ variables, and the run that this process belongs to. */
struct kp_settings {
	const char *events;
	const char *output; /* as typed, in the process that starts a run; else NULL */
	const char *only;
	const char *program;
	const char *benchmark;
	struct kp_tags tags;
	struct kp_run run;
	const char *run_variable; /* to publish, or NULL if the environment has it already */
	int64_t rank;
	enum kp_source source;
	int signal; /* or 0 */
	bool with_args;
	bool with_stacks;
	bool catches_fatal;
	bool marks_losses;
	bool is_root;
	bool is_news; /* no ancestor has said what is wrong with these settings */
};

/* What a seccomp filter lets this process call and live. Each includes those before it. */
enum kp_leeway {
	KP_NO_LEEWAY,
	KP_MAY_REPORT,
	KP_MAY_OPEN_EVENTS,
	KP_MAY_RAISE_LIMIT,
	KP_MAY_MARK,
	KP_MAY_CLONE,
	KP_MAY_USE_NEW_CALLS, /* close_range and openat2 */
};

/* Written by boot/ alone, at the start. A forked child keeps it. */
struct kp_config {
	struct kp_settings settings;
	struct kp_process process;
	struct kp_host host;
	struct kp_plan plan;
	struct kp_target whole_target;
	struct kp_strings warnings;
	enum kp_leeway leeway;
	bool is_under_checker; /* Valgrind would take our threads and handlers for the host's */
	char **argv;	       /* the kernel's own, which the environment follows */
	int argc;
	const char *title; /* where the kernel put argv[0], which a title replaces; or NULL */
	/* For the only thread of a new child that has memory and descriptors of its own. */
	void (*restart)(void);
};

struct kp_life {
	/* False in a program that is left alone, and once the host is in a sandbox. */
	atomic_bool active;
	bool has_robust_list;
	bool is_forked; /* this image began at a fork, not at an exec */
	pid_t pid;
	int64_t start_cpu_ns; /* what a forked child had used when counting began */
};

extern KP_HIDDEN struct kp_config kp_config;
extern KP_HIDDEN struct kp_life kp_life;

/* Forgets all that is KP_PER_PROCESS, and makes the caller's process the owner, not yet active. */
void kp_life_begin(bool is_forked);
/* Whether the shim is active and the caller is its process, not a child that it never saw. */
bool kp_is_owner(void);

/* One mapping, which leak checkers do not search: a stale pointer in it hides no leak. */
struct kp_memory {
	char output_stack[256 << 10];
	char output_buffer[64 << 10];
	char table_stack[253 << 10];
	struct kp_action dispositions[NSIG - 1];
	char own[1 << 10]; /* arenas begin with these two */
	char lasting[16 << 10];
	char signal_stack[256 << 10];
	struct kp_fd *owners[1 << 16];
};

extern KP_HIDDEN struct kp_memory *kp_memory;

static inline size_t kp_reading_size(void)
{
	return kp_config.plan.nr_words * sizeof(uint64_t);
}

/* Whether the process's copy of a group goes on once threads have their own. */
static inline bool kp_stays_inherited(const struct kp_group *group)
{
	/* Two copies of an event would compete for the same few slots. */
	return kp_config.whole_target.inherit && !group->takes_slots;
}

static inline uint64_t kp_signal_bit(int number)
{
	return UINT64_C(1) << (number - 1);
}

/* Gives the mask that the calling thread had. */
static inline uint64_t kp_set_signal_mask(uint64_t mask)
{
	uint64_t old = 0;

	kp_sys_long(SYS_rt_sigprocmask, SIG_SETMASK, &mask, &old, sizeof(mask));
	return old;
}

static inline uint64_t kp_signal_mask(void)
{
	uint64_t mask = 0;

	kp_sys_long(SYS_rt_sigprocmask, SIG_BLOCK, NULL, &mask, sizeof(mask));
	return mask;
}

/* environment.c. Puts KPSHIM_RUN into the environment. libc must be ready. */
void kp_publish_run(void);
