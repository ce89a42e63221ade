/* The stream of records: framing, compression, and the records that perf itself adds. */
#include "formats/perfdata/perfdata.h"

#include <zstd.h>

enum {
	FIRST_TOOL_RECORD = 64,
	ATTR = 64,
	EVENT_TYPE,
	TRACING_DATA,
	BUILD_ID,
	FINISHED_ROUND,
	AUXTRACE = 71,
	EVENT_UPDATE = 78,
	FEATURE = 80,
	COMPRESSED,
	COMPRESSED2 = 83,
	LAST_PLAUSIBLE = 255,
	FIRST_SIMPLEPERF = 32768,
	SIMPLEPERF_EVENT_ID = 32774,
};

#define HEADER_SIZE sizeof(struct perf_event_header)
#define UPDATE_NAME 2
#define INFLATED_SIZE ((size_t)256 << 10)

/* One zstd stream runs through all compressed records, and a record may span two of them. */
struct inflater {
	ZSTD_DStream *stream;
	ZSTD_outBuffer out;
};

/* Takes the header, and gives the record's size; 0 if it can be no record. */
static size_t take_header(struct kp_bytes *bytes, struct kp_perf_record *record)
{
	record->type = kp_take_u32(bytes);
	record->misc = kp_take_u16(bytes);

	/* simpleperf's own records keep the high half of their size where perf has flags. */
	const size_t size = kp_take_u16(bytes) |
			    (record->type >= FIRST_SIMPLEPERF ? (size_t)record->misc << 16 : 0);

	return size >= HEADER_SIZE && record->type &&
			       (record->type & ~(uint32_t)FIRST_SIMPLEPERF) <= LAST_PLAUSIBLE
		       ? size
		       : 0;
}

static int take_attr(struct kp_perf_data *data, struct kp_bytes body)
{
	struct kp_bytes start = body;
	const uint32_t size = (uint32_t)(kp_take_u64(&start) >> 32);
	const struct kp_bytes attr = kp_take(&body, size ? size : PERF_ATTR_SIZE_VER0);

	return kp_perf_add_event(data, attr, body);
}

static void take_old_name(struct kp_perf_data *data, struct kp_bytes body)
{
	const uint64_t config = kp_take_u64(&body);

	for (size_t i = 0; i < data->attrs.length; i++)
		if (data->attrs.items[i].config == config &&
		    data->attrs.items[i].type == PERF_TYPE_TRACEPOINT)
			kp_perf_name_event(data, i, body);
}

static int take_record(struct kp_perf_data *data, const struct kp_perf_record *record)
{
	struct kp_bytes body = record->body;

	if (kp_perf_must_delay(data, record))
		return kp_perf_delay(data, record);
	if (record->type < FIRST_TOOL_RECORD)
		return kp_perf_take_kernel_record(data, record);
	if (record->type == FINISHED_ROUND)
		return kp_perf_end_round(data);
	if (record->type == ATTR)
		return take_attr(data, body);
	if (record->type == EVENT_TYPE)
		take_old_name(data, body);
	if (record->type == BUILD_ID)
		kp_perf_take_build_id(data, record);

	const uint64_t first = kp_take_u64(&body);

	if (record->type == FEATURE)
		return kp_perf_take_feature(data, first, body);
	if (record->type == EVENT_UPDATE && first == UPDATE_NAME) {
		const size_t event = kp_perf_event_by_id(data, kp_take_u64(&body));

		kp_perf_name_event(data, event, body);
	}
	while (record->type == SIMPLEPERF_EVENT_ID && body.left) {
		const uint64_t event = kp_take_u64(&body);

		kp_perf_add_id(data, kp_take_u64(&body), event);
	}
	return 0;
}

static int take_inflated(struct kp_perf_data *data, ZSTD_outBuffer *out)
{
	struct kp_bytes rest = { out->dst, out->pos, false };
	struct kp_perf_record record;

	while (rest.left >= HEADER_SIZE) {
		struct kp_bytes bytes = rest;
		const size_t size = take_header(&bytes, &record);

		if (!size || size > UINT16_MAX)
			return kp_import_corrupt(data->import,
						 "compressed data holds what is no record");
		record.body = kp_take(&bytes, size - HEADER_SIZE);
		if (bytes.overrun)
			break;
		if (take_record(data, &record))
			return -EINVAL;
		rest = bytes;
	}
	memmove(out->dst, rest.at, rest.left);
	out->pos = rest.left;
	return 0;
}

static int inflate(struct kp_perf_data *data, struct inflater *inflater,
		   struct kp_perf_record *record)
{
	const struct kp_bytes packed = record->type == COMPRESSED2
					       ? kp_take(&record->body, kp_take_u64(&record->body))
					       : record->body;
	ZSTD_inBuffer in = { packed.at, packed.left, 0 };

	if (!inflater->stream)
		*inflater = (struct inflater){ ZSTD_createDStream(),
					       { kp_arena_take(&data->report->arena, INFLATED_SIZE),
						 INFLATED_SIZE, 0 } };
	if (packed.overrun || !inflater->stream)
		return kp_import_corrupt(data->import, "a compressed record is too short");
	for (bool was_full = false; in.pos < in.size || was_full;) {
		const size_t ret = ZSTD_decompressStream(inflater->stream, &inflater->out, &in);

		if (ZSTD_isError(ret))
			return kp_import_corrupt(data->import, ZSTD_getErrorName(ret));
		was_full = inflater->out.pos == inflater->out.size;
		if (take_inflated(data, &inflater->out))
			return -EINVAL;
	}
	return 0;
}

/* These two are followed by data that their size leaves out. */
static uint64_t payload_after(const struct kp_perf_record *record)
{
	struct kp_bytes body = record->body;

	if (record->type == AUXTRACE)
		return kp_take_u64(&body);
	return record->type == TRACING_DATA ? ((uint64_t)kp_take_u32(&body) + 7) / 8 * 8 : 0;
}

/* 1 to go on, 0 at the end. */
static int read_record(struct kp_perf_data *data, struct inflater *inflater, uint64_t end)
{
	struct kp_stream *stream = &data->import->stream;
	struct kp_bytes bytes = kp_stream_peek(stream, HEADER_SIZE);
	struct kp_perf_record record;

	if (bytes.left < HEADER_SIZE) {
		data->is_cut |= bytes.left || end != UINT64_MAX;
		return 0;
	}

	const size_t size = take_header(&bytes, &record),
		     wanted = size > UINT16_MAX ? HEADER_SIZE : size;

	if (!size || size > end - stream->position)
		return kp_import_corrupt(data->import, "a record has an impossible type or size");
	record.body = kp_stream_peek(stream, wanted);
	if (record.body.left < wanted) {
		data->is_cut = true;
		return 0;
	}
	kp_take(&record.body, HEADER_SIZE);

	const uint64_t payload = payload_after(&record);

	if (record.type == COMPRESSED || record.type == COMPRESSED2
		    ? inflate(data, inflater, &record)
		    : take_record(data, &record))
		return -EINVAL;
	if (payload > end - stream->position - size)
		return kp_import_corrupt(data->import,
					 "a record's payload runs past the end of the records");
	data->is_cut |= !kp_stream_skip(stream, size + payload);
	return 1;
}

int kp_perf_read_records(struct kp_perf_data *data, uint64_t end)
{
	struct inflater inflater = { 0 };
	int ret = 1;

	while (ret > 0 && data->import->stream.position < end)
		ret = read_record(data, &inflater, end);
	data->is_cut |= inflater.out.pos != 0;
	while (ret >= 0 && (data->this_round.samples.length || data->last_round.samples.length))
		ret = kp_perf_end_round(data);
	kp_arena_deinit(&data->this_round.arena);
	kp_arena_deinit(&data->last_round.arena);
	ZSTD_freeDStream(inflater.stream);
	return KP_MIN(ret, 0);
}
