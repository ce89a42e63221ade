/* Event lists in perf's spelling, turned into what perf_event_open takes. */
#pragma once

#include "core/base/arena.h"
#include "core/base/error.h"

#include <linux/perf_event.h>

#define KP_MAX_EVENTS 128
#define KP_MAX_EVENT_NAME 255
#define KP_SYSFS_PMUS "/sys/bus/event_source/devices"

/* The `type` of an event that only the kernel's accounts have. Its `config` is one of these. */
#define KP_TYPE_WAIT UINT32_C(0x7fffff00)

enum kp_wait {
	KP_WAIT_USER_TIME,
	KP_WAIT_SYSTEM_TIME,
	KP_WAIT_RUN_QUEUE_TIME,
	KP_WAIT_BLOCKED_TIME,
	KP_WAIT_VOLUNTARY_SWITCHES,
	KP_WAIT_INVOLUNTARY_SWITCHES,
	KP_WAIT_READ_BYTES,
	KP_WAIT_WRITE_BYTES
};

/* The first four add up to a thread's life. */
#define KP_NR_LIFE_PARTS 4

static inline bool kp_is_life_part(const struct perf_event_attr *attr)
{
	return attr->type == KP_TYPE_WAIT && attr->config < KP_NR_LIFE_PARTS;
}

struct kp_part {
	const char *pmu;
	uint32_t type;
	bool is_idle; /* it only holds a place on that PMU, and counts nothing */
	uint64_t config, config1, config2;
};

struct kp_event {
	const char *name;    /* as typed: the key in reports */
	const char *problem; /* why it cannot be counted, or NULL */
	const char *pmu;     /* set if it was found in sysfs */
	const char *unit;    /* from sysfs, or NULL */
	const char *scale;   /* from sysfs, or NULL */
	struct perf_event_attr attr;
	/* If it means several PMUs: all the core types, or machine-wide ones. */
	KP_LIST(struct kp_part) parts;
	uint32_t braces;    /* which {group} holds it, from 1; or 0 */
	bool requested;	    /* by the user, rather than by default */
	bool machine_wide;  /* its PMU cannot tell tasks apart */
	bool fires_in_user; /* a tracepoint that user-only counting sees */
	bool on_core;	    /* `pmu` is that of the CPU's cores, or of one core type */
	bool whole_core;    /* it counts the core's other hardware thread too */
	bool is_packed;	    /* a field of Intel's top-down register */
	bool leads_packed;  /* the slots event that such fields in its braces need */
};

struct kp_part kp_part_of(const struct kp_event *event);
/* NULL if the event has no part on this PMU. */
const struct kp_part *kp_part_for(const struct kp_event *event, uint32_t pmu_type);
void kp_part_apply(const struct kp_part *part, struct perf_event_attr *attr);
/* The PMU that an encoding names. 0 for a generic event that names none. */
uint32_t kp_pmu_type(uint32_t type, uint64_t config);

struct kp_pfm_query;

/* Where names are looked up. NULL members mean this machine's sysfs and tracefs, and no libpfm4. */
struct kp_event_sources {
	const char *pmus;
	const char *tracing;
	void (*ask_pfm)(struct kp_pfm_query *queries, size_t nr_queries);
};

struct kp_events {
	struct kp_event *items;
	size_t length;
	size_t capacity;
};

struct kp_preset {
	const char *name;
	const char *events;
};

extern const struct kp_preset kp_presets[];
extern const size_t kp_nr_presets;

/*
 * An empty list means @default. A bad event is kept, with its `problem`; a fault in the list's own
 * syntax goes to `warnings`. Everything is allocated from `arena`.
 */
void kp_events_parse(const char *list, const struct kp_event_sources *sources,
		     struct kp_arena *arena, struct kp_events *events, struct kp_strings *warnings);

/* perf's names that the headers of older distributions lack. */
#define PERF_COUNT_SW_CGROUP_SWITCHES 11
#ifndef PERF_PMU_TYPE_SHIFT
#define PERF_PMU_TYPE_SHIFT 32
#define PERF_HW_EVENT_MASK 0xffffffff
#endif
