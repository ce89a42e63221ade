/* Reading perf.data, in file and pipe mode. */
#pragma once

#include "core/sample/scene.h"
#include "formats/importer.h"

#include <errno.h>

/* Samples by time, CPU and event, in slices that widen as the recording goes on. */
struct kp_timeline {
	struct kp_arena arena;
	struct kp_index keys, slices;
	KP_LIST(struct kp_hit) sums;
	uint64_t slice_ns;
	uint64_t first_ns, last_ns;
};

void kp_timeline_add(struct kp_timeline *timeline, const struct kp_sample *sample, size_t event,
		     uint64_t period);
/* Fills the report's intervals and CPUs. */
void kp_timeline_finish(const struct kp_timeline *timeline, struct kp_report *report);

/* Samples that wait to be unwound. */
struct kp_round {
	struct kp_arena arena;
	KP_LIST(struct kp_perf_record) samples;
	size_t size;
};

struct kp_perf_data {
	struct kp_import *import;
	struct kp_report *report;
	struct kp_scene scene;
	struct kp_timeline timeline;
	KP_LIST(struct perf_event_attr) attrs; /* beside the report's events */
	struct kp_index ids, counters;
	KP_LIST(size_t) events;	       /* by id */
	KP_LIST(uint64_t) last_values; /* by counter */
	uint64_t nr_strays, nr_lost_by_event;
	struct kp_round this_round, last_round;
	bool has_stack_copies;
	bool is_cut;
};

/* events.c. An attr of any size, and the ids by which records name it. */
int kp_perf_add_event(struct kp_perf_data *data, struct kp_bytes attr, struct kp_bytes ids);
void kp_perf_add_id(struct kp_perf_data *data, uint64_t id, size_t event);
size_t kp_perf_event_by_id(const struct kp_perf_data *data, uint64_t id);
void kp_perf_name_event(struct kp_perf_data *data, size_t event, struct kp_bytes name);
/* Gives each event a name of its own, and the report its clock. */
void kp_perf_finish_events(struct kp_perf_data *data);

/* features.c */
enum kp_feature {
	KP_FEATURE_BUILD_ID = 2,
	KP_FEATURE_HOSTNAME,
	KP_FEATURE_OSRELEASE,
	KP_FEATURE_ARCH = 6,
	KP_FEATURE_NRCPUS,
	KP_FEATURE_CPUDESC,
	KP_FEATURE_CMDLINE = 11,
	KP_FEATURE_EVENT_DESC,
	KP_FEATURE_GROUP_DESC = 17,
	KP_FEATURE_DIR_FORMAT = 24
};

bool kp_perf_wants_feature(uint64_t feature);
int kp_perf_take_feature(struct kp_perf_data *data, uint64_t feature, struct kp_bytes bytes);
void kp_perf_take_build_id(struct kp_perf_data *data, const struct kp_perf_record *record);

/* records.c. Reads up to this position of the file. */
int kp_perf_read_records(struct kp_perf_data *data, uint64_t end);
/* delay.c. Ending a round takes the samples of the one before it. */
bool kp_perf_must_delay(const struct kp_perf_data *data, const struct kp_perf_record *record);
int kp_perf_delay(struct kp_perf_data *data, const struct kp_perf_record *record);
int kp_perf_end_round(struct kp_perf_data *data);
/* samples.c */
int kp_perf_take_kernel_record(struct kp_perf_data *data, const struct kp_perf_record *record);
