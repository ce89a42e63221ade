#include "core/sample/record.h"

/* Newer than some systems' headers. */

#define BRANCH_COUNTERS (1U << 19)

#define TIMES (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)
#define TRAILER                                                                        \
	(PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | \
	 PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)

/* The size of the 8-byte fields that these bits stand for. */
static size_t size_of(uint64_t bits)
{
	return sizeof(uint64_t) * (size_t)__builtin_popcountll(bits);
}

static inline uint64_t take_if(uint64_t present, struct kp_bytes *bytes, uint64_t otherwise)
{
	return present ? kp_take_u64(bytes) : otherwise;
}

static inline void take_ids(uint64_t type, struct kp_bytes *bytes, struct kp_sample *sample)
{
	const uint64_t task = take_if(type & PERF_SAMPLE_TID, bytes, UINT64_MAX);

	sample->pid = (uint32_t)task;
	sample->tid = (uint32_t)(task >> 32);
	sample->time = take_if(type & PERF_SAMPLE_TIME, bytes, 0);
	take_if(type & PERF_SAMPLE_ADDR, bytes, 0);
	sample->id = take_if(type & PERF_SAMPLE_ID, bytes, sample->id);
	take_if(type & PERF_SAMPLE_STREAM_ID, bytes, 0);
	sample->cpu = (uint32_t)take_if(type & PERF_SAMPLE_CPU, bytes, KP_NO_ID);
}

static struct kp_bytes take_counters(uint64_t format, struct kp_bytes *bytes)
{
	const size_t size = sizeof(uint64_t) + size_of(format & (PERF_FORMAT_ID | KP_FORMAT_LOST));

	if (!(format & PERF_FORMAT_GROUP))
		return kp_take(bytes, size + size_of(format & TIMES));

	const uint64_t nr_counters = kp_take_u64(bytes);

	kp_take(bytes, size_of(format & TIMES));
	return kp_take_array(bytes, nr_counters, size);
}

bool kp_counter_next(const struct perf_event_attr *attr, struct kp_bytes *counters, uint64_t *value,
		     uint64_t *id)
{
	*value = kp_take_u64(counters);
	if (!(attr->read_format & PERF_FORMAT_GROUP))
		kp_take(counters, size_of(attr->read_format & TIMES));
	*id = take_if(attr->read_format & PERF_FORMAT_ID, counters, 0);
	take_if(attr->read_format & KP_FORMAT_LOST, counters, 0);
	return !counters->overrun;
}

static struct kp_bytes take_branches(uint64_t branch_type, struct kp_bytes *bytes)
{
	const uint64_t nr_branches = kp_take_u64(bytes);

	take_if(branch_type & PERF_SAMPLE_BRANCH_HW_INDEX, bytes, 0);

	const struct kp_bytes branches =
		kp_take_array(bytes, nr_branches, sizeof(struct perf_branch_entry));

	kp_take_array(bytes, nr_branches, size_of(branch_type & BRANCH_COUNTERS));
	return branches;
}

static void take_stack(struct kp_bytes *bytes, struct kp_sample *sample)
{
	const uint64_t room = kp_take_u64(bytes);

	sample->stack = kp_take(bytes, room);

	const uint64_t used = take_if(room, bytes, 0);

	sample->stack.left = KP_MIN(sample->stack.left, used);
}

bool kp_sample_decode(const struct perf_event_attr *attr, const struct kp_perf_record *record,
		      struct kp_sample *sample)
{
	const uint64_t type = attr->sample_type;
	struct kp_bytes bytes = record->body;

	/* Member by member: clearing the whole struct took 6% of an import. */
	sample->counters = sample->chain = sample->branches = (struct kp_bytes){ 0 };
	sample->registers = sample->stack = (struct kp_bytes){ 0 };
	sample->misc = record->misc;
	sample->registers_mask = attr->sample_regs_user;
	sample->id = take_if(type & PERF_SAMPLE_IDENTIFIER, &bytes, 0);
	sample->ip = take_if(type & PERF_SAMPLE_IP, &bytes, 0);
	take_ids(type, &bytes, sample);
	sample->period = take_if(type & PERF_SAMPLE_PERIOD, &bytes, attr->sample_period);
	if (type & PERF_SAMPLE_READ)
		sample->counters = take_counters(attr->read_format, &bytes);
	if (type & PERF_SAMPLE_CALLCHAIN)
		sample->chain = kp_take_array(&bytes, kp_take_u64(&bytes), sizeof(uint64_t));
	if (type & PERF_SAMPLE_RAW)
		kp_take(&bytes, kp_take_u32(&bytes));
	if (type & PERF_SAMPLE_BRANCH_STACK)
		sample->branches = take_branches(attr->branch_sample_type, &bytes);
	sample->registers_abi = take_if(type & PERF_SAMPLE_REGS_USER, &bytes, 0);
	if (sample->registers_abi)
		sample->registers = kp_take(&bytes, size_of(attr->sample_regs_user));
	if (type & PERF_SAMPLE_STACK_USER)
		take_stack(&bytes, sample);
	return !bytes.overrun;
}

bool kp_trailer_decode(const struct perf_event_attr *attr, struct kp_perf_record *record,
		       struct kp_sample *sample)
{
	const uint64_t type = attr->sample_id_all ? attr->sample_type & TRAILER : 0;
	struct kp_bytes trailer = record->body;

	if (trailer.left < size_of(type))
		return false;
	record->body = kp_take(&trailer, trailer.left - size_of(type));
	*sample = (struct kp_sample){ .misc = record->misc };
	take_ids(type, &trailer, sample);
	sample->id = take_if(type & PERF_SAMPLE_IDENTIFIER, &trailer, sample->id);
	return true;
}

bool kp_record_id(const struct perf_event_attr *attr, const struct kp_perf_record *record,
		  uint64_t *id)
{
	const uint64_t type = attr->sample_type;
	const bool at_edge = type & PERF_SAMPLE_IDENTIFIER;
	struct kp_bytes bytes = record->body;

	if (!at_edge && !(type & PERF_SAMPLE_ID))
		return false;
	if (record->type == PERF_RECORD_SAMPLE)
		kp_take(&bytes, at_edge ? 0
					: size_of(type & (PERF_SAMPLE_IP | PERF_SAMPLE_TID |
							  PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR)));
	else if (attr->sample_id_all)
		kp_take(&bytes, bytes.left - sizeof(*id) -
					(at_edge ? 0
						 : size_of(type & (PERF_SAMPLE_STREAM_ID |
								   PERF_SAMPLE_CPU))));
	else
		return false;
	*id = kp_take_u64(&bytes);
	return !bytes.overrun;
}
