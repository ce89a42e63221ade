/* The records of a recording, its timeline of contexts, and its GPU ticks as CPU time. */
#include "formats/i915/i915.h"

#include <stdlib.h>

enum {
	REPORT = 1,
	REPORTS_LOST,
	BUFFER_LOST,
	VERSION = 65536,
	DEVICE,
	TOPOLOGY,
	CORRELATION
};

#define HEADER_SIZE 8
#define REPORT_SIZE 256
#define LEAP 4
#define CORRELATION_WRAP (INT64_C(1) << 36)
#define MAX_CONTEXTS 100000

struct correlation {
	int64_t cpu_ns, ticks;
};

struct recording {
	struct kp_import *import;
	struct kp_report *report;
	struct kp_gpu gpu;
	KP_LIST(struct correlation) correlations;
	uint8_t last[REPORT_SIZE];
	bool has_report, item_is_open, is_cut;
	bool is_dump; /* of the recorder's circular buffer, which has lost the first correlation */
	uint64_t largest_change;
	uint32_t shift;	   /* ticks are timestamps shifted right by this */
	int64_t timestamp; /* of the last report, widened */
	uint64_t nr_lost, nr_unknown;
};

static uint64_t word_at(const uint8_t *report, size_t offset)
{
	uint32_t word;

	memcpy(&word, report + offset, sizeof(word));
	return word;
}

static uint64_t change_of(const struct kp_gpu_counter *counter, const uint8_t *earlier,
			  const uint8_t *later)
{
	const uint64_t high =
		counter->high ? (uint64_t)later[counter->high] - earlier[counter->high] : 0;

	return ((high << 32) + word_at(later, counter->low) - word_at(earlier, counter->low)) &
	       ((UINT64_C(1) << (counter->high ? 40 : 32)) - 1);
}

static int64_t context_of(const struct kp_gpu *gpu, const uint8_t *report)
{
	const uint32_t generation = gpu->platform->generation;
	const bool is_valid =
		generation >= 12 ||
		(generation > 7 && word_at(report, 0) >> (generation == 8 ? 25 : 16) & 1);

	return is_valid && word_at(report, 8) != UINT32_MAX ? (int64_t)word_at(report, 8) : KP_NONE;
}

/* How far a timestamp is from the latest correlation, the short way round. */
static int64_t distance_from(const struct recording *recording, uint64_t timestamp, uint32_t shift)
{
	return (int32_t)(uint32_t)(timestamp - ((uint64_t)recording->correlations
							.items[recording->correlations.length - 1]
							.ticks
						<< shift));
}

static void choose_shift(struct recording *recording, uint64_t timestamp)
{
	const char *chipset = recording->gpu.platform->chipset;

	/* For Meteor Lake IGT changed its mind, so the file must tell. */
	if (kp_equal(chipset, "MTL") && recording->correlations.length)
		recording->shift = labs(distance_from(recording, timestamp, 1)) <
				   2 * labs(distance_from(recording, timestamp, 0));
	else
		recording->shift = kp_equal(chipset, "ACM");
}

/* The widened timestamp that is nearest to the latest correlation. */
static int64_t nearest_to(const struct recording *recording, uint64_t timestamp)
{
	return recording->correlations.items[recording->correlations.length - 1].ticks *
		       (1 << recording->shift) +
	       distance_from(recording, timestamp, recording->shift);
}

/* Until there is a correlation, they count from the first report. */
static void widen_timestamp(struct recording *recording, uint64_t timestamp)
{
	if (recording->has_report)
		recording->timestamp += (uint32_t)(timestamp - word_at(recording->last, 4));
	else
		choose_shift(recording, timestamp);
	if (!recording->correlations.length)
		return;

	/* The correlations reveal a wrap that fell between two reports. */
	const int64_t nearest = nearest_to(recording, timestamp);

	if (!recording->has_report || nearest > recording->timestamp)
		recording->timestamp = nearest;
}

/* Moves the reports that came before the first correlation to their place beside it. */
static void anchor_items(struct recording *recording)
{
	const uint64_t timestamp = word_at(recording->last, 4);

	choose_shift(recording, timestamp);

	const int64_t offset = nearest_to(recording, timestamp) - recording->timestamp;

	recording->timestamp += offset;
	kp_each(item, &recording->report->contexts) {
		item->start_ns += offset;
		item->end_ns += offset;
	}
}

/* An item ends at the first report of another context, which also starts the next. */
static void take_report(struct recording *recording, const uint8_t *now)
{
	struct kp_report *report = recording->report;
	const struct kp_gpu *gpu = &recording->gpu;
	const int64_t start = recording->timestamp;

	widen_timestamp(recording, word_at(now, 4));
	if (recording->has_report && !recording->item_is_open &&
	    report->contexts.length < MAX_CONTEXTS) {
		struct kp_row *item = kp_row_add(report, &report->contexts);

		item->id = context_of(gpu, recording->last);
		item->start_ns = start;
		recording->item_is_open = true;
		if (report->contexts.length == MAX_CONTEXTS)
			kp_report_warn(report,
				       "only the first %d timeline items have rows; the totals "
				       "cover them all",
				       MAX_CONTEXTS);
	}

	struct kp_row *item = recording->item_is_open
				      ? &report->contexts.items[report->contexts.length - 1]
				      : NULL;

	for (size_t i = 0; recording->has_report && i < gpu->nr_counters; i++) {
		const struct kp_count change = {
			.value = change_of(&gpu->counters[i], recording->last, now), .known = true
		};

		recording->largest_change = KP_MAX(recording->largest_change, change.value);
		kp_count_add(&report->totals[i], &change);
		if (item)
			kp_count_add(&item->counts[i], &change);
	}
	if (item) {
		item->end_ns = recording->timestamp;
		recording->item_is_open = item->id == context_of(gpu, now);
	}
	memcpy(recording->last, now, REPORT_SIZE);
	recording->has_report = true;
}

static int take_correlation(struct recording *recording, struct kp_bytes body)
{
	const struct correlation *previous =
		recording->correlations.length
			? &recording->correlations.items[recording->correlations.length - 1]
			: NULL;
	const uint64_t cpu_ns = kp_take_u64(&body), ticks = kp_take_u64(&body);
	struct correlation next = { (int64_t)cpu_ns, (int64_t)ticks };

	if (body.overrun || cpu_ns > INT64_MAX / 2 || ticks > INT64_MAX / 16)
		return kp_import_corrupt(recording->import,
					 "a correlation is too short or too large");
	if (previous && next.ticks < previous->ticks)
		next.ticks = previous->ticks +
			     (int64_t)((ticks - (uint64_t)previous->ticks) % CORRELATION_WRAP);
	if (previous && next.cpu_ns < previous->cpu_ns)
		return kp_import_corrupt(recording->import, "its CPU time runs backwards");
	if (!previous || next.ticks > previous->ticks)
		*kp_push(&recording->report->arena, &recording->correlations) = next;
	if (!previous && recording->has_report) {
		recording->is_dump = true;
		anchor_items(recording);
	}
	return 0;
}

static int take_device(struct recording *recording, struct kp_bytes body)
{
	const struct kp_gpu *gpu = &recording->gpu;
	struct kp_report *report = recording->report;

	if (kp_gpu_take_device(&recording->gpu, body, &recording->import->err))
		return -EINVAL;
	kp_each_in(counter, gpu->counters, gpu->nr_counters)
		kp_report_add_event(
			report,
			&(struct kp_column){ .name = kp_arena_copy(&report->arena, counter->name),
					     .status = "counted",
					     .source = "i915-perf",
					     .unit = "count",
					     .group = KP_NONE });
	report->target = kp_arena_format(&report->arena, "GPU 0x%04x (%s), metric set %s", gpu->id,
					 gpu->platform->chipset, gpu->metric_set);
	return 0;
}

static bool is_known(uint32_t type)
{
	return (type >= REPORT && type <= BUFFER_LOST) || (type >= VERSION && type <= CORRELATION);
}

static int take_record(struct recording *recording, uint32_t type, struct kp_bytes body)
{
	struct kp_import *import = recording->import;
	const uint32_t version = type == VERSION ? kp_take_u32(&body) : 1;

	if (version != 1)
		return kp_fail(
			&import->err, -EINVAL,
			"it is version %u of the i915-perf format; only version 1 is supported",
			version);
	if (type == DEVICE)
		return take_device(recording, body);
	if (type == CORRELATION)
		return take_correlation(recording, body);
	if (type == TOPOLOGY && !kp_gpu_take_topology(&recording->gpu, body))
		return kp_import_corrupt(import, "its topology does not fit its record");
	if (type == REPORT && !recording->gpu.platform)
		return kp_import_corrupt(import, "a report comes before the device");
	if (type == REPORT && body.left != REPORT_SIZE)
		return kp_import_corrupt(import, "a report has the wrong size for its format");
	if (type == REPORT)
		take_report(recording, body.at);
	recording->nr_lost += type == REPORTS_LOST || type == BUFFER_LOST;
	recording->nr_unknown += !is_known(type);
	return 0;
}

/* Takes it, and gives the record's size; 0 if it can be no record's header. */
static uint32_t take_header(struct kp_bytes *bytes, uint32_t *type)
{
	*type = kp_take_u32(bytes);

	const uint32_t size = kp_take_u32(bytes) >> 16;

	return size >= HEADER_SIZE && *type && *type < 2 * VERSION ? size : 0;
}

/* Damage that begins within a report makes its later counters leap. */
static bool runs_into_damage(const struct recording *recording, struct kp_bytes body,
			     struct kp_bytes next)
{
	if (body.left != REPORT_SIZE || !recording->has_report || !next.left ||
	    take_header(&next, &(uint32_t){ 0 }))
		return false;
	kp_each_in(counter, recording->gpu.counters, recording->gpu.nr_counters)
		if (change_of(counter, recording->last, body.at) / LEAP > recording->largest_change)
			return true;
	return false;
}

static int read_records(struct recording *recording)
{
	struct kp_import *import = recording->import;
	struct kp_stream *stream = &import->stream;

	for (struct kp_bytes header; (header = kp_stream_peek(stream, HEADER_SIZE)).left;) {
		uint32_t type;
		const uint32_t size = take_header(&header, &type);
		struct kp_bytes next = kp_stream_peek(stream, size + HEADER_SIZE),
				body = kp_take(&next, size);

		recording->is_cut = header.overrun || body.overrun;
		if (recording->is_cut)
			break;
		if (!size)
			return kp_import_corrupt(import, "a record has an impossible type or size");
		kp_take(&body, HEADER_SIZE);
		if (type == REPORT && runs_into_damage(recording, body, next))
			return kp_import_corrupt(import, "a report runs into what is no record");
		if (take_record(recording, type, body))
			return -EINVAL;
		/* The recorder's last record is a correlation. */
		recording->is_cut = type != CORRELATION ||
				    (recording->correlations.length < 2 && !recording->is_dump);
		kp_stream_skip(stream, size);
	}
	return recording->gpu.platform ? 0
				       : kp_fail(&import->err, -EINVAL,
						 "the file is cut short before its device record");
}

static int read_whole_part(struct recording *recording)
{
	struct kp_import *import = recording->import;

	if (read_records(recording) &&
	    (!recording->has_report || kp_import_drop_tail(import, import->name, &import->stream)))
		return -EINVAL;
	/* The file does not say, and this is the recorder's default. */
	recording->report->clock = "monotonic";
	if (recording->correlations.length || !recording->has_report)
		return 0;
	if (kp_equal(recording->gpu.platform->chipset, "MTL"))
		return kp_fail(
			&import->err, -EINVAL,
			"the file ends before its first correlation, without which this GPU's "
			"timestamps have no known unit");
	recording->report->clock = "elapsed";
	kp_push(&recording->report->arena, &recording->correlations);
	kp_report_warn(recording->report,
		       "no correlation gives its CPU time, so times count from the first report");
	return 0;
}

/* Between the correlations around it; past the ends, along the nearest two. */
static int64_t cpu_time_of(const struct recording *recording, int64_t timestamp, size_t *at)
{
	const struct correlation *points = recording->correlations.items;
	const int64_t ticks = timestamp >> recording->shift;
	__int128 ns = KP_SECOND, per_ticks = recording->gpu.timestamp_hz;

	while (*at + 2 < recording->correlations.length && points[*at + 1].ticks <= ticks)
		++*at;
	if (recording->correlations.length > 1) {
		ns = points[*at + 1].cpu_ns - points[*at].cpu_ns;
		per_ticks = points[*at + 1].ticks - points[*at].ticks;
	}

	const __int128 time = points[*at].cpu_ns + (ticks - points[*at].ticks) * ns / per_ticks;

	return (int64_t)KP_MIN(KP_MAX(time, 0), INT64_MAX);
}

int kp_import_i915(struct kp_import *import)
{
	struct kp_report *report = &import->report;
	struct recording recording = { .import = import, .report = report };
	struct kp_gpu_metrics metrics = { 0 };
	size_t at = 0;

	if (read_whole_part(&recording) ||
	    (import->metrics && kp_gpu_read_metrics(import, &recording.gpu, &metrics)))
		return -EINVAL;
	report->nr_processes = 0;
	report->lost_records = (int64_t)recording.nr_lost;
	kp_each(item, &report->contexts) {
		if (kp_gpu_evaluate(import, &recording.gpu, &metrics,
				    (uint64_t)(item->end_ns - item->start_ns) >> recording.shift,
				    item))
			return -EINVAL;
		item->start_ns = cpu_time_of(&recording, item->start_ns, &at);
		item->end_ns = cpu_time_of(&recording, item->end_ns, &at);
		report->process.elapsed_ns = item->end_ns - report->contexts.items->start_ns;
	}
	kp_each_in(total, report->totals, report->contexts.length ? 0 : report->events.length)
		*total = (struct kp_count){ .reason = "the recording has fewer than two reports" };
	if (recording.nr_lost)
		kp_report_warn(report,
			       "the GPU lost reports %lu times; the work of those gaps is given to "
			       "the context before each",
			       recording.nr_lost);
	if (recording.nr_unknown)
		kp_report_warn(report, "%lu records of unknown types are not read",
			       recording.nr_unknown);
	if (recording.is_cut)
		kp_import_warn_cut(import, import->name, &import->stream);
	return 0;
}
