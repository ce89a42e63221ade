#include "formats/importer.h"

void kp_import_warn_cut(struct kp_import *import, const char *name, const struct kp_stream *stream)
{
	kp_report_warn(&import->report, "%s is cut short at byte %lu; this is what was whole in it",
		       name, stream->position);
	import->is_partial = true;
}

int kp_import_drop_tail(struct kp_import *import, const char *name, struct kp_stream *stream)
{
	const uint64_t position = stream->position;

	if (!import->damage)
		return -EINVAL;
	/* Reading on also spares a recorder that writes to a pipe its SIGPIPE. */
	kp_stream_skip(stream, UINT64_MAX);
	kp_report_warn(
		&import->report,
		"%s is damaged at byte %lu of %lu, where %s; this is what was whole before it",
		name, position, stream->position, import->damage);
	import->damage = NULL;
	import->is_partial = true;
	return 0;
}
