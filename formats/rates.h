/* Turns amounts over spans of time into the points of counter tracks, as rates. */
#pragma once

#include "core/report/model.h"

struct kp_span {
	double start_ns, end_ns;
	bool is_exact; /* its amounts belong to it, however short it is */
};

/* As when two snapshots come together, or a run ends just after an interval. */
bool kp_is_sliver(struct kp_span span, struct kp_span neighbour);

struct kp_track {
	int64_t pid;
	const char *name, *unit;
	double factor; /* from an amount in a nanosecond to the unit */
	bool is_open;
	struct kp_span span; /* the latest, whose point is still to come */
	double amount;
};

/* Zero it, and set `put` and its `context`. A point holds until the next. */
struct kp_rates {
	void (*put)(void *context, const struct kp_track *track, double at_ns, double rate);
	void *context;
	struct kp_arena arena;
	struct kp_index keys;
	KP_LIST(struct kp_track) tracks;
};

/* Adds to the tracks named by each event and `suffix`. A track's spans come in order. */
void kp_rates_add(struct kp_rates *rates, int64_t pid, const char *suffix, struct kp_span span,
		  const struct kp_columns *events, const struct kp_count *counts);
/* Ends every track, and frees them. */
void kp_rates_flush(struct kp_rates *rates);
