#include "core/sample/ring.h"

#include "core/sample/unwind.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define MOST_MEMORY ((size_t)256 << 20)

struct pending {
	uint64_t time, position;
	const struct kp_ring *ring;
};

void kp_ask_for_records(struct perf_event_attr *attr)
{
	attr->sample_type |= KP_RING_SAMPLE_TYPE;
	attr->sample_id_all = attr->use_clockid = 1;
	attr->clockid = CLOCK_MONOTONIC;
}

void kp_ask_for_stacks(struct perf_event_attr *attr, uint32_t stack_size)
{
	kp_ask_for_records(attr);
	attr->sample_type |= PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	attr->exclude_callchain_user = 1;
	attr->sample_regs_user = KP_UNWIND_REGISTERS;
	attr->sample_stack_user = stack_size;
}

void kp_rings_unmap(struct kp_rings *rings)
{
	kp_each(ring, &rings->list) {
		if (ring->page)
			munmap(ring->page, ring->size + (size_t)getpagesize());
		ring->page = NULL;
	}
	kp_arena_deinit(&rings->scratch);
}

static int map_all(struct kp_rings *rings, uint32_t halvings)
{
	const size_t page_size = (size_t)getpagesize();
	size_t total = 0;

	kp_each(ring, &rings->list)
		total += ring->wanted_size >> halvings;
	if (total > MOST_MEMORY)
		return -ENOMEM;
	kp_each(ring, &rings->list) {
		ring->size =
			KP_MAX(ring->wanted_size >> halvings, KP_MAX(ring->least_size, page_size));

		void *memory = mmap(NULL, page_size + ring->size, PROT_READ | PROT_WRITE,
				    MAP_SHARED, ring->fd, 0);

		if (memory == MAP_FAILED)
			return -errno;
		ring->page = memory;
	}
	return 0;
}

int kp_rings_map(struct kp_rings *rings)
{
	int ret = -ENOMEM;

	for (uint32_t halvings = 0; halvings < 10 && (ret == -ENOMEM || ret == -EPERM); halvings++)
		if ((ret = map_all(rings, halvings)))
			kp_rings_unmap(rings);
	return ret;
}

static const uint8_t *byte_at(const struct kp_ring *ring, uint64_t position)
{
	return (const uint8_t *)ring->page + ring->page->data_offset +
	       (position & (ring->size - 1));
}

/* Records are whole words, so no word wraps. */
#define AT(type, ring, position) (*(const type *)(const void *)byte_at(ring, position))

static int earliest_first(const void *a, const void *b)
{
	const struct pending *left = a, *right = b;

	if (left->time != right->time)
		return left->time < right->time ? -1 : 1;
	return (left->position > right->position) - (left->position < right->position);
}

static void deliver(const struct pending *pending, uint8_t *joined, kp_record_handler *handle,
		    void *context)
{
	const struct kp_ring *ring = pending->ring;
	const struct perf_event_header header =
		AT(struct perf_event_header, ring, pending->position);
	const size_t before_end = ring->size - (pending->position & (ring->size - 1));
	const uint8_t *start = byte_at(ring, pending->position);

	if (header.size > before_end) {
		memcpy(mempcpy(joined, start, before_end), byte_at(ring, 0),
		       header.size - before_end);
		start = joined;
	}
	handle(context, ring,
	       &(struct kp_perf_record){
		       header.type,
		       header.misc,
		       { start + sizeof(header), header.size - sizeof(header), false } });
}

void kp_rings_drain(struct kp_rings *rings, uint64_t until_ns, kp_record_handler *handle,
		    void *context)
{
	KP_LIST(struct pending) queue = { 0 };

	kp_arena_reset(&rings->scratch);
	kp_each(ring, &rings->list) {
		const uint64_t head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);

		while (ring->read_until < head) {
			const struct perf_event_header header =
				AT(struct perf_event_header, ring, ring->read_until);
			const uint64_t time_offset =
				header.type == PERF_RECORD_SAMPLE ? 16U : (header.size - 8U) & ~7U;
			const uint64_t time = AT(uint64_t, ring, ring->read_until + time_offset);

			/* Threads that die at once on two CPUs can write over each other. */
			if (header.size < 24 || header.size % 8 ||
			    header.size > head - ring->read_until || time > until_ns + KP_SECOND) {
				ring->overflowed = true;
				ring->read_until = head;
			} else if (time > until_ns) {
				break;
			} else {
				ring->overflowed |=
					head - ring->page->data_tail + header.size >= ring->size;
				*kp_push(&rings->scratch, &queue) =
					(struct pending){ time, ring->read_until, ring };
				ring->read_until += header.size;
			}
		}
		rings->overflowed |= ring->overflowed;
	}
	if (queue.length)
		qsort(queue.items, queue.length, sizeof(struct pending), earliest_first);

	uint8_t *joined = kp_arena_take(&rings->scratch, UINT16_MAX);

	kp_each(pending, &queue)
		deliver(pending, joined, handle, context);
	kp_each(ring, &rings->list)
		__atomic_store_n(&ring->page->data_tail, ring->read_until, __ATOMIC_RELEASE);
}
