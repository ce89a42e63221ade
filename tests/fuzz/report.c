#include "core/report/catalog.h"
#include "formats/comparison/comparison.h"
#include "formats/exports.h"
#include "formats/html/page.h"
#include "formats/perfetto.h"
#include "formats/summary/summary.h"
#include "tests/fuzz/fuzz.h"

static void compare_with_itself(struct kp_report *report, const struct kp_terminal *terminal)
{
	struct kp_gate gate = { .terms = { { "base", "new" }, KP_USUAL_TAIL } };
	const struct kp_reports side = { &report, 1, 1 };

	kp_gate_match(&gate, (struct kp_reports[]){ side, side }, (struct kp_limits){ 0 });
	kp_gate_judge(&gate, true);
	kp_suite_print(&gate, terminal);
	kp_suite_markdown(&gate, terminal->file);
	kp_write_gate_page(terminal->file, &gate, true);
	kp_arena_deinit(&gate.benchmarks.items->arena);
	kp_arena_deinit(&gate.arena);
}

static void write_every_way(const struct kp_report *report, enum kp_grouping by, FILE *nowhere)
{
	static void (*const writers[])(const struct kp_export *) = {
		kp_write_csv,	     kp_write_perf_stat, kp_write_bencher,    kp_write_github,
		kp_write_prometheus, kp_write_folded,	 kp_write_report_page
	};
	const struct kp_terminal terminal = { nowhere, 60, 24, true, true };
	struct kp_trace trace = { .file = nowhere };
	struct kp_catalog catalog = { .keeps_rows = true };
	struct kp_merge merge;
	struct kp_report *merged = kp_regroup(&merge, report, by);

	kp_catalog_add(&catalog, report, 1);
	kp_catalog_choose(&catalog);
	check_round_trip(merged);
	merged->repeats = kp_catalog_repeats(&catalog, catalog.benchmarks.items);
	compare_with_itself(merged, &terminal);
	kp_show_summary(
		&(struct kp_view){ &terminal, merged, by, kp_report_lead_event(merged), 5, false });
	for (size_t i = 0; i < KP_LENGTH(writers); i++)
		writers[i](&(struct kp_export){
			nowhere,
			merged,
			{ &(struct kp_result){ merged, "name", "signal 9" }, 1, 1 },
			by,
			KP_NOT_FOUND });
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
