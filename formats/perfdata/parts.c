/*
 * Each thread of 'perf record --threads' writes its own file for the whole recording. They are read
 * side by side, so that mappings come before their samples, and a tid's threads in their order.
 */
#include "formats/perfdata/perfdata.h"

/* A turn takes this much of a file's time. */
#define TURN_NS (10 * KP_MS)

struct cursor {
	struct kp_stream stream;
	struct kp_perf_reader reader;
	struct kp_perf_record next;
	uint64_t time;
	bool has_next;
};

static int advance(struct kp_perf_data *data, struct cursor *cursor)
{
	int ret = cursor->has_next ? kp_perf_take_record(data, &cursor->reader, &cursor->next) : 0;

	ret = ret ? ret : kp_perf_next(&cursor->reader, &cursor->next);
	cursor->has_next = ret > 0;
	if (ret < 0)
		return kp_import_drop_tail(data->import, cursor->reader.name, &cursor->stream);
	if (cursor->has_next)
		cursor->time = kp_perf_time_of(data, &cursor->next);
	else if (cursor->stream.error)
		return kp_fail(&data->import->err, -EIO, "%s: %s", cursor->reader.name,
			       kp_strerror(cursor->stream.error));
	else if (cursor->reader.is_cut)
		kp_import_warn_cut(data->import, cursor->reader.name, &cursor->stream);
	return 0;
}

static int open_part(struct kp_perf_data *data, const struct kp_import_part *part,
		     struct cursor *cursor)
{
	if (part->fd < 0) {
		kp_report_warn(data->report, "%s: %s; its samples are left out", part->name,
			       kp_strerror(part->fd));
		data->import->is_partial = true;
		return 0;
	}
	cursor->stream = kp_stream_of(part->fd, &data->report->arena);
	cursor->reader = (struct kp_perf_reader){ .import = data->import,
						  .name = part->name,
						  .stream = &cursor->stream,
						  .end = UINT64_MAX };
	return advance(data, cursor);
}

static int take_turns(struct kp_perf_data *data, struct cursor *cursors, size_t nr_cursors)
{
	for (;;) {
		uint64_t earliest = UINT64_MAX;

		kp_each_in(cursor, cursors, nr_cursors)
			if (cursor->has_next)
				earliest = KP_MIN(earliest, cursor->time);
		if (earliest == UINT64_MAX)
			return 0;
		kp_each_in(cursor, cursors, nr_cursors)
			while (cursor->has_next && cursor->time <= earliest + TURN_NS)
				if (advance(data, cursor))
					return -EINVAL;
		kp_scene_end_round(&data->scene);
	}
}

int kp_perf_read_parts(struct kp_perf_data *data)
{
	const size_t nr_parts = data->import->parts.length;
	struct cursor *cursors = kp_arena_alloc(&data->report->arena, nr_parts * sizeof(*cursors));
	int ret = 0;

	for (size_t i = 0; !ret && i < nr_parts; i++)
		ret = open_part(data, &data->import->parts.items[i], &cursors[i]);
	ret = ret ? ret : take_turns(data, cursors, nr_parts);
	kp_each_in(cursor, cursors, nr_parts)
		kp_perf_reader_deinit(&cursor->reader);
	return ret;
}
