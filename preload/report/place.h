/*
 * The place that KPSHIM_OUTPUT names. No directory is ever held, which would be a way out of a
 * sandbox: it is found by its path each time. Safe in a signal handler.
 */
#pragma once

#include "core/base/error.h"
#include "preload/fds/keep.h"
#include "preload/report/paths.h"

struct kp_place {
	const char *pattern;
	const char *name_pattern; /* its last part; empty for a directory */
	bool is_stream;
	bool is_descriptor;
	bool is_relative; /* its absolute path is closed to us */
	uint64_t root_id, cwd_id;
	struct kp_fd stream;
	struct kp_fd mark;
};

extern KP_HIDDEN struct kp_place kp_place;

/* At the start, while borrowing. Says why the place is unusable, if it is. */
int kp_place_find(const struct kp_locked *locked, struct kp_error *err);
/* Tells `kpshim snap` the signal and the directory. While borrowing. */
void kp_place_mark(const struct kp_locked *locked);
/* The directory's path, with a slash at its end or empty. `pid` is as for kp_path_expand(). */
bool kp_place_directory(const char *pid, char path[KP_PATH_SIZE]);
/* Out of sight. */
int kp_place_open_directory(void);
/* Keeps a file of the directory open in `fd`, which is closed. Takes the table's lock. */
int kp_place_hold(const char *name, struct kp_fd *fd);
/* Whether this user, whatever its groups, could create a file there. */
bool kp_place_is_open_to(uid_t user);
