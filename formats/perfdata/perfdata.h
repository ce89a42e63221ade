/* Reading perf.data, in file and pipe mode. */
#pragma once

#include "core/sample/scene.h"
#include "formats/perfdata/reader.h"
#include "formats/perfdata/stat.h"

#define KP_MAX_PERF_CPUS 8192
/* A name may spell out all of an event's terms. */
#define KP_PERF_NAME_SIZE 1024
/* Rows times events: some 1 GB. */
#define KP_MAX_PERF_COUNTS (8 << 20)

/* Of the events that perf measures itself, since 6.13; before, they were dummies. */
#define KP_PERF_TYPE_TOOL 0xfffffffe

/* Samples by time, CPU and event, in slices that widen as the recording goes on. */
struct kp_timeline {
	struct kp_arena arena;
	struct kp_index keys, slices;
	KP_LIST(struct kp_hit) sums;
	size_t latest; /* of the sums */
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

/* A sample that waits for the user part of its call chain. */
struct kp_waiting {
	struct kp_sample sample;
	size_t event;
	uint64_t period;
};

/* Such samples and parts, from one stretch of the recording. */
struct kp_deferred {
	struct kp_arena arena;
	struct kp_index cookies;
	KP_LIST(struct kp_bytes) chains; /* by cookie and tid */
	KP_LIST(struct kp_waiting) waiting;
	size_t growth, waiting_size;
};

enum kp_name_source {
	KP_NAME_DESCRIBED, /* for an id, or else a position */
	KP_NAME_UPDATED,   /* for an id */
	KP_NAME_OF_CONFIG, /* for a type and a config */
	KP_NAME_OF_PMU,	   /* for a type */
};

struct kp_perf_name {
	enum kp_name_source source;
	uint64_t first, second;
	const char *text;
};

struct kp_perf_group {
	size_t leader, nr_members;
};

struct kp_event_facts {
	struct kp_bytes cpu_map; /* if it has its own */
	bool has_samples, has_trace;
	bool was_read;	   /* in another event's samples */
	bool is_anonymous; /* perf's own, of which all records have the id 0 */
};

struct kp_unread {
	uint32_t topics;
	struct kp_index unknown_types;
	uint64_t nr_unknown, nr_stack_copies;
};

struct kp_perf_data {
	struct kp_import *import;
	struct kp_report *report;
	struct kp_scene scene;
	struct kp_timeline timeline;
	KP_LIST(struct perf_event_attr) attrs; /* beside the report's events */
	KP_LIST(struct kp_event_facts) facts;  /* likewise */
	KP_LIST(struct kp_perf_name) names;
	KP_LIST(struct kp_perf_group) groups;
	struct kp_index ids, counters;
	KP_LIST(size_t) events;	       /* by id */
	KP_LIST(uint64_t) last_values; /* by counter */
	uint64_t nr_strays, nr_lost_by_event, nr_without_user_part;
	uint64_t branch_depth; /* of the CPU's LBR, or 0 */
	uint64_t last_time;    /* of the last sample that was checked */
	struct kp_round this_round, last_round;
	struct kp_deferred deferred[2]; /* the newer first */
	struct kp_stat stat;
	struct kp_unread unread;
	bool has_samples, has_stack_copies, has_anonymous;
	bool is_cut, has_bad_feature;
};

static inline struct kp_bytes kp_perf_keep(struct kp_arena *arena, struct kp_bytes bytes)
{
	if (bytes.left)
		bytes.at = memcpy(kp_arena_take(arena, bytes.left), bytes.at, bytes.left);
	return bytes;
}

static inline bool kp_perf_is_stat(const struct kp_perf_data *data)
{
	return !data->has_samples && (data->stat.is_announced || data->stat.readings.length);
}

/* events.c. An attr of any size, and the ids by which records name it. */
int kp_perf_add_event(struct kp_perf_data *data, struct kp_bytes attr, struct kp_bytes ids);
void kp_perf_add_id(struct kp_perf_data *data, uint64_t id, size_t event);
size_t kp_perf_event_by_id(const struct kp_perf_data *data, uint64_t id);
/* A lasting copy in valid UTF-8, or NULL if it is empty. */
const char *kp_perf_name_text(struct kp_arena *arena, struct kp_bytes bytes);
void kp_perf_take_unit(struct kp_perf_data *data, size_t event, struct kp_bytes unit);
void kp_perf_take_scale(struct kp_perf_data *data, size_t event, struct kp_bytes scale);
/* Such as duration_time, which perf measures itself. */
bool kp_perf_is_tool_time(const struct kp_perf_data *data, size_t event);
/* Takes the event out of every row, and makes its total null. */
void kp_perf_make_unavailable(struct kp_perf_data *data, size_t event, const char *reason);
/* Gives the events their groups, and the report its clock. */
void kp_perf_finish_events(struct kp_perf_data *data);

/* names.c */
void kp_perf_add_name(struct kp_perf_data *data, enum kp_name_source source, uint64_t first,
		      uint64_t second, struct kp_bytes name);
/* An entry of old perf's table: a config and its name. */
void kp_perf_take_event_type(struct kp_perf_data *data, struct kp_bytes entry);
void kp_perf_name_tracepoints(struct kp_perf_data *data, struct kp_bytes tracing_data);
void kp_perf_take_simpleperf_names(struct kp_perf_data *data, struct kp_bytes meta_info);
/* Gives each event a name of its own. */
void kp_perf_name_events(struct kp_perf_data *data);

/* features.c */
enum kp_feature {
	KP_FEATURE_TRACING_DATA = 1,
	KP_FEATURE_BUILD_ID,
	KP_FEATURE_HOSTNAME,
	KP_FEATURE_OSRELEASE,
	KP_FEATURE_ARCH = 6,
	KP_FEATURE_NRCPUS,
	KP_FEATURE_CPUDESC,
	KP_FEATURE_CMDLINE = 11,
	KP_FEATURE_EVENT_DESC,
	KP_FEATURE_PMU_MAPPINGS = 16,
	KP_FEATURE_GROUP_DESC,
	KP_FEATURE_STAT = 19,
	KP_FEATURE_DIR_FORMAT = 24,
	KP_FEATURE_CPU_PMU_CAPS = 28,
	KP_FEATURE_SIMPLEPERF_FILES = 128,
	KP_FEATURE_SIMPLEPERF_META_INFO,
	KP_FEATURE_SIMPLEPERF_FILES2 = 132,
	KP_NR_FEATURES = 256
};

bool kp_perf_wants_feature(uint64_t feature);
/* A damaged one costs only itself. */
void kp_perf_take_feature(struct kp_perf_data *data, uint64_t feature, struct kp_bytes bytes);
void kp_perf_take_build_id(struct kp_perf_data *data, const struct kp_perf_record *record);

/* records.c. Reads the main file up to this position. */
int kp_perf_read_records(struct kp_perf_data *data, uint64_t end);
int kp_perf_take_record(struct kp_perf_data *data, struct kp_perf_reader *reader,
			const struct kp_perf_record *record);
/* parts.c */
int kp_perf_read_parts(struct kp_perf_data *data);

/* delay.c. Ending a round takes the samples of the one before it. */
bool kp_perf_must_delay(const struct kp_perf_data *data, const struct kp_perf_record *record);
int kp_perf_delay(struct kp_perf_data *data, const struct kp_perf_record *record);
int kp_perf_end_round(struct kp_perf_data *data);

/* samples.c */
int kp_perf_take_kernel_record(struct kp_perf_data *data, const struct kp_perf_record *record);
/* Fails where taking a sample would; if `is_suspect`, also where its end looks overwritten. */
int kp_perf_check_sample(struct kp_perf_data *data, const struct kp_perf_record *record,
			 bool is_suspect);
/* 0 if it has none. */
uint64_t kp_perf_time_of(const struct kp_perf_data *data, const struct kp_perf_record *record);

/* chains.c. Adds a sample to its thread, once its call chain is whole. */
void kp_perf_charge_stack(struct kp_perf_data *data, const struct perf_event_attr *attr,
			  const struct kp_sample *sample, size_t event, uint64_t period);
/* False if the record is too short. */
bool kp_perf_take_user_part(struct kp_perf_data *data, struct kp_bytes body, uint32_t tid);
void kp_perf_finish_chains(struct kp_perf_data *data);

/* stat.c */
int kp_perf_take_stat_record(struct kp_perf_data *data, const struct kp_perf_record *record);
/* Adds empty rows for the CPUs and threads, and tells each counter its CPU's. */
void kp_perf_add_stat_rows(struct kp_perf_data *data);
/* counts.c */
int kp_perf_finish_stat(struct kp_perf_data *data);

/* unread.c */
void kp_perf_pass_over(struct kp_perf_data *data, uint32_t type);
/* Warns of all that was not read, and makes the totals that depend on it null. */
void kp_perf_tell_unread(struct kp_perf_data *data);
