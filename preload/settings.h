/* The KPSHIM_ variables, and the run that this process belongs to. */
#pragma once

#include "core/count/plan.h"
#include "core/report/run.h"

struct kp_settings {
	const char *events;
	const char *output; /* as typed, in the process that starts a run; else NULL */
	const char *only;
	const char *program;
	struct kp_tags tags;
	struct kp_run run;
	const char *run_variable; /* to publish, or NULL if the environment has it already */
	int64_t rank;
	enum kp_source source;
	int signal; /* or 0 */
	bool with_args;
	bool with_stacks;
	bool is_root;
	bool is_news; /* no ancestor has said what is wrong with these settings */
};

/* Copies what it keeps. A bad value gives the default and a warning. */
void kp_settings_read(struct kp_settings *settings, char *const *envp, struct kp_arena *arena,
		      struct kp_strings *warnings);
/* Whether KPSHIM_ONLY lets a program of this path or name be counted. */
bool kp_settings_select(const struct kp_settings *settings, const char *path,
			struct kp_arena *arena);
