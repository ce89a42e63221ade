/* The reports that the catalog chose, merged into one or into one for each benchmark. */
#include "cli/inputs.h"
#include "core/report/functions.h"

static void describe(struct kp_catalog *catalog, const struct kp_benchmark *benchmark,
		     struct kp_report *merged)
{
	merged->benchmark = benchmark->name;
	merged->nr_runs = benchmark->nr_runs;
	merged->nr_commands = benchmark->nr_commands;
	merged->nr_ranks = benchmark->nr_ranks;
	merged->nr_processes = 0;
	kp_each(member, &benchmark->members)
		kp_each(launch, member)
			merged->nr_processes += (*launch)->is_chosen ? (*launch)->nr_processes : 0;
	if (!merged->clock && !kp_report_is_simulated(merged))
		merged->process.elapsed_ns = benchmark->elapsed_ns;
	if (benchmark->members.length)
		merged->repeats = kp_catalog_repeats(catalog, benchmark);
}

static void describe_sum(struct kp_catalog *catalog, struct kp_report *merged)
{
	struct kp_benchmark sum = { .nr_runs = (int64_t)catalog->nr_runs,
				    .nr_ranks = KP_NONE,
				    .elapsed_ns = catalog->elapsed_ns };

	kp_each(benchmark, &catalog->benchmarks)
		sum.nr_commands += KP_MAX(benchmark->nr_commands, 1);
	describe(catalog, &sum, merged);
	kp_each(launch, &catalog->launches)
		merged->nr_processes += launch->is_chosen ? launch->nr_processes : 0;
}

static void add_entry(struct kp_inputs *inputs, size_t entry, struct kp_merge *merge)
{
	struct kp_report report;

	kp_inputs_load(inputs, entry, &report);
	kp_inputs_add_to_merge(merge, &report);
	kp_report_deinit(&report);
}

struct kp_report *kp_inputs_merge(struct kp_inputs *inputs, enum kp_grouping by)
{
	struct kp_catalog *catalog = &inputs->catalog;
	bool is_done = true;

	kp_merge_init(&inputs->merge, by);
	inputs->is_merging = true;
	kp_inputs_scan(inputs);
	kp_inputs_choose(inputs);
	for (size_t i = 0; i < catalog->entries.length; i++)
		is_done &=
			catalog->entries.items[i].is_chosen == inputs->locations.items[i].is_merged;
	if (!is_done) {
		kp_report_deinit(&inputs->merge.report);
		kp_merge_init(&inputs->merge, by);
	}
	for (size_t i = 0; !is_done && i < catalog->entries.length; i++)
		if (catalog->entries.items[i].is_chosen)
			add_entry(inputs, i, &inputs->merge);

	struct kp_report *merged = kp_merge_finish(&inputs->merge);

	if (catalog->benchmarks.length == 1)
		describe(catalog, catalog->benchmarks.items, merged);
	else
		describe_sum(catalog, merged);
	return merged;
}

struct kp_report *kp_inputs_merge_with_rows(struct kp_inputs *inputs)
{
	kp_json_input_deinit(&inputs->last->json);
	kp_report_deinit(&inputs->merge.report);
	kp_arena_deinit(&inputs->catalog.arena);
	inputs->catalog = (struct kp_catalog){ .keeps_rows = true };
	inputs->locations.length = 0;
	return kp_inputs_merge(inputs, inputs->merge.by);
}

struct kp_reports kp_inputs_benchmarks(struct kp_inputs *inputs)
{
	struct kp_catalog *catalog = &inputs->catalog;
	struct kp_reports reports = { 0 };

	if (catalog->benchmarks.length == 1) {
		*kp_push(&inputs->arena, &reports) = &inputs->merge.report;
		return reports;
	}
	while (inputs->parts.length < catalog->benchmarks.length) {
		struct kp_merge *part = kp_arena_take(&inputs->arena, sizeof(*part));

		kp_merge_init(part, inputs->merge.by);
		*kp_push(&inputs->arena, &inputs->parts) = part;
	}
	for (size_t i = 0; i < catalog->entries.length; i++) {
		const struct kp_entry *entry = &catalog->entries.items[i];

		if (entry->is_chosen)
			add_entry(inputs, i,
				  inputs->parts
					  .items[catalog->launches.items[entry->launch].benchmark]);
	}
	for (size_t i = 0; i < catalog->benchmarks.length; i++) {
		struct kp_report *merged = kp_merge_finish(inputs->parts.items[i]);

		describe(catalog, &catalog->benchmarks.items[i], merged);
		*kp_push(&inputs->arena, &reports) = merged;
	}
	return reports;
}

void kp_inputs_deinit(struct kp_inputs *inputs)
{
	if (inputs->last)
		kp_json_input_deinit(&inputs->last->json);
	kp_each(part, &inputs->parts)
		kp_report_deinit(&(*part)->report);
	kp_report_deinit(&inputs->merge.report);
	kp_arena_deinit(&inputs->catalog.arena);
	kp_arena_deinit(&inputs->arena);
	*inputs = (struct kp_inputs){ 0 };
}

void kp_inputs_describe(const struct kp_inputs *inputs, const char *label)
{
	const struct kp_catalog *catalog = &inputs->catalog;
	struct kp_arena *arena = &kp_scratch;
	const size_t nr_commands = catalog->nr_members, nr_benchmarks = catalog->benchmarks.length;

	kp_tell("%s%s, %s%s%s", label, kp_show_number_of(arena, catalog->nr_runs, "run"),
		kp_show_number_of(arena, catalog->nr_processes, "process"),
		nr_benchmarks > 1
			? kp_print(arena, "; %zu %ss", nr_benchmarks,
				   catalog->benchmarks.items->name ? "benchmark" : "command")
		: nr_commands > 1 ? kp_print(arena, "; %zu commands or ranks add up", nr_commands)
				  : "",
		catalog->nr_runs > nr_commands ? "; of repeats, the median run stands" : "");
	/* A verb belongs to the first message alone. */
	kp_inputs_tell_left_out(inputs, kp_ends_with(label, ": ") ? label : "");
}

void kp_inputs_tell_left_out(const struct kp_inputs *inputs, const char *label)
{
	const struct kp_catalog *catalog = &inputs->catalog;
	struct kp_arena *arena = &kp_scratch;

	if (catalog->nr_superseded)
		kp_tell("%sleft out %s from before the last 'kpshim run' in the same directory; "
			"name their files to read them, or run with --append",
			label, kp_show_number_of(arena, catalog->nr_superseded, "older run"));
	if (inputs->overlaps.nr_left_out)
		kp_tell("left out the counts of %s: that work was seen both from inside and from "
			"outside",
			kp_show_number_of(arena, inputs->overlaps.nr_left_out, "report"));
	if (catalog->nr_stale)
		kp_tell("%sleft out the files of %s whose first report has been replaced", label,
			kp_show_number_of(arena, catalog->nr_stale, "stale run"));
	if (catalog->nr_unfinished)
		kp_tell(catalog->has_final ? "%sleft out %s with snapshots but no final report; "
					     "name their files to read them"
					   : "%sthere is no final report, only snapshots of %s",
			label, kp_show_number_of(arena, catalog->nr_unfinished, "process"));
}

void kp_require_functions(const struct kp_report *report, size_t event)
{
	const size_t best = kp_report_profiled_event(report, event);

	if (best == KP_NOT_FOUND)
		kp_die("these reports have no samples, and no counts for functions; those come "
		       "from "
		       "'kpshim run --sample' and 'kpshim run --simulate'");
	if (event != KP_NOT_FOUND && event != best)
		kp_die("these reports have no %s; try '%s'",
		       kp_report_is_simulated(report) ? "counts of that event for functions"
						      : "samples of that event",
		       report->events.items[best].name);
}
