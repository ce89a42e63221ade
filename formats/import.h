/* Recordings made by other tools, turned into reports. */
#pragma once

#include "core/base/bytes.h"
#include "core/base/error.h"
#include "core/report/model.h"

#include <stdio.h>

/* A file or pipe, read through a window. */
struct kp_stream {
	int fd;
	uint8_t *window;
	size_t start, end;
	uint64_t position; /* of `start` in the file */
	int error;
};

/* The next `size` bytes, at most 128 KiB; fewer at the end. They last until the next call. */
struct kp_bytes kp_stream_peek(struct kp_stream *stream, size_t size);
/* False if the file ends before that. */
bool kp_stream_skip(struct kp_stream *stream, uint64_t size);

struct kp_import {
	const char *name;	  /* of the file, for warnings */
	FILE *metrics;		  /* Intel's XML, or NULL */
	const char *symbol_cache; /* see kp_module_open() */
	struct kp_stream stream;
	struct kp_report report;
	struct kp_error err;
};

/* Tells the kind by content. Set the first members; release `report` also after a failure. */
int kp_import(struct kp_import *import, int fd);
/* Notes that the file ends early. */
void kp_import_warn_cut(struct kp_import *import);
#define kp_import_corrupt(import, what)                                         \
	kp_fail(&(import)->err, -EINVAL, "the file is corrupt at byte %lu: %s", \
		(import)->stream.position, what)

int kp_import_perf_data(struct kp_import *import);
int kp_import_i915(struct kp_import *import);
