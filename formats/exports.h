/* The formats that other tools read. Each takes a merged report. */
#pragma once

#include "core/report/catalog.h"
#include "core/report/merge.h"

#include <stdio.h>

struct kp_export {
	FILE *file;
	const struct kp_report *report;
	struct kp_catalog *catalog; /* its repeats, or NULL */
	enum kp_grouping by;
	const char *name; /* of the benchmark */
	size_t event;	  /* the one that the user chose, or KP_NOT_FOUND */
};

void kp_write_csv(const struct kp_export *export);
void kp_write_perf_stat(const struct kp_export *export);
void kp_write_bencher(const struct kp_export *export);
void kp_write_github(const struct kp_export *export);
void kp_write_prometheus(const struct kp_export *export);
void kp_write_folded(const struct kp_export *export);
