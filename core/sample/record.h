/* The kernel's perf records, from a ring buffer or from a file. */
#pragma once

#include "core/base/bytes.h"

#include <linux/perf_event.h>

#define KP_NO_ID UINT32_MAX
/* Newer than some systems' headers. */
#define KP_FORMAT_LOST (1U << 4)

struct kp_perf_record {
	uint32_t type;
	uint16_t misc;
	struct kp_bytes body; /* after the header */
};

/* A field that the layout lacks is 0, empty or KP_NO_ID. */
struct kp_sample {
	uint64_t ip, time, id, period;
	uint32_t pid, tid, cpu;
	uint16_t misc;
	struct kp_bytes counters; /* see kp_counter_next() */
	struct kp_bytes chain;
	struct kp_bytes branches; /* of struct perf_branch_entry, the latest first */
	uint64_t registers_abi, registers_mask;
	struct kp_bytes registers;
	struct kp_bytes stack;
};

/* False if the record is too short for its layout. */
bool kp_sample_decode(const struct perf_event_attr *attr, const struct kp_perf_record *record,
		      struct kp_sample *sample);
/* The same for the time and ids that end other records. Takes them off the record. */
bool kp_trailer_decode(const struct perf_event_attr *attr, struct kp_perf_record *record,
		       struct kp_sample *sample);
/* The id by which a record names its event, if the layout has one. */
bool kp_record_id(const struct perf_event_attr *attr, const struct kp_perf_record *record,
		  uint64_t *id);
/* Takes the next counter value from a sample's `counters`. */
bool kp_counter_next(const struct perf_event_attr *attr, struct kp_bytes *counters, uint64_t *value,
		     uint64_t *id);
