/* What the parts of `kpshim bench` share. Side 0 is the base, and side 1 the new one. */
#pragma once

#include "cli/bench/suite.h"

#include <sys/types.h>

/* A benchmark's simulated runs, or its timed ones. */
struct kp_course {
	bool simulates;
	const char *events;
	struct kp_limits limits;
	struct kp_strings files[2];
	size_t nr_rounds;
	size_t next_look; /* the number of rounds at which it is judged again */
	bool is_settled;
};

enum kp_step_kind {
	KP_SETUP,
	KP_PREPARE,
	KP_WARMUP,
	KP_RUN,
	KP_CLEANUP_STEP
};

struct kp_step {
	enum kp_step_kind kind;
	size_t side;
};

/* A benchmark on its way through the suite. In a turn it is set up, measured and cleaned up. */
struct kp_entrant {
	const struct kp_recipe *recipe;
	size_t first_side;		  /* 0 if it runs in a base checkout too */
	bool may_be_new;		  /* the base's own suite lacks it */
	const struct kp_report *baseline; /* or NULL */
	struct kp_course courses[2];	  /* a simulated one with limits on real things has both */
	size_t nr_courses;
	const char *failure;

	/* The present turn: */
	int64_t turn_ends_ns;
	int64_t nr_warmups_left;
	bool is_set_up[2], is_ending;
	struct kp_course *course; /* of the round that goes on */
	struct kp_step steps[4];
	size_t nr_steps, nr_started;
	pid_t pid;
	int64_t kill_at_ns;
	bool was_killed;
};

struct kp_bench {
	const char *directories[2]; /* absolute; the base's may be NULL */
	const char *self;
	struct kp_gate gate;
	KP_LIST(struct kp_entrant) entrants;
	size_t nr_jobs;
	int64_t ends_ns;
	int stopped_by; /* a signal */
	bool has_killed;
};

/* turns.c */
void kp_bench_measure(struct kp_bench *bench);

/* steps.c */
/* Starts the turn's next step. False if the turn is over. */
bool kp_entrant_advance(struct kp_bench *bench, struct kp_entrant *entrant);
void kp_entrant_step_ended(struct kp_bench *bench, struct kp_entrant *entrant, int status);
/* Kills the step's whole tree. */
void kp_entrant_stop(struct kp_bench *bench, struct kp_entrant *entrant);

/* looks.c */
void kp_entrant_init(struct kp_entrant *entrant);
bool kp_entrant_is_settled(const struct kp_entrant *entrant);
/* The course that should run a round now, or NULL. */
struct kp_course *kp_entrant_next_course(struct kp_entrant *entrant);
/* After each round: settles the course, if this is a look and it can be. */
void kp_course_look(const struct kp_bench *bench, struct kp_entrant *entrant,
		    struct kp_course *course);
/* The chance of a false alarm that each look at each limit may take. */
double kp_bench_tail(const struct kp_bench *bench);

/* What was read of one benchmark's runs. Zero it. */
struct kp_measured {
	struct kp_inputs inputs[2][2];
	struct kp_report *changed;
};

/* Gives the comparison its reports and its standing. They last until kp_measured_deinit(). */
void kp_entrant_read(const struct kp_bench *bench, const struct kp_entrant *entrant,
		     struct kp_measured *measured, struct kp_comparison *comparison);
void kp_measured_deinit(struct kp_measured *measured);

/* store.c: a round's reports wait in a stage, and join the others once both sides have run. */
void kp_store_open(const char *output);
const char *kp_store_path(const char *name);
const char *kp_store_stage(const struct kp_bench *bench, const struct kp_entrant *entrant,
			   size_t side, const char *suffix);
bool kp_store_has_report(const char *stage);
/* With no course, the reports are dropped. */
void kp_store_keep(const struct kp_bench *bench, const struct kp_entrant *entrant,
		   struct kp_course *course);

/* baseline.c. Benchmarks of the suite that were not measured keep what the file had. */
void kp_save_baseline(const char *path, const struct kp_suite *suite,
		      const struct kp_reports *measured);
