/* What the readers of each kind of recording share. */
#pragma once

#include "core/base/error.h"
#include "core/report/model.h"
#include "formats/stream.h"

#include <errno.h>
#include <stdio.h>

/* A file data.N in a directory from 'perf record --threads'. */
struct kp_import_part {
	const char *name;
	int fd; /* or a negative errno */
};

struct kp_import {
	const char *name;	  /* of the file, for warnings */
	FILE *metrics;		  /* Intel's XML, or NULL */
	const char *symbol_cache; /* see kp_module_open() */
	KP_LIST(struct kp_import_part) parts;
	bool has_kernel_copy; /* from 'perf record --kcore' */
	struct kp_stream stream;
	struct kp_report report;
	struct kp_error err;
	const char *damage; /* if that is what `err` is about */
	bool is_partial;    /* every total is */
};

#define kp_import_corrupt(import, what)                                          \
	((import)->damage = (what),                                              \
	 kp_fail(&(import)->err, -EINVAL, "the file is corrupt at byte %lu: %s", \
		 (import)->stream.position, (import)->damage))
/* Notes that a file ends early. */
void kp_import_warn_cut(struct kp_import *import, const char *name, const struct kp_stream *stream);
/* If the last failure was damage, gives up the rest of the stream with a warning, and gives 0. */
int kp_import_drop_tail(struct kp_import *import, const char *name, struct kp_stream *stream);

int kp_import_perf_data(struct kp_import *import);
int kp_import_i915(struct kp_import *import);
