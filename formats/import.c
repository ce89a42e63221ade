#include "formats/import.h"

#include "core/report/run.h"

#include <errno.h>
#include <unistd.h>

#define WINDOW_SIZE ((size_t)256 << 10)

struct kp_bytes kp_stream_peek(struct kp_stream *stream, size_t size)
{
	if (stream->end - stream->start < size) {
		memmove(stream->window, stream->window + stream->start,
			stream->end - stream->start);
		stream->end -= stream->start;
		stream->start = 0;
	}
	while (stream->end - stream->start < size) {
		const ssize_t got =
			read(stream->fd, stream->window + stream->end, WINDOW_SIZE - stream->end);

		if (got < 0)
			stream->error = errno;
		if (got <= 0)
			break;
		stream->end += (size_t)got;
	}
	return (struct kp_bytes){ stream->window + stream->start,
				  KP_MIN(size, stream->end - stream->start), false };
}

bool kp_stream_skip(struct kp_stream *stream, uint64_t size)
{
	while (size && kp_stream_peek(stream, 1).left) {
		const size_t step = KP_MIN(size, stream->end - stream->start);

		stream->start += step;
		stream->position += step;
		size -= step;
	}
	return !size;
}

void kp_import_warn_cut(struct kp_import *import)
{
	kp_report_warn(&import->report, "%s is cut short at byte %lu; this is what was whole in it",
		       import->name, import->stream.position);
	for (size_t i = 0; i < import->report.events.length; i++)
		import->report.totals[i].partial = import->report.totals[i].known;
}

static bool starts_with(struct kp_stream *stream, const char *magic)
{
	const struct kp_bytes head = kp_stream_peek(stream, 8);

	return head.left == 8 && !memcmp(head.at, magic, 8);
}

static int read_any(struct kp_import *import)
{
	struct kp_stream *stream = &import->stream;

	if (starts_with(stream, "PERFILE2"))
		return import->metrics ? kp_fail(&import->err, -EINVAL,
						 "it is a perf.data file, and --metrics is for "
						 "i915-perf recordings")
				       : kp_import_perf_data(import);
	if (starts_with(stream, "\0\0\1\0\0\0\x10\0"))
		return kp_import_i915(import);
	if (starts_with(stream, "2ELIFREP") || starts_with(stream, "\0\1\0\0\0\0\0\x10"))
		return kp_fail(&import->err, -EINVAL,
			       "it was recorded on a big-endian machine, which is not supported");
	if (starts_with(stream, "PERFFILE") ||
	    (kp_stream_peek(stream, 8).left == 8 &&
	     !memcmp(kp_stream_peek(stream, 8).at, "PERFILE", 7)))
		return kp_fail(&import->err, -EINVAL,
			       "it is another version of perf.data; only version 2 (PERFILE2) is "
			       "supported");
	return kp_fail(&import->err, -EINVAL, "%s",
		       kp_stream_peek(stream, 1).left
			       ? "it is neither a perf.data file nor an i915-perf recording"
			       : "the file is empty");
}

int kp_import(struct kp_import *import, int fd)
{
	struct kp_report *report = &import->report;

	kp_report_init(report, "import");
	import->stream = (struct kp_stream){ .fd = fd,
					     .window = kp_arena_take(&report->arena, WINDOW_SIZE) };
	report->totals = kp_counts_new(report);
	report->run_id = kp_arena_format(&report->arena, "%016lx", kp_random());

	const int ret = read_any(import);

	return import->stream.error
		       ? kp_fail(&import->err, -EIO, "%s", kp_strerror(import->stream.error))
		       : ret;
}
