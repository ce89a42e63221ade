/*
 * The table's lock guards threads, regions and descriptors. Work under it runs with all signals
 * blocked, on the shim's own stack, and must not wait for the host or for a report's reader.
 * Safe in a signal handler.
 */
#pragma once

#include "preload/process/process.h"

/* Only the lock hands one out, so a function that takes it cannot be called without the lock. */
struct kp_locked;

typedef void kp_locked_work(const struct kp_locked *locked, void *context);

/* False if `work` did not run: the shim is idle or under a checker, or this is not its process. */
bool kp_with_table(kp_locked_work *work, void *context);
/* For a caller that has just been found to be the owner, or a thread that it created. */
bool kp_with_table_as_owner(kp_locked_work *work, void *context);
/* For work that the host depends on, which must run even if the shim has just gone idle. */
void kp_with_table_anyway(kp_locked_work *work, void *context);
/* For boot/, where no other thread exists. */
void kp_with_table_alone(kp_locked_work *work, void *context);
/* Spins for a moment while the lock is held: a short wait costs less than a sleep. */
void kp_table_linger(void);

/* What a forked child starts afresh comes from here. */
struct kp_arena *kp_own_memory(const struct kp_locked *locked);
/* Adds a warning to this process's reports, unless it is there or many are. */
void kp_note(const struct kp_locked *locked, const char *format, ...) KP_PRINTF(2, 3);
const struct kp_strings *kp_notes(const struct kp_locked *locked);

/* A plain lock, for holders that have blocked all signals. 0 is free. */
typedef atomic_uint kp_mutex;

bool kp_mutex_try(kp_mutex *mutex);
/* Gives up at a monotonic time; never if that is 0. */
bool kp_mutex_lock(kp_mutex *mutex, int64_t deadline_ns);
void kp_mutex_unlock(kp_mutex *mutex);
