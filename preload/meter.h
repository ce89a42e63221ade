/* The counters and accounts of one thread, or of the process. Safe in a handler; locked. */
#pragma once

#include "core/count/counters.h"

struct kp_meter {
	struct kp_counters counters;
	struct kp_fd scheduler; /* held if migrations come from accounting */
	pid_t tid;		/* 0: the process */
	bool paused;
	/* Accounts cannot be started or stopped, so these are subtracted or shown in their place.
	 */
	uint64_t skipped[KP_ACCOUNT_WORDS];
	uint64_t frozen[KP_ACCOUNT_WORDS];
};

/* Gives a thread its own counters, switched off. */
void kp_meter_open(struct kp_meter *meter);
void kp_meter_close(struct kp_meter *meter);
/* Counts the accounts from now, not from the task's birth. */
void kp_meter_zero(struct kp_meter *meter);
void kp_meter_pause(struct kp_meter *meter, bool paused);
/* Needs no lock in the meter's own thread. */
void kp_meter_read_accounts(const struct kp_meter *meter, bool is_caller, uint64_t wanted,
			    uint64_t *block);
void kp_meter_read(struct kp_meter *meter, bool is_caller, uint64_t *reading);

/* Keeps /proc within reach of a host that is about to change its root. */
void kp_hold_proc(void);
/* Its descriptor, if held. */
extern struct kp_fd kp_proc;
struct kp_task kp_task_of(pid_t tid, bool is_caller);
