/* A hold on another process, which a later one with the same pid does not inherit. */
#pragma once

#include "core/base/error.h"

#include <signal.h>

struct kp_handle {
	pid_t pid;
	int pidfd;     /* turns readable at the end; negative before Linux 5.3, or if refused */
	int directory; /* its folder in /proc, which stays empty once the process is gone */
};

/* kp_handle_close() is due also after a failure. */
int kp_handle_open(struct kp_handle *handle, pid_t pid, struct kp_error *err);
/* Whether all its threads have ended. If not, what was read by its pid before was its own. */
bool kp_handle_has_ended(const struct kp_handle *handle);
/* Gives 0 or -errno. */
int kp_handle_signal(const struct kp_handle *handle, const siginfo_t *info);
void kp_handle_close(struct kp_handle *handle);
