/* The command that `kpshim run` starts. */
#pragma once

#include "cli/session.h"

#define KP_EXIT_CANNOT_START 127

struct kp_child {
	pid_t pid;
	int status;	     /* as wait() gives it */
	struct rusage usage; /* of all that were waited for */
	bool has_ended;
	bool was_interrupted;
	bool has_survivors;
};

void kp_child_prepare(void);
/* `watch` may be NULL. `variables` are NAME=value, and end with NULL. Exits if it cannot start. */
void kp_child_start(struct kp_child *child, struct kp_watch *watch, char **command,
		    const char *const *variables);
/* A session's on_signal, with the child as its context. */
bool kp_child_on_signal(struct kp_session *session, const struct signalfd_siginfo *info);
/* As a shell would; NULL if there is none. */
const char *kp_find_program(const char *program);
/* Why the shim cannot count this program, such as "static"; or NULL. */
const char *kp_why_no_preload(const char *program);
