/* What each function did itself, over all threads. */
#pragma once

#include "core/report/model.h"

struct kp_function {
	const char *name;   /* "[module]" for code without a symbol */
	const char *module; /* NULL if unknown: a sampled stack has only names */
	bool has_symbol;
	struct kp_count *counts; /* absent for an event without a profile */
};

struct kp_functions {
	struct kp_function *items;
	size_t length, capacity;
};

/* Largest `event` first, which may be KP_NOT_FOUND. The names are the report's. */
struct kp_functions kp_functions_of(struct kp_arena *arena, const struct kp_report *report,
				    size_t event);
/* Whether some thread has samples of the event, or its exact counts by function. */
bool kp_report_has_profile(const struct kp_report *report, size_t event);
/* What "[libc.so.6]" holds, or NULL for a function's name. */
const char *kp_module_in_frame(struct kp_arena *arena, const char *frame);
/* `preferred` if it has a profile, or else the best event that has. KP_NOT_FOUND without any. */
size_t kp_report_profiled_event(const struct kp_report *report, size_t preferred);

/* trim.c: keeps the `most` largest functions of each event, in a merge that has only `threads`. */
void kp_report_trim_functions(struct kp_report *report, size_t most);
/* No function that was trimmed away had more than this. */
double kp_trimmed_amount(struct kp_arena *arena, const struct kp_report *report, size_t event);

/* matching.c: what stays of a name from one build to the next. */
const char *kp_lasting_function_name(struct kp_arena *arena, const char *name);
const char *kp_lasting_command(struct kp_arena *arena, const char *command);
const char *kp_lasting_module_name(struct kp_arena *arena, const char *module);
