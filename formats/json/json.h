/* Reports as JSON. */
#pragma once

#include "core/base/error.h"
#include "core/report/report.h"

/* Takes the next bytes of a document. Gives 0 or -errno. */
typedef int kp_json_sink(const char *bytes, size_t size, void *context);

struct kp_json_output {
	kp_json_sink *sink;
	void *context;
	bool one_line;
	/* If set, gives the thread rows in place of report->threads; NULL after the last. */
	const struct kp_row *(*next_thread)(void *context);
};

/*
 * Writes row by row, so that jansson holds one row at a time. Safe in a signal handler if
 * jansson's allocator is, and no row has a metric that is not an integer.
 */
int kp_json_write(const struct kp_report *report, const struct kp_json_output *output);
/* One row and a line end, for JSON Lines. */
int kp_json_write_row(const struct kp_report *report, const struct kp_row *row,
		      const struct kp_json_output *output);
