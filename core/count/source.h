/*
 * A meter counts one thread, or the process, from all the sources of a plan. A source is one table
 * of functions, listed in meter.c. All of it is safe in a signal handler.
 */
#pragma once

#include "core/count/counters.h"

struct kp_meter {
	struct kp_counters counters;
	pid_t tid;  /* 0: the process */
	char *name; /* as in struct kp_task */
	bool paused;
	/* Accounts cannot be stopped, so these are subtracted, or shown in their place. */
	uint64_t skipped[KP_ACCOUNT_WORDS];
	uint64_t frozen[KP_ACCOUNT_WORDS];
};

/* `is_caller` says that the meter's own thread makes the call. A function may be NULL. */
struct kp_count_source {
	const char *name;
	/* Leaves it switched off. */
	void (*open)(struct kp_meter *meter);
	/* Counts from now. `is_new`: the thread has done nothing yet. */
	void (*start)(struct kp_meter *meter, bool is_new);
	void (*pause)(struct kp_meter *meter, bool is_caller, bool paused);
	/* Fills its own words of the reading, after the sources before it. */
	void (*read)(const struct kp_meter *meter, bool is_caller, uint64_t *reading);
	void (*close)(struct kp_meter *meter);
	struct kp_count (*count)(const struct kp_plan *plan, size_t event, const uint64_t *reading);
	const char *(*scope)(const struct kp_event *event);
};

#define KP_NEEDS_PROC \
	"the kernel's accounts do not give it here: it needs the thread's file in /proc"

extern const struct kp_count_source kp_perf_source, kp_accounting_source;

/* Makes a reading's life end when its row does, so that the parts add up to that exactly. */
void kp_meter_end_life(const struct kp_meter *meter, int64_t now_ns, uint64_t *reading);
/* Only the accounts that are `wanted`. */
void kp_meter_read_accounts(const struct kp_meter *meter, bool is_caller, uint64_t wanted,
			    uint64_t *block);
