/* Reports as JSON. */
#pragma once

#include "core/base/error.h"
#include "core/report/report.h"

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
	const json_t *functions; /* if set, from kp_functions_json() */
};

/*
 * Writes row by row, so that jansson holds one row at a time. Safe in a signal handler if
 * jansson's allocator is, and no row has a metric that is not an integer.
 */
int kp_json_write(const struct kp_report *report, const struct kp_json_output *output);
/* One line of an interval log. The first also holds the head of the report. */
int kp_json_write_interval(const struct kp_report *report, const struct kp_row *row, bool is_first,
			   const struct kp_json_output *output);
/* Any bytes as a JSON string; NULL as null. */
json_t *kp_json_text(const char *text);

/* functions.c, for the command alone: the `most` largest by `event`, or by a better one. */
json_t *kp_functions_json(const struct kp_report *report, size_t event, size_t most);

/* read.c, for the command alone. */
int kp_json_file_sink(const char *bytes, size_t size, void *file);
/* Skips a byte order mark. Fails for a file that is empty, or is plainly no JSON. */
int kp_json_begin(FILE *file, struct kp_error *err);
/*
 * Reads the next report, or an interval log as one report, into a `report` that the caller then
 * releases. Gives 1, 0 at the end of the file, or -errno.
 */
int kp_json_read(FILE *file, struct kp_report *report, struct kp_error *err);
