/* A suite file, as docs/suites.md describes it. */
#pragma once

#include "cli/verdict.h"

#define KP_MAX_BENCHMARKS 1000

/* One benchmark, with the suite's defaults filled in. Commands are lists of arguments. */
struct kp_recipe {
	const char *name;
	size_t line;
	struct kp_strings run, setup, prepare, cleanup;
	struct kp_strings variables; /* NAME=value; a later one wins */
	const char *input, *events;
	struct kp_limits limits;
	int64_t nr_warmups, nr_runs, exit_status;
	int64_t timeout_ns; /* or 0 */
	bool simulates;
};

struct kp_suite {
	struct kp_recipe *items;
	size_t length, capacity;
};

/* An error starts with the path and the line. */
int kp_suite_read(const char *path, struct kp_suite *suite, struct kp_error *err);
/* In any letter case; NULL if there is none. */
const struct kp_recipe *kp_suite_find(const struct kp_suite *suite, const char *name);
