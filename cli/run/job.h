/* What `kpshim run` was asked to do. */
#pragma once

#include "cli/run/remainder.h"
#include "cli/run/simulator.h"

struct kp_job {
	struct kp_watch_spec spec;
	char **command;
	uint64_t nr_runs, nr_warmups;
	int64_t interval_ns;
	bool appends, is_quiet, simulates, sizes_stacks, stays_outside;
	struct kp_simulator simulator;
	const char *output, *name;
	const char *preload;   /* LD_PRELOAD=..., unless we count from outside alone */
	const char *libraries; /* LD_LIBRARY_PATH=..., if the shim needs the release's libpfm4 */
	const char *batch_started_at;
	const char *regions;
	struct kp_directory directory;
	struct kp_inputs inputs;
};

void kp_job_parse(struct kp_job *job, int argc, char **argv);
