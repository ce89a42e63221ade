#include "formats/exports.h"
#include "formats/html/page.h"
#include "formats/perfetto.h"
#include "formats/summary/summary.h"
#include "tests/fuzz/fuzz.h"

static void write_every_way(const struct kp_report *report, enum kp_grouping by, FILE *nowhere)
{
	static void (*const writers[])(const struct kp_export *) = {
		kp_write_csv,	 kp_write_perf_stat,  kp_write_bencher,
		kp_write_github, kp_write_prometheus, kp_write_folded
	};
	const struct kp_terminal terminal = { nowhere, 60, 24, true, true };
	struct kp_trace trace = { .file = nowhere };
	struct kp_catalog catalog = { 0 };
	struct kp_merge merge;
	const struct kp_report *merged = kp_regroup(&merge, report, by);

	kp_catalog_add(&catalog, report, 1);
	kp_catalog_choose(&catalog);
	check_round_trip(merged);
	kp_show_summary(
		&(struct kp_view){ &terminal, merged, by, kp_report_lead_event(merged), 5 });
	for (size_t i = 0; i < KP_LENGTH(writers); i++)
		writers[i](
			&(struct kp_export){ nowhere, merged, &catalog, by, "name", KP_NOT_FOUND });
	kp_write_page(nowhere, &merged, 1, NULL);
	kp_trace_add(&trace, report);
	kp_trace_finish(&trace);
	kp_report_deinit(&merge.report);
	kp_arena_deinit(&catalog.arena);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	FILE *file = fmemopen((void *)data, size, "r"), *nowhere = fopen("/dev/null", "w");
	struct kp_report report;
	struct kp_error err;

	if (kp_json_read(file, &report, &err) > 0)
		write_every_way(&report, size % KP_NR_GROUPINGS, nowhere);
	kp_report_deinit(&report);
	fclose(file);
	fclose(nowhere);
	return 0;
}
