/* Recordings of Intel GPU counters, as i915-perf-recorder writes them. */
#pragma once

#include "formats/importer.h"

#define KP_GPU_MAX_COUNTERS 64

struct kp_gpu_platform {
	uint16_t first_id, last_id;
	char chipset[4]; /* as Intel's XML starts it */
	uint8_t generation;
	uint8_t nr_threads; /* in each execution unit */
};

/* Where a counter is in a report. `high` is the offset of bits 32 to 39, or 0. */
struct kp_gpu_counter {
	char name[8];
	uint16_t low, high;
};

struct kp_gpu {
	const struct kp_gpu_platform *platform;
	uint64_t timestamp_hz;
	uint32_t id, revision, lowest_hz, highest_hz, format;
	char metric_set[257], uuid[41];
	struct kp_gpu_counter counters[KP_GPU_MAX_COUNTERS];
	size_t nr_counters;
	uint32_t slice_mask;
	uint64_t subslice_masks[32];
	uint32_t subslices_per_slice, nr_execution_units;
};

/* device.c */
int kp_gpu_take_device(struct kp_gpu *gpu, struct kp_bytes body, struct kp_error *err);
bool kp_gpu_take_topology(struct kp_gpu *gpu, struct kp_bytes body);
/* What $name stands for in an equation. */
bool kp_gpu_value(const struct kp_gpu *gpu, const char *name, uint64_t *value);

/* metrics.c */
struct kp_gpu_metric {
	const char *name, *equation, *availability;
	bool is_real;
	const char *unit;
};

struct kp_gpu_metrics {
	struct kp_gpu_metric *items;
	size_t length, capacity;
};

/* Reads the recording's metric set from import->metrics. */
int kp_gpu_read_metrics(struct kp_import *import, const struct kp_gpu *gpu,
			struct kp_gpu_metrics *metrics);
/* equations.c: fills the row's metrics from its counts and its length in GPU ticks. */
int kp_gpu_evaluate(struct kp_import *import, const struct kp_gpu *gpu,
		    const struct kp_gpu_metrics *metrics, uint64_t ticks, struct kp_row *row);
