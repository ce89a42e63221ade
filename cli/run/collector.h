/* Takes ledgers and snapshots from the simulator's folder as they come, so that it stays small. */
#pragma once

#include "core/simulate/simulation.h"

#include <sys/types.h>

/* Zero it, and set the first members. */
struct kp_collector {
	struct kp_simulation *simulation;
	const char *folder;
	const char *directory; /* for snapshots, or NULL */
	pid_t root;

	uint64_t nr_images, nr_children;
	int64_t root_started_ns;
	struct kp_index seen; /* running images, with the number of modules that they had */
};

/* `is_last`: the command has ended, so every ledger is taken as it is. */
void kp_collect(struct kp_collector *collector, bool is_last);
