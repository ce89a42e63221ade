/* Runs a command on the simulator, and gathers what its processes count. */
#pragma once

#include "cli/run/child.h"
#include "core/simulate/simulation.h"

/* Zero it, and set the first members. */
struct kp_simulator {
	char **command;
	const char *directory; /* of reports, with a slash at its end */
	const char *benchmark;
	bool keeps_randomness;

	const char *tool, *preload;
	int signal;
	struct kp_simulated_events events;
	struct kp_strings warnings;
	struct kp_code_names names;
};

/* Why --simulate cannot work here, and what to do; or NULL. */
const char *kp_why_no_simulator(void);
/* Ends the command if this one cannot be simulated. */
void kp_simulator_prepare(struct kp_simulator *simulator, const char *events);
/* Fills `simulation`, whose report the caller releases. Writes snapshots if `takes_snapshots`. */
void kp_simulator_run(struct kp_simulator *simulator, struct kp_child *child,
		      struct kp_simulation *simulation, bool takes_snapshots);
