/* The mark by which the shim in another process tells its signal and where its reports go. */
#pragma once

#include "cli/cli.h"

struct kp_mark {
	pid_t pid;
	int signal;	  /* -1 without the shim */
	int64_t own_pid;  /* as its own namespace has it */
	const char *path; /* of the mark itself */
	/* Paths through /proc, which work from any mount namespace. */
	struct kp_strings directories;
	const char *named_directory; /* as the process itself has it, if its mark says */
};

/* Gives 0, also where there is no shim, or -errno. */
int kp_mark_read(struct kp_mark *mark, pid_t pid);
/* The text of /proc/PID/status, until the next call. */
const char *kp_read_status(pid_t pid);
/* Empty if there is none. */
const char *kp_link_target(const char *path);
