#include "formats/perfdata/reader.h"

#define HEADER_SIZE sizeof(struct perf_event_header)
#define INFLATED_SIZE ((size_t)256 << 10)
#define MAX_PAYLOAD_SIZE ((size_t)64 << 20)

/* Takes the header, and gives the record's size; 0 if it can be no record. */
static inline size_t take_header(struct kp_bytes *bytes, struct kp_perf_record *record)
{
	record->type = kp_take_u32(bytes);
	record->misc = kp_take_u16(bytes);

	/* simpleperf's own records keep the high half of their size where perf has flags. */
	const bool is_wide =
		record->type >= KP_SIMPLEPERF_FIRST && record->type <= KP_SIMPLEPERF_LAST;
	const size_t size = kp_take_u16(bytes) | (is_wide ? (size_t)record->misc << 16 : 0);

	return size >= HEADER_SIZE && record->type && record->type <= UINT16_MAX ? size : 0;
}

static int inflate_more(struct kp_perf_reader *reader)
{
	ZSTD_outBuffer *out = &reader->inflated;

	out->pos -= reader->nr_taken;
	memmove(out->dst, (uint8_t *)out->dst + reader->nr_taken, out->pos);
	reader->nr_taken = 0;

	const size_t ret = ZSTD_decompressStream(reader->inflater, out, &reader->packed);

	reader->was_full = out->pos == out->size;
	return ZSTD_isError(ret)
		       ? kp_import_corrupt(reader->import, "compressed data cannot be unpacked")
		       : 0;
}

/* 0 if it takes another compressed record. */
static int next_inflated(struct kp_perf_reader *reader, struct kp_perf_record *record)
{
	for (;;) {
		struct kp_bytes bytes = { (uint8_t *)reader->inflated.dst + reader->nr_taken,
					  reader->inflated.pos - reader->nr_taken, false };
		const size_t size = take_header(&bytes, record);

		if (!bytes.overrun && (!size || size > UINT16_MAX))
			return kp_import_corrupt(reader->import,
						 "compressed data holds what is no record");
		record->body = kp_take(&bytes, size - HEADER_SIZE);
		if (!bytes.overrun) {
			reader->nr_taken += size;
			return 1;
		}
		if (reader->packed.pos == reader->packed.size && !reader->was_full)
			return 0;
		if (inflate_more(reader))
			return -EINVAL;
	}
}

static int start_inflating(struct kp_perf_reader *reader, struct kp_perf_record *record)
{
	const struct kp_bytes packed = record->type == KP_RECORD_COMPRESSED2
					       ? kp_take(&record->body, kp_take_u64(&record->body))
					       : record->body;

	if (!reader->inflater) {
		reader->inflater = ZSTD_createDStream();
		reader->inflated = (ZSTD_outBuffer){ kp_arena_take(&reader->import->report.arena,
								   INFLATED_SIZE),
						     INFLATED_SIZE, 0 };
	}
	if (!reader->inflater)
		return kp_fail(&reader->import->err, -ENOMEM, "%s", kp_strerror(ENOMEM));
	if (packed.overrun)
		return kp_import_corrupt(reader->import, "a compressed record is too short");
	reader->packed = (ZSTD_inBuffer){ packed.at, packed.left, 0 };
	return 0;
}

/* These two are followed by data that their size leaves out. */
static uint64_t payload_after(const struct kp_perf_record *record)
{
	struct kp_bytes body = record->body;

	if (record->type == KP_RECORD_AUXTRACE)
		return kp_take_u64(&body);
	return record->type == KP_RECORD_TRACING_DATA ? ((uint64_t)kp_take_u32(&body) + 7) / 8 * 8
						      : 0;
}

static int next_stored(struct kp_perf_reader *reader, struct kp_perf_record *record)
{
	struct kp_stream *stream = reader->stream;

	reader->is_cut |= !kp_stream_skip(stream, reader->size + reader->payload);
	reader->size = reader->payload = 0;
	if (stream->position >= reader->end)
		return 0;

	const uint64_t room = reader->end - stream->position;
	struct kp_bytes bytes = kp_stream_peek(stream, HEADER_SIZE);

	if (bytes.left < HEADER_SIZE) {
		reader->is_cut |= bytes.left || reader->end != UINT64_MAX;
		return 0;
	}

	const size_t size = take_header(&bytes, record),
		     wanted = size > UINT16_MAX ? HEADER_SIZE : size;

	if (!size || size > room)
		return kp_import_corrupt(reader->import, "a record has an impossible type or size");
	bytes = kp_stream_peek(stream, wanted + HEADER_SIZE);
	record->body = kp_take(&bytes, wanted);
	reader->is_cut |= bytes.overrun;
	if (bytes.overrun)
		return 0;
	kp_take(&record->body, HEADER_SIZE);
	reader->size = size;
	reader->payload = payload_after(record);
	reader->damage_follows =
		bytes.left && size < room && !take_header(&bytes, &(struct kp_perf_record){ 0 });
	return reader->payload <= room - size
		       ? 1
		       : kp_import_corrupt(reader->import,
					   "a record's payload runs past the end of the records");
}

int kp_perf_next(struct kp_perf_reader *reader, struct kp_perf_record *record)
{
	for (;;) {
		int ret = reader->inflater ? next_inflated(reader, record) : 0;

		if (ret)
			return ret;
		ret = next_stored(reader, record);
		reader->is_cut |= !ret && reader->nr_taken < reader->inflated.pos;
		if (ret <= 0 ||
		    (record->type != KP_RECORD_COMPRESSED && record->type != KP_RECORD_COMPRESSED2))
			return ret;
		if (start_inflating(reader, record))
			return -EINVAL;
	}
}

struct kp_bytes kp_perf_payload(struct kp_perf_reader *reader, struct kp_arena *arena)
{
	const size_t wanted = KP_MIN(reader->payload, MAX_PAYLOAD_SIZE);
	size_t size = 0;

	if (!wanted)
		return (struct kp_bytes){ 0 };

	uint8_t *copy = kp_arena_take(arena, wanted);

	kp_stream_skip(reader->stream, reader->size);
	reader->size = 0;
	for (struct kp_bytes block;
	     (block = kp_stream_peek(reader->stream, KP_MIN(wanted - size, UINT16_MAX))).left;
	     kp_stream_skip(reader->stream, block.left)) {
		memcpy(copy + size, block.at, block.left);
		size += block.left;
	}
	reader->payload -= size;
	return (struct kp_bytes){ copy, size, false };
}

void kp_perf_reader_deinit(struct kp_perf_reader *reader)
{
	ZSTD_freeDStream(reader->inflater);
}
