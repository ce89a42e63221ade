/*
 * When a report is written: snapshots, and one final report on whichever way out comes first.
 * Each of these takes the output's lock, and is safe in a signal handler.
 */
#pragma once

#include "preload/process/process.h"

#define KP_NOBODY ((uid_t)-1)

/* `host_mask` is the calling thread's signal mask, before the shim changed it. */
void kp_snapshot_on_signal(uint64_t host_mask);
void kp_snapshot_on_request(uint64_t host_mask);
/* The code is KP_NONE if it is unknown. */
void kp_finish_exit(int64_t exit_code);
void kp_finish_signal(int number);
/* Reports ahead of a call that should end this image, or its freedom. True if it did. */
bool kp_finish_ahead(const char *trigger);
bool kp_has_finished(void);
/* That call failed: takes the report back and carries on. */
void kp_finish_revoke(void);
/* The host is about to become this user, or to lose in another way the right to create files. */
void kp_reserve_report(uid_t user);
