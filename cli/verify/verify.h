/* `kpshim doctor --verify`: counts known work by each path, and says whether the counts are right.
 */
#pragma once

#include "cli/cli.h"
#include "workload/known.h"

/* The later of two findings stands for both. */
enum kp_finding {
	KP_FOUND_RIGHT,
	KP_FOUND_NOTHING,
	KP_FOUND_WRONG
};

struct kp_ruling {
	enum kp_finding finding;
	const char *summary;	    /* the largest error, or why it is wrong or skipped */
	struct kp_strings evidence; /* for a bug report */
	double error;		    /* the largest, as a share of the known work */
	bool has_estimates;	    /* some count was scaled */
};

enum kp_path {
	KP_PATH_SHIM,
	KP_PATH_ACCOUNTING,
	KP_PATH_OUTSIDE,
	KP_PATH_SIMULATOR
};

/* A kind of work, and what counting it gives. */
struct kp_work {
	const char *name; /* as the workload takes it */
	uint64_t yield;	  /* events for each unit of work */
	double tolerance; /* a share of the known count */
	/* What starting and ending may add. */
	uint64_t thread_extra, process_extra;
};

/* One run of the workload. Thread N does N times `amount`, and every event counts that work. */
struct kp_experiment {
	enum kp_path path;
	const struct kp_work *work;
	const char *events;
	uint64_t amount;
	size_t nr_workers;
	uint64_t pause_ms;
};

/* verify.c. Gives the exit status. */
int kp_verify(void);

/* launch.c */
/* Ends the command if the workload is missing or cannot run. */
void kp_experiments_prepare(void);
/* False, with the ruling settled, if there is no report. The caller releases it either way. */
bool kp_experiment_run(const struct kp_experiment *experiment, struct kp_report *report,
		       struct kp_ruling *ruling);

/* judge.c */
void kp_ruling_note(struct kp_ruling *ruling, enum kp_finding finding, const char *summary);
void kp_experiment_judge(const struct kp_experiment *experiment, const struct kp_report *report,
			 struct kp_ruling *ruling);

/* user_reads.c. Reads a counter in user space, and holds that against read(). */
struct kp_ruling kp_try_user_reads(void);

/* machine.c */
struct kp_core_type {
	const char *pmu, *cpus;
};

struct kp_core_types {
	struct kp_core_type *items;
	size_t length, capacity;
};

/* The PMUs that name their CPUs: those of a hybrid CPU, and all of Arm's. */
struct kp_core_types kp_list_core_types(void);
/* Keeps us and our children on one CPU of a list, or of all if NULL. False if we may use none. */
bool kp_stay_on_one_of(const char *cpus);
void kp_move_freely(void);
/* What a bug report needs beyond doctor's first line. */
void kp_describe_machine(const struct kp_terminal *terminal);
