/* What a merged report keeps of all its runs, of which its rows show only the median ones. */
#pragma once

#include "core/report/model.h"

/* Only the latest this many are kept. */
#define KP_MAX_ROUNDS 1000
#define KP_ELAPSED "elapsed"
#define KP_MAX_RSS "max-rss"
/* The kind of a series that is a total. */
#define KP_TOTAL KP_BY_BENCHMARK

/* One event of a total, a thread, a region, a program or a command, in each round. */
struct kp_series {
	enum kp_grouping kind;
	const char *name; /* NULL for a total */
	const char *event, *unit;
	const char *basis; /* source and scope; NULL if a round has no value */
	bool partial;
	double *values; /* oldest first */
	size_t length;
	bool estimated; /* some value has a part for rows that never got a counter */
};

/* Runs of one command that ended alike. */
struct kp_outcome {
	const char *command, *program;
	const char *simulator;
	const char *crashed; /* the program of another process of the run, which crashed */
	int64_t exit_code, signal;
	int64_t nr_runs;
};

struct kp_repeats {
	KP_LIST(struct kp_series) series;
	KP_LIST(struct kp_outcome) outcomes; /* in the order of their starts */
	int64_t nr_processes;		     /* of all runs, as far as they were read */
	size_t nr_rounds;		     /* how often every command was repeated */
};

/* By exact names, or else in any letter case. NULL if there is none. */
const struct kp_series *kp_repeats_find(const struct kp_repeats *repeats, enum kp_grouping kind,
					const char *name, const char *event);
/* A copy whose texts `texts` interns. */
struct kp_repeats *kp_repeats_copy(struct kp_arena *arena, struct kp_index *texts,
				   const struct kp_repeats *from, bool keeps_rows);
bool kp_series_is_simulated(const struct kp_series *series);

bool kp_signal_is_crash(int64_t number);
/* The command itself died of a fault or was killed outright, or its shell says so. */
bool kp_outcome_is_crash(const struct kp_outcome *outcome);
bool kp_outcome_is_failure(const struct kp_outcome *outcome);
/* As in "exit status 1" or "signal 11". */
const char *kp_outcome_text(struct kp_arena *arena, const struct kp_outcome *outcome);
/* That text of the first failure among a merge's runs, or NULL. */
const char *kp_report_failure(const struct kp_report *report, struct kp_arena *arena);
