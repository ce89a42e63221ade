/* Reports as JSON. */
#pragma once

#include "core/base/error.h"
#include "core/report/model.h"

#include <jansson.h>
#include <stdio.h>

/* Takes the next bytes of a document. Gives 0 or -errno. */
typedef int kp_json_sink(const char *bytes, size_t size, void *context);

struct kp_json_output {
	kp_json_sink *sink;
	void *context;
	bool one_line;
	/* If set, gives the thread rows in place of report->threads; NULL after the last. */
	const struct kp_row *(*next_thread)(void *context);
	json_t *lists; /* if set, an object of arrays that go into the report as they are */
};

/*
 * Writes row by row, so that jansson holds one row at a time. Safe in a signal handler if
 * jansson's allocator is, and no row has a metric that is not an integer.
 */
int kp_json_write(const struct kp_report *report, const struct kp_json_output *output);
/* One line of an interval log. The first also holds the head of the report. */
int kp_json_write_interval(const struct kp_report *report, const struct kp_row *row, bool is_first,
			   const struct kp_json_output *output);
/* One row with all that it holds. */
json_t *kp_row_json(const struct kp_report *report, const struct kp_row *row);
/* Any bytes as a JSON string; NULL as null. */
json_t *kp_json_text(const char *text);

/* functions.c, for the command alone: the `most` largest by `event`, or by a better one. */
json_t *kp_functions_json(const struct kp_report *report, size_t event, size_t most);

/* repeats.c, for the command alone: the `lists` that a merged report adds. */
json_t *kp_repeats_json(const struct kp_report *report);
/* The reverse. Gives the key that is damaged, or NULL. */
const char *kp_repeats_read(const json_t *document, struct kp_report *report);

/* baseline.c, for the command alone: the merged reports of several benchmarks in one document. */
#define KP_BASELINE_FORMAT "kpshim-baseline"
json_t *kp_benchmarks_json(const struct kp_reports *reports);
void kp_write_baseline(FILE *file, const struct kp_reports *reports);

/* skim.c, for the command alone: the next document, with no threads and no stacks. */
json_t *kp_json_skim(FILE *file, json_error_t *error);

/* read.c, for the command alone. */
int kp_json_file_sink(const char *bytes, size_t size, void *file);
/* Skips a byte order mark. Fails for a file that is empty, or is plainly no JSON. */
int kp_json_begin(FILE *file, struct kp_error *err);
/* The reports of a file, one by one. Zero it, and set `file`. */
struct kp_json_input {
	FILE *file;
	bool skims;	  /* leaves out threads and stacks */
	json_t *document; /* that holds several benchmarks */
	size_t next;	  /* among those */
};

/*
 * Reads the next report, or an interval log as one report, into a `report` that the caller then
 * releases. Gives 1, 0 at the end of the file, or -errno.
 */
int kp_json_next(struct kp_json_input *input, struct kp_report *report, struct kp_error *err);
void kp_json_input_deinit(struct kp_json_input *input);
/* The first report alone. */
int kp_json_read(FILE *file, struct kp_report *report, struct kp_error *err);

/* moments.c: false if the list, which may be NULL, is damaged. */
bool kp_moments_read(const json_t *list, struct kp_report *report, struct kp_row *row);
/* spreads.c: see kp_spreads_of(). */
json_t *kp_spreads_json(const struct kp_report *report, enum kp_grouping by, size_t event);
