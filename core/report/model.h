/* Building and querying reports. For the command: none of it is safe in a handler. */
#pragma once

#include "core/base/index.h"
#include "core/base/text.h"
#include "core/report/report.h"

#define KP_MAX_REPORT_EVENTS 1024

#define KP_COMMAND_SIZE 2048

enum kp_grouping {
	KP_BY_THREAD,
	KP_BY_NAME,
	KP_BY_ROUTINE,
	KP_BY_PROCESS,
	KP_BY_PROGRAM,
	KP_BY_COMMAND,
	KP_BY_BENCHMARK,
	KP_BY_RANK,
	KP_BY_REGION,
	KP_BY_CPU,
	KP_BY_FUNCTION,
	KP_BY_REGION_THREAD,
	KP_BY_REGION_RANK,
	KP_NR_GROUPINGS
};

extern const char *const kp_grouping_names[KP_NR_GROUPINGS];

static inline bool kp_shows_spread(enum kp_grouping by)
{
	return by == KP_BY_REGION_THREAD || by == KP_BY_REGION_RANK;
}

struct kp_reports {
	struct kp_report **items;
	size_t length, capacity;
};

/* One count for each of the report's events, all absent. */
struct kp_count *kp_counts_new(struct kp_report *report);
/* A blank row with such counts. Earlier rows of the list may move. */
struct kp_row *kp_row_add(struct kp_report *report, struct kp_rows *rows);
/* Appends an event, and makes room for it in every row. Gives its position. */
size_t kp_report_add_event(struct kp_report *report, const struct kp_column *event);
void kp_counts_add(const struct kp_report *report, struct kp_count *sums,
		   const struct kp_count *terms);
/* Sets `totals` and `unattributed` from the threads and from `whole`, which may be NULL. */
void kp_report_balance(struct kp_report *report, const struct kp_count *whole);
/* Sets the run's id, the host and the starting time to here and now. */
void kp_report_stamp(struct kp_report *report, uint64_t run_id);
/* Adds a stack of lasting names unless `known` has it. Names are told apart by address. */
int64_t kp_report_add_stack(struct kp_report *report, struct kp_index *known,
			    const char *const *names, size_t length);

/* By exact name, or else in any letter case. */
size_t kp_report_find_event(const struct kp_report *report, const char *name);
/* The event that best says which row does the work. KP_NOT_FOUND if nothing is known. */
size_t kp_report_lead_event(const struct kp_report *report);
/* `preferred` if it has samples, or else the event with the most, waits last. Or KP_NOT_FOUND. */
size_t kp_report_sampled_event(const struct kp_report *report, size_t preferred);
/* Some of it ran on the simulator, so its times and its memory are the engine's. */
bool kp_report_is_simulated(const struct kp_report *report);
/* Some of it ran on a CPU. A merge can be both. */
bool kp_report_is_real(const struct kp_report *report);
/* Whole CPUs were watched, so the clocks ran on while they were idle. */
bool kp_report_counts_idle_time(const struct kp_report *report);
/* The command line, or what was watched. A sum of several commands says that it is one. */
const char *kp_report_title(const struct kp_report *report, struct kp_arena *arena);
/* The benchmark's name, or else the title. */
const char *kp_report_name(const struct kp_report *report, struct kp_arena *arena);
const char *kp_report_program(const struct kp_report *report);
/* The words as a row's `command`, cut to fit `text`. */
const char *kp_row_command(const struct kp_strings *words, char text[KP_COMMAND_SIZE]);
/* Whether all its rows are of the process that it describes. */
bool kp_report_is_one_process(const struct kp_report *report);

/* NULL if the report does not say. */
const char *kp_metric_unit(const struct kp_report *report, const char *metric);
/* The count in its event's unit. */
double kp_count_real(const struct kp_column *event, const struct kp_count *count);
/* Nanoseconds since 1970, or KP_NONE. */
int64_t kp_parse_timestamp(const char *text);
