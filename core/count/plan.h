/*
 * A plan says how this machine counts a list of events: in which groups, with which scope, from
 * which source. It is made once, by opening them, and then serves every thread or CPU.
 *
 * A reading is an array of plan->nr_words words: a block for each group, laid out as read() gives
 * it, then one of accounts. The first word of a group's block holds an enum kp_fault.
 */
#pragma once

#include "core/count/account.h"
#include "core/events/names.h"
#include "core/report/report.h"

enum kp_group_word {
	KP_WORD_FAULT,
	KP_WORD_ENABLED,
	KP_WORD_RUNNING,
	KP_WORD_VALUES
};

#define KP_MAX_WORDS ((KP_MAX_EVENTS + KP_MAX_CORE_TYPES) * (KP_WORD_VALUES + 1) + KP_ACCOUNT_WORDS)

/* In the word of a member that lean counters leave out. */
#define KP_NOT_COUNTED (UINT64_C(1) << 62)

enum kp_fault {
	KP_NO_FAULT,
	KP_FAULT_NO_DESCRIPTOR,
	KP_FAULT_REFUSED,
	KP_FAULT_LOST,
	KP_FAULT_EVICTED,
	KP_FAULT_BACKWARDS,
	KP_FAULT_UNREADABLE,
	KP_FAULT_SHARED,
	KP_FAULT_ELSEWHERE, /* the group has no business on this CPU */
};

enum kp_source {
	KP_SOURCE_AUTO,
	KP_SOURCE_PERF,
	KP_SOURCE_ACCOUNTING,
	KP_SOURCE_NONE
};

/* Whom or what to count. */
struct kp_target {
	pid_t pid;   /* 0: the caller; -1: everything on `cpu`; with `cgroup`, its directory */
	int32_t cpu; /* or -1 */
	bool cgroup;
	bool inherit;
	bool threads_only; /* `inherit` leaves child processes out */
	bool user_reads;
};

/* A group runs as one copy for each core type of a hybrid CPU. */
struct kp_leg {
	uint32_t pmu_type; /* or 0 */
	int32_t cpu;	   /* -1, or the only CPU that it runs on */
};

struct kp_group {
	uint32_t first_member;
	uint32_t nr_members;
	uint32_t first_fd; /* then member by member, a descriptor for each leg */
	uint32_t nr_legs;
	uint32_t first_word;
	uint32_t core_type; /* with one_core_type: its PMU, if the events name it; or 0 */
	bool takes_slots;   /* hardware counters or breakpoint registers */
	bool is_hardware;
	bool one_core_type;    /* of several: time on the others must not scale it */
	bool ends_in_switches; /* lean counters leave that last member to the account */
};

struct kp_placement {
	enum kp_source source;	 /* perf, accounting or none */
	enum kp_account account; /* the source, or a stand-in where a group fails */
	uint32_t group;
	uint32_t word;
};

struct kp_plan {
	struct kp_events events;
	struct kp_placement *placements;
	struct kp_group *groups;
	uint32_t *members; /* indexes of events */
	uint32_t nr_groups;
	uint32_t nr_members;
	uint32_t nr_fds;
	uint32_t nr_words;
	uint32_t account_word;
	uint64_t source_accounts; /* bits of the accounts that are some event's source */
	uint64_t plain_accounts;  /* those that are no part of a life */
	uint64_t spare_accounts;  /* and of those that can stand in */
	struct kp_leg legs[KP_MAX_CORE_TYPES];
	/*
	 * A witness is a pinned event on one core type, whose running time is the time spent
	 * there. Their indexes and placements follow the events', and no report shows them.
	 */
	struct kp_event *witnesses;
	uint32_t nr_witnesses;
	uint32_t nr_core_types;
};

static inline struct kp_event *kp_plan_event(const struct kp_plan *plan, size_t index)
{
	return index < plan->events.length ? &plan->events.items[index]
					   : &plan->witnesses[index - plan->events.length];
}

struct kp_fd {
	int32_t number;	 /* or -1 */
	uint32_t in_use; /* this and the next are the keeper's own */
	uint64_t id;
	uint64_t nr_bytes_read;
};

/* Keeps descriptors for a process that does not own its table. NULL where it does. */
struct kp_keeper {
	/* Takes `number` over, or closes it and gives -errno. */
	int (*adopt)(struct kp_fd *fd, int number);
	/* Makes a system call on it, or gives -EBADF if the number is no longer its own. */
	long (*call)(struct kp_fd *fd, long call, long first, long second);
	void (*release)(struct kp_fd *fd);
	kp_text_reader *read_text;
};

/* The open groups of a plan on one target. The caller provides both arrays. */
struct kp_counters {
	const struct kp_plan *plan;
	const struct kp_keeper *keeper;
	struct kp_fd *fds;    /* plan->nr_fds */
	uint8_t *faults;      /* plan->nr_groups */
	bool is_lean;	      /* see ends_in_switches */
	uint32_t first_group; /* to be opened, and so to get a hardware counter */
};

struct kp_plan_options {
	struct kp_target target;
	enum kp_source source;
	const struct kp_keeper *keeper;
	const char *forbidden; /* if set, why perf_event_open must not be called */
	const char *pmus;      /* NULL: this machine's sysfs */
	bool keep_clock;       /* give task-clock a descriptor even where a group's time would do */
	bool pairs_apart;      /* do not group the two sides of a ratio */
	bool for_lean;	       /* the plan will serve lean counters */
};

/*
 * Leaves the groups open on the target, disabled, in `counters`. An event that cannot be had gets
 * a `problem`, and a line in `warnings` if the user asked for it. Clears options->target.inherit
 * if the kernel lacks `threads_only`. Fails only without memory.
 */
int kp_plan_make(struct kp_plan *plan, const struct kp_events *events,
		 struct kp_plan_options *options, struct kp_arena *arena,
		 struct kp_counters *counters, struct kp_strings *warnings);

/* The functions below are safe in a signal handler. */
void kp_plan_describe(const struct kp_plan *plan, size_t event, struct kp_column *column);
/* One event's scaled count in a reading, or in a difference of readings. */
struct kp_count kp_plan_count(const struct kp_plan *plan, size_t event, const uint64_t *reading);
/* The same from its account, if that has the same scope. */
struct kp_count kp_plan_account(const struct kp_plan *plan, size_t event, const uint64_t *reading);

/* Whether an event needs a hardware counter, as opposed to software or a breakpoint register. */
bool kp_is_hardware(const struct perf_event_attr *attr);
bool kp_is_clock(const struct perf_event_attr *attr);

/*
 * result = sum + later - earlier, for one group's block. A fault in any, or a falling count,
 * sticks. `result` may be one of the others.
 */
static inline void kp_block_sum(size_t size, uint64_t *result, const uint64_t *sum,
				const uint64_t *later, const uint64_t *earlier)
{
	uint64_t signs = 0;

	result[KP_WORD_ENABLED] =
		sum[KP_WORD_ENABLED] + later[KP_WORD_ENABLED] - earlier[KP_WORD_ENABLED];
	result[KP_WORD_RUNNING] =
		sum[KP_WORD_RUNNING] + later[KP_WORD_RUNNING] - earlier[KP_WORD_RUNNING];
	for (size_t i = KP_WORD_VALUES; i < size; i++) {
		const uint64_t change = later[i] - earlier[i];

		signs |= change;
		result[i] = sum[i] + change;
	}
	if (KP_UNLIKELY(later[KP_WORD_FAULT] | earlier[KP_WORD_FAULT]))
		result[KP_WORD_FAULT] = KP_MAX(later[KP_WORD_FAULT], earlier[KP_WORD_FAULT]);
	else
		result[KP_WORD_FAULT] = signs >> 63 ? KP_FAULT_BACKWARDS : sum[KP_WORD_FAULT];
}

/* The same for all groups, for the accounts, and for a whole reading. */
void kp_groups_sum(const struct kp_plan *plan, uint64_t *result, const uint64_t *sum,
		   const uint64_t *later, const uint64_t *earlier);
void kp_accounts_sum(const struct kp_plan *plan, uint64_t *result, const uint64_t *sum,
		     const uint64_t *later, const uint64_t *earlier);
void kp_reading_sum(const struct kp_plan *plan, uint64_t *result, const uint64_t *sum,
		    const uint64_t *later, const uint64_t *earlier);
/* sum += later - earlier */
void kp_reading_advance(const struct kp_plan *plan, uint64_t *sum, const uint64_t *later,
			const uint64_t *earlier);
/* A reading of nothing. */
extern const uint64_t kp_zero_reading[KP_MAX_WORDS];
