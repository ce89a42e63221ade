/* The header and the sections that it points to, and the report at the end. */
#include "core/base/sys.h"
#include "formats/perfdata/perfdata.h"

#include <sys/stat.h>
#include <unistd.h>

#define PIPE_HEADER_SIZE 16
#define OLD_HEADER_SIZE 72
#define HEADER_SIZE 104
#define EVENT_TYPE_SIZE 72
#define MAX_SECTION_SIZE (UINT64_C(256) << 20)

struct section {
	uint64_t offset, size;
};

struct file {
	struct kp_perf_data *data;
	struct kp_arena arena;
	uint64_t size;
};

static struct section take_section(struct kp_bytes *bytes)
{
	const uint64_t offset = kp_take_u64(bytes);

	return (struct section){ offset, kp_take_u64(bytes) };
}

/* Overrun if the file does not hold all of it. */
static struct kp_bytes load(struct file *file, struct section section)
{
	if (section.offset > file->size ||
	    section.size > KP_MIN(file->size - section.offset, MAX_SECTION_SIZE))
		return (struct kp_bytes){ .overrun = true };

	uint8_t *bytes = kp_arena_take(&file->arena, section.size);

	return (struct kp_bytes){ bytes, section.size,
				  pread(file->data->import->stream.fd, bytes, section.size,
					(off_t)section.offset) != (ssize_t)section.size };
}

static int read_attrs(struct file *file, struct section section, uint64_t entry_size)
{
	struct kp_import *import = file->data->import;
	struct kp_bytes entries = load(file, section);
	uint64_t ids_size = 0;

	if (entries.overrun)
		return kp_fail(
			&import->err, -EINVAL,
			"the file is cut short or corrupt: it does not hold its list of events");
	if (entry_size < PERF_ATTR_SIZE_VER0 + sizeof(struct section) || !section.size ||
	    section.size % entry_size)
		return kp_import_corrupt(import, "the size of its list of events is wrong");
	while (entries.left) {
		const struct kp_bytes attr = kp_take(&entries, entry_size - sizeof(struct section)),
				      ids = load(file, take_section(&entries));

		ids_size += ids.left;
		if (ids.overrun || ids_size > file->size)
			return kp_import_corrupt(import, "an event's ids lie outside the file");
		if (kp_perf_add_event(file->data, attr, ids))
			return -EINVAL;
	}
	return 0;
}

static void read_event_types(struct file *file, struct section section)
{
	for (struct kp_bytes entries = load(file, section); entries.left >= EVENT_TYPE_SIZE;)
		kp_perf_take_event_type(file->data, kp_take(&entries, EVENT_TYPE_SIZE));
}

static bool has_feature(struct kp_bytes bits, uint64_t feature)
{
	return feature / 8 < bits.left && bits.at[feature / 8] >> feature % 8 & 1;
}

/* Their table follows the records, with a section for each bit. */
static void read_features(struct file *file, struct kp_bytes bits, uint64_t offset)
{
	for (uint64_t feature = 0; feature < KP_NR_FEATURES; feature++) {
		if (!has_feature(bits, feature))
			continue;

		struct kp_bytes entry =
			load(file, (struct section){ offset, sizeof(struct section) });
		const struct section section = take_section(&entry);

		offset += sizeof(struct section);
		if (!entry.overrun && (!section.offset || (section.offset | section.size) >> 48))
			file->data->has_bad_feature = true;
		else if (entry.overrun || section.offset + section.size > file->size)
			file->data->is_cut = true;
		else if (kp_perf_wants_feature(feature))
			kp_perf_take_feature(file->data, feature, load(file, section));
	}
}

/* Some features tell by their presence alone. */
static int note_features(struct kp_perf_data *data, struct kp_bytes bits)
{
	data->stat.is_announced = has_feature(bits, KP_FEATURE_STAT);
	if (has_feature(bits, KP_FEATURE_SIMPLEPERF_FILES) ||
	    has_feature(bits, KP_FEATURE_SIMPLEPERF_FILES2))
		kp_perf_pass_over(data, KP_SIMPLEPERF_SYMBOL);
	if (has_feature(bits, KP_FEATURE_DIR_FORMAT) && !data->import->parts.length)
		return kp_fail(
			&data->import->err, -EINVAL,
			"it is from 'perf record --threads', and its samples are in the files "
			"data.N beside it: import a directory that holds them all");
	return 0;
}

static int read_file(struct kp_perf_data *data, struct kp_bytes header, uint64_t header_size)
{
	struct kp_import *import = data->import;
	struct file file = { .data = data };
	struct stat status = { 0 };
	const uint64_t entry_size = kp_take_u64(&header);
	const struct section attrs = take_section(&header), records = take_section(&header),
			     event_types = take_section(&header);
	const struct kp_bytes features =
		kp_take(&header, KP_MIN(header_size, HEADER_SIZE) - OLD_HEADER_SIZE);

	if (header.overrun)
		return kp_fail(&import->err, -EINVAL, "the file is cut short within its header");
	if (records.offset < header_size || records.offset > INT64_MAX || records.size > INT64_MAX)
		return kp_import_corrupt(import,
					 "its header puts the records in an impossible place");
	fstat(import->stream.fd, &status);
	file.size = (uint64_t)status.st_size;

	int ret = read_attrs(&file, attrs, entry_size);

	ret = ret ? ret : note_features(data, features);
	read_event_types(&file, event_types);
	/* perf writes the size last, so a recorder that was killed leaves 0. */
	data->is_cut = !records.size;
	if (!ret && records.size)
		read_features(&file, features, records.offset + records.size);
	kp_arena_deinit(&file.arena);
	data->is_cut |= !kp_stream_skip(&import->stream, records.offset);
	return ret ? ret
		   : kp_perf_read_records(data, records.size ? records.offset + records.size
							     : UINT64_MAX);
}

/* File mode points back and forth, so a pipe is copied to a temporary file first. */
static FILE *spool(struct kp_stream *stream)
{
	FILE *copy = tmpfile();
	bool failed = !copy;

	for (struct kp_bytes block; !failed && (block = kp_stream_peek(stream, 1 << 16)).left;
	     kp_stream_skip(stream, block.left))
		failed = fwrite(block.at, 1, block.left, copy) != block.left;
	if (failed || fseek(copy, 0, SEEK_SET))
		stream->error = errno;
	else
		*stream = (struct kp_stream){ .fd = fileno(copy), .window = stream->window };
	return copy;
}

static int read_all(struct kp_perf_data *data)
{
	struct kp_stream *stream = &data->import->stream;
	struct kp_bytes header = kp_stream_peek(stream, PIPE_HEADER_SIZE);

	kp_take_u64(&header);

	const uint64_t size = kp_take_u64(&header);

	if (size == PIPE_HEADER_SIZE)
		return kp_stream_skip(stream, size) ? kp_perf_read_records(data, UINT64_MAX) : 0;
	if (!header.overrun && (size < OLD_HEADER_SIZE || size > UINT16_MAX))
		return kp_import_corrupt(data->import, "the size of its header is wrong");

	FILE *copy = lseek(stream->fd, 0, SEEK_CUR) < 0 ? spool(stream) : NULL;

	header = kp_stream_peek(stream, HEADER_SIZE);
	kp_take(&header, PIPE_HEADER_SIZE);

	const int ret = read_file(data, header, size);

	if (copy)
		fclose(copy);
	return ret;
}

/* A whole machine has many threads that never ran, so only those with samples stay. */
static void finish_threads(struct kp_perf_data *data)
{
	struct kp_report *report = data->report;
	const int64_t first_ns = (int64_t)data->timeline.first_ns,
		      last_ns = (int64_t)data->timeline.last_ns;
	size_t nr_kept = 0;

	kp_tasks_settle(&data->scene.tasks);
	data->scene.spaces.last_time = KP_MAX(data->scene.spaces.last_time, (uint64_t)last_ns);
	kp_scene_name_stacks(&data->scene);
	kp_each(row, &report->threads) {
		if (!row->profile.length)
			continue;
		kp_each_in(count, row->counts, report->events.length)
			*count = count->absent ? KP_NO_SAMPLES : *count;
		row->name = row->name || row->tid ? row->name : "swapper";
		row->start_ns = last_ns ? KP_MAX(row->start_ns, first_ns) : KP_NONE;
		row->end_ns = last_ns ? KP_MAX(row->end_ns == KP_NONE ? last_ns : row->end_ns,
					       row->start_ns)
				      : KP_NONE;
		report->threads.items[nr_kept++] = *row;
	}
	report->threads.length = nr_kept;
	report->nr_processes = kp_count_processes(report);
	if (last_ns)
		report->process.elapsed_ns = last_ns - first_ns;
}

static void add_warnings(struct kp_perf_data *data)
{
	struct kp_report *report = data->report;
	/* Newer perf repeats the losses that the kernel reported, event by event. */
	const uint64_t nr_lost =
		KP_MIN(KP_MAX(data->scene.nr_lost, data->nr_lost_by_event), INT64_MAX);

	report->lost_records = kp_perf_is_stat(data) ? KP_NONE : (int64_t)nr_lost;
	data->import->is_partial |= nr_lost || data->nr_strays || data->has_bad_feature;
	if (nr_lost)
		kp_report_warn(report, "%lu records were lost while recording", nr_lost);
	if (data->nr_strays)
		kp_report_warn(report, "%lu %s belong to no known event, and are left out",
			       data->nr_strays, kp_perf_is_stat(data) ? "counts" : "samples");
	if (data->scene.was_throttled)
		kp_report_warn(report, "the kernel throttled sampling for part of the recording");
	if (data->has_bad_feature)
		kp_report_warn(
			report,
			"%s is damaged in the sections that describe the recording; names of "
			"events and functions may be missing",
			data->import->name);
	else if (data->is_cut)
		kp_import_warn_cut(data->import, data->import->name, &data->import->stream);
}

static void finish_samples(struct kp_perf_data *data)
{
	struct kp_report *report = data->report;

	finish_threads(data);
	kp_timeline_finish(&data->timeline, report);
	kp_report_balance(report, memcpy(kp_counts_new(report), report->totals,
					 report->events.length * sizeof(struct kp_count)));
	if (data->stat.readings.length)
		kp_perf_pass_over(data, KP_RECORD_STAT);
}

static int finish(struct kp_perf_data *data)
{
	kp_perf_name_events(data);
	kp_perf_finish_events(data);
	if (!kp_perf_is_stat(data))
		finish_samples(data);
	else if (kp_perf_finish_stat(data))
		return -E2BIG;
	add_warnings(data);
	kp_perf_tell_unread(data);
	return 0;
}

int kp_import_perf_data(struct kp_import *import)
{
	struct kp_report *report = &import->report;
	struct kp_perf_data data = { .import = import, .report = report };

	kp_scene_init(&data.scene, report, false);
	data.scene.spaces.cache = import->symbol_cache;

	int ret = read_all(&data);

	if (!ret && !data.attrs.length)
		ret = kp_fail(&import->err, -EINVAL,
			      "the file is cut short before its first event");
	if (!ret && import->parts.length)
		ret = kp_perf_read_parts(&data);
	while (!ret && (data.this_round.samples.length || data.last_round.samples.length))
		ret = kp_perf_end_round(&data);
	kp_arena_deinit(&data.this_round.arena);
	kp_arena_deinit(&data.last_round.arena);
	kp_perf_finish_chains(&data);
	ret = ret ? ret : finish(&data);
	kp_arena_deinit(&data.timeline.arena);
	kp_scene_deinit(&data.scene);
	return ret;
}
