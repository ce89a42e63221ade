/* Sorts reports into runs and repeats, and chooses the ones that make up a result. */
#pragma once

#include "core/report/model.h"

/* One event's sum over a run. */
struct kp_total {
	double value;
	const char *basis; /* source and scope; NULL if no report counted it */
	bool partial;
};

/* The process tree that one start of a command gave. */
struct kp_launch {
	const char *command, *program;
	const char *simulator; /* as its reports name it, or NULL */
	int64_t rank;
	int64_t start_ns, end_ns; /* real time */
	int64_t root_ns;	  /* the same start, on its monotonic clock */
	int64_t batch_ns;
	uint32_t directory; /* in which it was found, from 1; 0 if it was named */
	uint32_t nr_processes;
	uint32_t nr_totals;
	bool has_final, has_summary, failed, is_stale, is_chosen;
	bool is_simulated, is_real;
	struct kp_total *totals; /* by the catalog's event numbers */
};

/* One report. */
struct kp_entry {
	uint32_t launch;
	uint32_t image; /* a process up to its next exec */
	int64_t sequence;
	bool final, is_copy, is_chosen;
};

struct kp_repeats {
	struct kp_launch **items; /* of one command and rank, oldest first */
	size_t length, capacity;
};

/* All zero is empty. */
struct kp_catalog {
	struct kp_arena arena;
	struct kp_index texts, events, run_ids, images, processes, seen, commands;
	KP_LIST(struct kp_entry) entries;
	KP_LIST(struct kp_launch) launches;
	KP_LIST(uint32_t) first_launches; /* to hold each command */
	bool may_have_repeats;
	/* Set by kp_catalog_choose(): */
	KP_LIST(struct kp_repeats) repeats;
	size_t nr_runs, nr_processes, nr_stale, nr_superseded, nr_unfinished;
	size_t nr_rounds;   /* how often every command was repeated */
	int64_t elapsed_ns; /* of the chosen runs, with overlaps counted once */
	bool has_final;
};

/* Gives the new entry, which lasts until the next. */
struct kp_entry *kp_catalog_add(struct kp_catalog *catalog, const struct kp_report *report,
				uint32_t directory);
/* Chooses the final reports of each command's median run; without any, the last snapshots. */
void kp_catalog_choose(struct kp_catalog *catalog);

/* An event's total in each round. "elapsed" is the wall time. */
struct kp_series {
	double *values;
	size_t length;
	const char *basis; /* NULL if a run lacks the event */
	bool partial;
};

struct kp_series kp_catalog_series(struct kp_catalog *catalog, const char *event);
