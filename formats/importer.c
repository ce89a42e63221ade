#include "formats/importer.h"

void kp_import_warn_cut(struct kp_import *import)
{
	kp_report_warn(&import->report, "%s is cut short at byte %lu; this is what was whole in it",
		       import->name, import->stream.position);
	for (size_t i = 0; i < import->report.events.length; i++)
		import->report.totals[i].partial = import->report.totals[i].known;
}
