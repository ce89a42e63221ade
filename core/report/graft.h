/* Gives a report from outside what only the shim can know. The work is counted once. */
#pragma once

#include "core/report/model.h"

/* Zero it, and set `outside`. */
struct kp_graft {
	struct kp_report *outside;
	struct kp_index threads, processes, texts;
	KP_LIST(KP_LIST(size_t)) rows_by_thread, rows_by_process;
	bool has_begun, takes_counts;
};

/* Takes regions, start routines and the rank from a final report of the shim. Keeps none of it. */
void kp_graft_add(struct kp_graft *graft, const struct kp_report *inside);
/* Settles the totals. The work of the shim's own short-lived tasks becomes unattributed. */
void kp_graft_finish(struct kp_graft *graft);
