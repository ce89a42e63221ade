/* A report as tables for people. */
#pragma once

#include "core/report/merge.h"
#include "formats/table.h"
#include "formats/units.h"

struct kp_view {
	const struct kp_terminal *terminal;
	const struct kp_report *report; /* its threads already grouped */
	enum kp_grouping by;
	size_t lead;	     /* the event that sorts rows and draws bars, or KP_NOT_FOUND */
	size_t top;	     /* rows of a table, at most */
	bool is_lead_chosen; /* by the user, so it ranks regions too, in place of wall time */
};

void kp_show_summary(const struct kp_view *view);

/* rows.c: one table of threads, regions, CPUs or GPU contexts. */
enum kp_row_kind {
	KP_THREAD_ROWS,
	KP_REGION_ROWS,
	KP_CPU_ROWS,
	KP_CONTEXT_ROWS,
	KP_STEP_ROWS
};

void kp_show_rows(const struct kp_view *view, const struct kp_rows *rows, enum kp_row_kind kind);
/* The rows, largest `event` first. */
const struct kp_row **kp_rows_sorted(struct kp_arena *arena, const struct kp_rows *rows,
				     size_t event);
/* NULL for KP_NONE. */
const char *kp_show_time(struct kp_arena *arena, int64_t ns);
/* What a group of threads goes by. */
const char *kp_group_label(struct kp_arena *arena, const struct kp_row *row, enum kp_grouping by);

/* stacks.c. The innermost calls that created a thread, as in "spawn < main". */
const char *kp_creator_calls(struct kp_arena *arena, const struct kp_strings *stack);

/* titles.c */
/* The labels that several of the rows share although their processes' commands differ. */
struct kp_index kp_ambiguous_labels(struct kp_arena *arena, const struct kp_rows *rows,
				    enum kp_grouping by);
/* The row's label, or its command if that is among them. */
const char *kp_telling_label(struct kp_arena *arena, const struct kp_index *ambiguous,
			     const struct kp_row *row, const char *label);
/* The thread with most of an event in these intervals, or NULL. */
const char *kp_owner_label(struct kp_arena *arena, const struct kp_report *report, size_t event,
			   size_t first, size_t end);

/* spreads.c: regions by thread or by rank. */
void kp_show_spreads(const struct kp_view *view);

/* functions.c */
void kp_show_functions(const struct kp_view *view, size_t most);

/* stacks.c */
void kp_show_hottest(const struct kp_view *view);
void kp_show_waits(const struct kp_view *view);
void kp_show_creators(const struct kp_view *view);
