/* What the readers of each kind of recording share. */
#pragma once

#include "core/base/error.h"
#include "core/report/model.h"
#include "formats/stream.h"

#include <stdio.h>

struct kp_import {
	const char *name;	  /* of the file, for warnings */
	FILE *metrics;		  /* Intel's XML, or NULL */
	const char *symbol_cache; /* see kp_module_open() */
	struct kp_stream stream;
	struct kp_report report;
	struct kp_error err;
};

/* Notes that the file ends early. */
void kp_import_warn_cut(struct kp_import *import);
#define kp_import_corrupt(import, what)                                         \
	kp_fail(&(import)->err, -EINVAL, "the file is corrupt at byte %lu: %s", \
		(import)->stream.position, what)

int kp_import_perf_data(struct kp_import *import);
int kp_import_i915(struct kp_import *import);
