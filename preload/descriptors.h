/*
 * The shim's descriptors live in the host's table, out of its way: above the soft limit where the
 * hard limit allows, else high and on a budget. Locked and safe in a handler, unless noted.
 */
#pragma once

#include "core/count/plan.h"

extern const struct kp_keeper kp_fds_keeper;

/* As the keeper's adopt(), for a file or directory. Passes a negative `number` through. */
int kp_fd_adopt_file(struct kp_fd *fd, int number);
/* The number, or -1 if the host has taken it. */
int kp_fd_checked(struct kp_fd *fd);
void kp_fd_release(struct kp_fd *fd);

void kp_fds_init(bool may_raise_limit);
/* Keeps a slot for kp_fds_make_room() where the limit cannot be raised. */
void kp_fds_keep_spare(int any);
/* Makes the spare one that also shows others our snapshot signal. */
void kp_fds_keep_mark(int signal);
void kp_fds_drop_spare(void);
/* Lets the next open succeed though the host has filled its table. */
void kp_fds_make_room(void);
/* Growing the table stalls for milliseconds once it is shared with a second thread. */
void kp_fds_grow_table(void);
/* Undoes a raised limit. The lock calls it. */
void kp_fds_settle(void);
/* In a forked child: closes all that it inherited, except `kept`. */
void kp_fds_restart(struct kp_fd *const *kept, size_t nr_kept);

/* For hooks. These take the lock themselves, and only when they must. */
bool kp_fd_is_ours(int number);
/* Moves ours, if it has this number, elsewhere. */
void kp_fd_vacate(int number);
/* The first number in the range that is ours, or -1. */
int64_t kp_fds_first_in(uint32_t first, uint32_t last);
/* Between these two, the limit is as the host set it. Give the second what the first gave. */
bool kp_limit_hold(void);
void kp_limit_let_go(const bool *held);

/* In a child that was forked while another thread had the limit raised. */
void kp_limit_repair(void);
