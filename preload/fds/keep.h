/*
 * The descriptors that the shim keeps live in the host's table, out of its way: above the soft
 * limit where the hard limit allows, else high and on a budget. Safe in a signal handler.
 */
#pragma once

#include "preload/fds/aside.h"
#include "preload/process/lock.h"

/*
 * Descriptors are opened and adopted between these two, and have their lasting numbers after the
 * second. `nr_tasks` is how many threads are sure to stand still meanwhile, if those may be all
 * that the process has; else 0.
 */
void kp_fds_borrow(const struct kp_locked *locked, int64_t nr_tasks);
void kp_fds_settle(const struct kp_locked *locked);
/* For counters. Its call() and read_text() need no lock. */
const struct kp_keeper *kp_fds_keeper(const struct kp_locked *locked);
/* As the keeper's adopt(), for a file. Passes a negative `number` through. */
int kp_fd_adopt_file(const struct kp_locked *locked, struct kp_fd *fd, int number);
/* The same for a descriptor that stays the host's. */
int kp_fd_copy_file(const struct kp_locked *locked, struct kp_fd *fd, int number);
void kp_fd_release(const struct kp_locked *locked, struct kp_fd *fd);
/* Whether its number is what it was in the caller's table, which may be one aside. */
bool kp_fd_is_intact(const struct kp_fd *fd);
/* What tells files apart, as kp_fd's id does; 0 if the number is closed. */
uint64_t kp_file_id(int number);

/* Holds all of ours. It also renews what is known of the host's limit. */
struct kp_span kp_fds_span(const struct kp_locked *locked);
/* Growing the table stalls for milliseconds once it is shared with a second thread. While
 * borrowing. */
void kp_fds_grow_table(const struct kp_locked *locked);
/* In a forked child, or a process that is left alone: closes all but `kept`. */
void kp_fds_drop(const struct kp_locked *locked, struct kp_fd *const *kept, size_t nr_kept);

/* For hooks. These take the lock themselves, and only when they must. */
bool kp_fd_may_be_ours(int number);
bool kp_fd_is_ours(int number);
/* Moves ours, if it has this number, elsewhere. */
void kp_fd_vacate(int number);
/* The first number in the range that may be ours, or -1. */
int64_t kp_fds_first_in(uint32_t first, uint32_t last);
/* The host has changed its limit: moves ours above the new one, if there is room. */
void kp_fds_follow_limit(void);
