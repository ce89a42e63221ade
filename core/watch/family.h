/*
 * Counting tasks from outside. Inherited events are opened on each root thread, once for each CPU,
 * and the kernel writes every descendant's counts to their rings as it dies.
 */
#pragma once

#include "core/sample/blocks.h"
#include "core/watch/watch.h"

/* What a root has events for. Each has a plan and rings of its own. */
enum kp_channel {
	KP_CHANNEL_COUNTS,
	KP_CHANNEL_TASKS,
	KP_CHANNEL_SAMPLES,
	KP_CHANNEL_WAITS, /* the stack at each switch */
	KP_CHANNEL_SWITCHES,
	KP_NR_CHANNELS
};

/* Tags of rings below these are positions of events. */
#define KP_TAG_TASKS KP_MAX_EVENTS
#define KP_TAG_SAMPLES (KP_MAX_EVENTS + 1)
#define KP_TAG_WAITS (KP_MAX_EVENTS + 2)
#define KP_TAG_SWITCHES (KP_MAX_EVENTS + 3)

/* One event summed over CPUs. It is enabled on all at once, so that time is taken once. */
struct kp_tally {
	uint64_t raw, enabled_ns, running_ns;
	uint32_t nr_parts;
};

/* Ourselves, for a child that we start; or a thread that was there when we attached. */
struct kp_root {
	pid_t pid, tid;
	struct kp_numbers guards;		      /* descriptors; see deaths.c */
	struct kp_counters *counters[KP_NR_CHANNELS]; /* for each CPU */
	struct kp_counters own;			      /* of an attached thread alone */
	struct kp_tally *family;		      /* its latest reading, by event */
};

struct kp_task_list {
	struct kp_task *items;
	size_t length, capacity;
};

/* Of a process, beside its first thread. */
struct kp_title {
	char *text; /* or NULL */
	size_t room;
	const char *program; /* that it ran then */
	int64_t due_ns;
};

/* Beside each row. */
struct kp_member {
	size_t root;		  /* or KP_NOT_FOUND */
	struct kp_tally *tallies; /* from its death */
	uint64_t first_accounts[KP_ACCOUNT_WORDS], last_accounts[KP_ACCOUNT_WORDS];
	struct kp_waits *waits; /* or NULL, until it has been seen alive */
	size_t leader;		/* the row of its process's first thread, or KP_NOT_FOUND */
	struct kp_title title;
	struct kp_count *before; /* its counts when the last interval was kept, or NULL */
	bool is_root;
	struct kp_counters own; /* where threads are attached to late */
	uint64_t missed_ns;	/* before that, at most */
};

/* A watched process's user and system time, in ticks. */
struct kp_process_time {
	uint64_t first[2], last[2];
	bool is_known;
};

struct kp_family {
	struct kp_scene scene;
	struct kp_plan plans[KP_NR_CHANNELS];
	struct kp_numbers cpus;
	KP_LIST(struct kp_root) roots;
	KP_LIST(struct kp_member) members;
	uint32_t nr_parts[KP_MAX_EVENTS]; /* that a dead thread's tally has when it is whole */
	struct kp_tally *previous;	  /* the sum of the roots, at the last measurement */
	struct kp_count sampled;	  /* since then */
	size_t sampled_event;
	KP_LIST(struct kp_process_time) process_times; /* beside the watch's processes */
	struct kp_blocks waits;			       /* with no `scene` unless they are wanted */
	int64_t polled_ns;
	int64_t waits_due_ns, titles_due_ns, tree_due_ns;
	int64_t split_from_ns;	   /* the start of the last interval that was kept */
	struct kp_numbers refused; /* descendants that we may not count */
	/* Without records of deaths, events that take slots are not inherited. See late.c. */
	bool attaches_late;
	KP_LIST(size_t) followed; /* rows with counters open */
	size_t nr_followed;
};

/* tally.c */
void kp_tally_add_part(struct kp_tally *tally, const uint64_t words[3]);
bool kp_tally_read(const struct kp_counters *counters, size_t event, struct kp_tally *tally);
struct kp_count kp_tally_count(const struct kp_plan *plan, size_t event,
			       const struct kp_tally *tally);

/* shortfall.c */
/* Call it while the counters run, and before they are read. */
void kp_shortfall_poll(struct kp_watch *watch, struct kp_family *family);
/* Marks the totals if the counters missed work, whatever the cause. */
void kp_shortfall_note(struct kp_watch *watch, const struct kp_family *family);

/* deaths.c */
void kp_root_guard(const struct kp_family *family, struct kp_root *root, struct kp_arena *arena);
bool kp_kernel_reports_deaths(int32_t cpu);

/* roots.c */
struct kp_counters kp_counters_new(struct kp_arena *arena, const struct kp_plan *plan);
/* Whether the roots' inherited events count this one. */
bool kp_family_inherits(const struct kp_family *family, size_t event);
int kp_family_open(struct kp_watch *watch, struct kp_family *family, struct kp_error *err);
void kp_family_switch_on(const struct kp_family *family);
/* Updates root->family. An event that cannot be read has no parts. */
void kp_root_read(const struct kp_family *family, struct kp_root *root);
void kp_family_close(struct kp_family *family);

/* processes.c */
int kp_processes_open(struct kp_watch *watch, struct kp_error *err);
/* With a tree, takes hold of new descendants. Gives 0 or -EMFILE. */
int kp_processes_grow(struct kp_watch *watch);
/* Their living threads, process by process. */
void kp_processes_list_threads(const struct kp_watch *watch, struct kp_arena *arena,
			       struct kp_task_list *threads);

/* mappings.c */
void kp_mappings_read(struct kp_family *family);

/* titles.c */
/* Unless it `must`, only those that are due. */
void kp_titles_poll(struct kp_watch *watch, struct kp_family *family, bool must);
/* Puts them in the rows. */
void kp_titles_settle(struct kp_watch *watch, const struct kp_family *family);

/* owners.c */
/* Gives watch->change its threads, from rows that are up to date. */
void kp_owners_find(struct kp_watch *watch, struct kp_family *family);

/* off_cpu.c */
/* Adds the event to the report. */
void kp_off_cpu_begin(struct kp_family *family);
/* Takes a record from the rings of waits and switches. */
void kp_off_cpu_take(struct kp_family *family, const struct kp_ring *ring,
		     struct kp_perf_record *record);
void kp_off_cpu_measure(struct kp_watch *watch, struct kp_family *family);
void kp_off_cpu_finish(struct kp_watch *watch, struct kp_family *family);

/* late.c */
/* Unless it `is_running`, the counters start at the thread's exec. */
void kp_member_attach(struct kp_family *family, size_t row, bool is_running);
/* Attaches to new threads, and lets go of those that have ended. */
void kp_members_follow(struct kp_family *family);
void kp_member_read(const struct kp_family *family, struct kp_member *member);
struct kp_count kp_member_late_count(const struct kp_family *family, const struct kp_member *member,
				     size_t event);
bool kp_members_missed_much(const struct kp_family *family, size_t event,
			    const struct kp_count *sum);

/* waits.c: the accounts of `@wait`, which go with a thread and so are read while it lives. */
/* The accounts that other events come from. */
uint64_t kp_accounts_beside_waits(const struct kp_plan *plan);
/* Unless it `must`, only if that is due. The first reading of a root is where it starts from. */
void kp_waits_poll(struct kp_watch *watch, struct kp_family *family, bool must);
struct kp_count kp_waits_count(const struct kp_family *family, const struct kp_row *row,
			       const struct kp_member *member, size_t event);

/* members.c */
/* Gives every row its member. */
void kp_members_catch_up(struct kp_family *family);
/* Reads the kernel's accounts of the threads that still live. */
void kp_members_poll(struct kp_family *family, uint64_t wanted);
/* Fills the rows' counts. Gives how many records of deaths are missing. */
uint64_t kp_members_count(struct kp_watch *watch, struct kp_family *family);
