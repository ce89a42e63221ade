/* The kernel's ring buffers, read together in the order of time. */
#pragma once

#include "core/base/arena.h"
#include "core/sample/record.h"

/* Every event with a ring has these first in its samples, and last in its other records. */
#define KP_RING_SAMPLE_TYPE (PERF_SAMPLE_TID | PERF_SAMPLE_TIME)

struct kp_ring {
	int fd;
	uint32_t tag; /* the caller's */
	size_t wanted_size, least_size, size;
	struct perf_event_mmap_page *page;
	uint64_t read_until;
	bool overflowed;
};

/* All zero is empty. Add the rings, then map them. */
struct kp_rings {
	KP_LIST(struct kp_ring) list;
	struct kp_arena scratch;
	bool overflowed; /* the kernel tells of a loss only with the next record that fits */
};

typedef void kp_record_handler(void *context, const struct kp_ring *ring,
			       struct kp_perf_record *record);

/* Each makes an event fit for a ring. */
void kp_ask_for_records(struct perf_event_attr *attr);
void kp_ask_for_stacks(struct perf_event_attr *attr, uint32_t stack_size);

/* Halves all sizes until they fit the limit on locked memory. */
int kp_rings_map(struct kp_rings *rings);
/* Hands over the records up to this moment of the monotonic clock. */
void kp_rings_drain(struct kp_rings *rings, uint64_t until_ns, kp_record_handler *handle,
		    void *context);
void kp_rings_unmap(struct kp_rings *rings);
