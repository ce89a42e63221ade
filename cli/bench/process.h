/* The processes that `kpshim bench` starts, each with all that descends from it. */
#pragma once

#include "cli/cli.h"

#include <sys/types.h>

struct kp_launch_order {
	const struct kp_strings *words, *variables;
	const char *directory; /* absolute */
	const char *input;     /* or NULL */
	const char *log;       /* takes stderr */
	bool logs_output;      /* and stdout, which is otherwise dropped */
};

/* From now on, signals wait for kp_process_wait(). */
void kp_process_prepare(void);
pid_t kp_process_start(const struct kp_launch_order *order);
/* Gives a signal that asks us to stop, or 0 after a child's end or at the deadline. */
int kp_process_wait(int64_t deadline_ns);
/* Kills what descends from it. It is killed too, unless it `tidies_up` and ends by itself. */
void kp_process_end_tree(pid_t root, bool tidies_up);
/* What our own children left behind. */
void kp_process_end_orphans(void);
/* The last lines of a log. */
struct kp_strings kp_log_tail(const char *log);
/* The commit that is checked out here, or NULL. */
const char *kp_git_commit(void);
