/* Sorts reports into runs and repeats, and chooses the ones that make up a result. */
#pragma once

#include "core/report/repeats.h"

/* A part of the sum of one series over one run. */
struct kp_term {
	uint32_t series;   /* its position in the catalog */
	const char *basis; /* NULL if it is unknown */
	double value; /* with no estimate for `sum.starved_ns`, which is made for the whole run */
	double scale;
	struct kp_count sum;
};

/* The process tree that one start of a command gave, or a merge of several. */
struct kp_launch {
	const char *name;	   /* of its benchmark, or NULL */
	const char *tag;	   /* the value of the catalog's tag, or NULL */
	const char *machine;	   /* the simulator, or else the CPU */
	struct kp_outcome outcome; /* its `nr_runs` is more than 1 in a merge */
	int64_t rank;
	int64_t start_ns, end_ns; /* real time */
	int64_t root_ns;	  /* the same start, on its monotonic clock */
	int64_t batch_ns;
	int64_t max_rss_bytes;
	int64_t nr_commands, nr_ranks; /* KP_NONE in a merge that does not say */
	uint32_t root;		       /* its first process, in the catalog's `endings` */
	uint32_t directory;	       /* in which it was found, from 1; 0 if it was named */
	uint32_t benchmark;
	uint32_t nr_processes;
	bool has_final, has_summary, is_stale, is_chosen;
	bool is_simulated, is_real;
	KP_LIST(struct kp_term) terms;
	struct kp_repeats *repeats; /* that a merge brought along */
	double lead;		    /* by which the median run is found */
};

/* One report. */
struct kp_entry {
	uint32_t launch;
	uint32_t image; /* a process up to its next exec */
	int64_t sequence;
	bool final, is_copy, is_chosen;
};

struct kp_launches {
	struct kp_launch **items;
	size_t length, capacity;
};

/* The runs of one name, or all those without one. */
struct kp_benchmark {
	const char *name, *tag;
	KP_LIST(struct kp_launches)
	members; /* the repeats of each command and rank, oldest first */
	int64_t nr_runs, nr_commands, nr_ranks;
	int64_t elapsed_ns; /* of the chosen runs, with overlaps counted once */
};

/* Of one process. */
struct kp_ending {
	int64_t exit_code, signal;
	bool is_counted; /* in its launch's `nr_processes` */
};

/* Zero it, and set the options. */
struct kp_catalog {
	const char *tag;      /* runs with different values of this tag stay apart */
	bool splits_commands; /* each unnamed command is a benchmark */
	bool keeps_rows;      /* there are series for more than totals */

	struct kp_arena arena;
	struct kp_index texts, series_keys, run_ids, images, processes, seen, commands;
	KP_LIST(struct kp_entry) entries;
	KP_LIST(struct kp_launch) launches;
	KP_LIST(struct kp_ending) endings; /* by `processes` */
	KP_LIST(struct kp_tally) tallies;  /* by `series_keys` */
	KP_LIST(uint32_t) first_launches;  /* to hold each command */
	bool may_have_repeats, has_final;
	/* Set by kp_catalog_choose(): */
	KP_LIST(struct kp_benchmark) benchmarks;
	size_t nr_runs, nr_members, nr_processes, nr_stale, nr_superseded, nr_unfinished;
	int64_t elapsed_ns;
};

/* What a series is of, and where its latest term went. */
struct kp_tally {
	struct kp_series series;
	uint32_t launch, term;
};

/* Gives the new entry, which lasts until the next. */
struct kp_entry *kp_catalog_add(struct kp_catalog *catalog, const struct kp_report *report,
				uint32_t directory);

/* choice.c: the final reports of each command's median run; without any, the last snapshots. */
void kp_catalog_choose(struct kp_catalog *catalog);

/* tally.c */
void kp_catalog_tally(struct kp_catalog *catalog, uint32_t launch, const struct kp_report *report);

/* rounds.c: the n-th runs of a benchmark's commands add up to its n-th round. */
struct kp_repeats *kp_catalog_repeats(struct kp_catalog *catalog,
				      const struct kp_benchmark *benchmark);

/* launches.c */
void kp_launches_sort(struct kp_launches *launches);

struct kp_time_span {
	int64_t start_ns, end_ns;
};

/* With overlaps counted once. Sorts them. */
int64_t kp_time_covered(struct kp_time_span *spans, size_t length);
/* A number for the text and the numbers. Only a hash is kept: there may be very many reports. */
size_t kp_catalog_number(struct kp_catalog *catalog, struct kp_index *index, const char *text,
			 const int64_t *numbers, size_t nr_numbers);
/* Equal for launches of one name, in any letter case, and one tag. */
int64_t kp_launch_identity(const struct kp_launch *launch);
