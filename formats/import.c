#include "formats/import.h"

#include "core/report/run.h"

#include <errno.h>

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
	import->stream = kp_stream_of(fd, &report->arena);
	report->totals = kp_counts_new(report);
	report->run_id = kp_arena_format(&report->arena, "%016lx", kp_random());

	const int ret = read_any(import);

	kp_each_in(total, report->totals, report->events.length)
		kp_count_mark_partial(total, import->is_partial);
	return import->stream.error
		       ? kp_fail(&import->err, -EIO, "%s", kp_strerror(import->stream.error))
		       : ret;
}
