/* Where reports go, and what they are called. Safe in a signal handler. */
#pragma once

#include "core/base/file.h"

#include <sys/stat.h>

/* Fills in %p, %e, %h and %r. `pid` may be NULL. False if the result is too long. */
bool kp_path_expand(const char *pattern, const char *pid, char path[KP_PATH_SIZE]);
/* The first placeholder that is none, or NULL. */
const char *kp_path_find_mistake(const char *pattern);
bool kp_path_has(const char *pattern, char placeholder);

/* Follows no link that another user planted. Changes `path`. */
int kp_directory_open(char *path, bool creates);
/* Gives what we have just created its owner's `rights`, whatever the host's umask. */
void kp_ensure_rights(int directory, const char *name, mode_t rights);
/* As fstatat(), but fails with EPERM on what another user planted. */
int kp_stat_trusted(int directory, const char *name, struct stat *status);
/* The descriptor that a path such as /dev/stderr stands for, or -1. */
int kp_path_descriptor(const char *path);

#define KP_NAME_SIZE 256

struct kp_name {
	const char *pattern; /* of the file's own name; empty in a directory */
	const char *kind;    /* "snapshot", "exec" or NULL */
	int64_t number;	     /* of that kind */
	uint32_t attempt;    /* from 0: how many names were taken */
};

/* Gives whether a file of an earlier run may be replaced under this name. */
bool kp_name_format(const struct kp_name *name, char text[KP_NAME_SIZE]);
