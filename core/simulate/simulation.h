/* Adds the ledgers of simulated images up to a report. */
#pragma once

#include "core/report/model.h"
#include "core/sample/inlines.h"
#include "core/sample/spaces.h"
#include "core/simulate/events.h"
#include "core/simulate/ledgers.h"

/* The symbols of the files that ran. Zero it; it can serve many reports. */
struct kp_code_names {
	struct kp_arena arena;
	struct kp_spaces spaces;
	struct kp_index files, symbols;
	KP_LIST(struct kp_module *) modules; /* by `files` */
	struct kp_strings demangled;
	struct kp_inlines inlines;
};

struct kp_simulation {
	struct kp_report report;
	const struct kp_simulated_events *events;
	struct kp_code_names *names;
	struct kp_index texts, stacks;
	bool keeps_arguments;
	bool has_gap;
};

void kp_simulation_init(struct kp_simulation *simulation, const char *trigger,
			const struct kp_simulated_events *events, struct kp_code_names *names);
/* Takes hold of the files of an image that still runs. */
void kp_simulation_hold(struct kp_simulation *simulation, const struct kp_ledger *ledger);
/* Set the report's start first. A thread that has not ended is given `end_ns` of the same clock. */
void kp_simulation_add(struct kp_simulation *simulation, const struct kp_ledger *ledger,
		       int64_t end_ns);
/* Says why work is missing, which makes every total partial. */
void kp_simulation_note_gap(struct kp_simulation *simulation, const char *why);
void kp_simulation_settle(struct kp_simulation *simulation);
