/* The loop of `run` and `watch`: records, intervals and signals, until the subject ends. */
#pragma once

#include "cli/cli.h"
#include "core/watch/watch.h"

#include <signal.h>
#include <sys/signalfd.h>

struct kp_session {
	struct kp_watch *watch;
	int64_t interval_ns; /* or 0 */
	int64_t duration_ns; /* or 0 */
	/* Each says whether to go on. */
	bool (*on_signal)(struct kp_session *session, const struct signalfd_siginfo *info);
	bool (*on_interval)(struct kp_session *session);
	void *context;
};

/* From now on these signals wait for a session, and our descriptor limit is at its highest. */
void kp_session_prepare(const sigset_t *signals);
/* The second of those alone. */
void kp_allow_descriptors(void);
/* Undoes that, in a child. */
void kp_session_undo(void);
/* Returns before the last measurement. */
void kp_session_run(struct kp_session *session);
/* For a session with no watch: takes the signals of this long. Gives whether to go on. */
bool kp_session_wait(struct kp_session *session, int timeout_ms);

/* KPSHIM_SOURCE, KPSHIM_NAME, KPSHIM_TAGS and KPSHIM_ARGS mean the same outside as inside. */
enum kp_source kp_setting_source(void);
bool kp_setting_args(void);
void kp_session_open(struct kp_watch *watch, const struct kp_watch_spec *spec);
/* Adds those of a list that are new. */
void kp_option_pids(const char *option, const char *text, struct kp_numbers *pids);
/* Adds -e's value to those before it. */
const char *kp_option_events(const char *before, const char *more);
