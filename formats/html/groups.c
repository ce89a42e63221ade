/* The page's groups are those of `report --by`, whose sums can estimate what a row lacks. */
#include "formats/html/hints.h"
#include "formats/json/json.h"
#include "formats/summary/summary.h"

/* The threads alone, as merging the rest again would only take time. */
static struct kp_report bare_copy(struct kp_arena *arena, const struct kp_report *report,
				  bool keeps_regions)
{
	struct kp_report bare = *report;

	bare.threads = bare.cpus = bare.intervals = bare.contexts = (struct kp_rows){ 0 };
	bare.stacks.length = 0;
	kp_each(row, &report->threads) {
		struct kp_row *copy = kp_push(arena, &bare.threads);

		*copy = *row;
		copy->created_at = KP_NONE;
		copy->profile.length = 0;
		copy->regions.length = keeps_regions ? row->regions.length : 0;
	}
	return bare;
}

static bool tells_of(const struct kp_report *report, enum kp_grouping by)
{
	kp_each(row, &report->threads)
		if (by == KP_BY_RANK	  ? row->rank != KP_NONE
		    : by == KP_BY_PROCESS ? row->pid != KP_NONE
		    : by == KP_BY_ROUTINE ? !!row->start_routine
		    : by == KP_BY_PROGRAM ? !!row->program
		    : by == KP_BY_COMMAND ? row->command || row->program
					  : !!row->name)
			return true;
	return false;
}

/* A group of one has no `sum`: its member says the same. */
static json_t *grouping_json(const struct kp_report *bare, enum kp_grouping by)
{
	KP_CLEANUP(kp_arena_deinit) struct kp_arena arena = { 0 };
	struct kp_merge *merge = kp_arena_take(&arena, sizeof(*merge));
	json_t *groups = json_array();

	kp_merge_init(merge, by);
	merge->memberships = kp_arena_take(&arena, bare->threads.length * sizeof(size_t));
	kp_merge_add(merge, bare);

	struct kp_report *merged = kp_merge_finish(merge);
	const struct kp_index ambiguous = kp_ambiguous_labels(&arena, &merged->threads, by);

	kp_each(row, &merged->threads)
		json_array_append_new(
			groups,
			json_pack("{sos[]}", "label",
				  kp_json_text(kp_telling_label(&arena, &ambiguous, row,
								kp_group_label(&arena, row, by))),
				  "members"));
	for (size_t i = 0; i < bare->threads.length; i++) {
		const size_t at = merge->memberships[i];
		json_t *group = json_array_get(groups, at),
		       *members = json_object_get(group, "members");

		json_array_append_new(members, json_integer((json_int_t)i));
		if (json_array_size(members) == 2)
			json_object_set_new(group, "sum",
					    kp_row_json(merged, &merged->threads.items[at]));
	}
	kp_report_deinit(merged);
	return groups;
}

static json_t *labels_json(struct kp_arena *arena, const struct kp_report *report,
			   enum kp_grouping rows_by)
{
	const struct kp_index ambiguous = kp_ambiguous_labels(arena, &report->threads, rows_by);
	json_t *labels = json_array();

	kp_each(row, &report->threads) {
		/* A baseline's rows are pools, whose threads may differ in name. */
		const enum kp_grouping by = rows_by != KP_BY_THREAD || row->name ? rows_by
					    : row->start_routine		 ? KP_BY_ROUTINE
										 : KP_BY_PROGRAM;

		json_array_append_new(
			labels, kp_json_text(kp_telling_label(arena, &ambiguous, row,
							      kp_group_label(arena, row, by))));
	}
	return labels;
}

static void add_regions(json_t *hints, struct kp_arena *arena, const struct kp_report *report)
{
	const struct kp_report bare = bare_copy(arena, report, true);
	struct kp_merge *merge = kp_arena_take(arena, sizeof(*merge));
	struct kp_report *merged = kp_regroup(merge, &bare, KP_BY_REGION);
	json_t *sums = json_array();

	kp_each(all, &merged->threads)
		kp_each(region, &all->regions)
			json_array_append_new(sums, kp_row_json(merged, region));
	kp_report_deinit(merged);
	merged = kp_regroup(merge, &bare, KP_BY_REGION_RANK);
	json_object_set_new(hints, "regions", sums);
	json_object_set_new(hints, "spreads",
			    json_pack("{soso}", "thread",
				      kp_spreads_json(report, KP_BY_REGION_THREAD, KP_NOT_FOUND),
				      "rank",
				      kp_spreads_json(merged, KP_BY_REGION_RANK, KP_NOT_FOUND)));
	kp_report_deinit(merged);
}

void kp_add_group_hints(json_t *hints, const struct kp_report *report, enum kp_grouping rows_by)
{
	KP_CLEANUP(kp_arena_deinit) struct kp_arena arena = { 0 };
	const struct kp_report bare = bare_copy(&arena, report, false);
	json_t *groupings = json_object();

	for (enum kp_grouping by = KP_BY_NAME; rows_by == KP_BY_THREAD && by <= KP_BY_RANK; by++)
		if (by != KP_BY_BENCHMARK && tells_of(report, by))
			json_object_set_new(groupings, kp_grouping_names[by],
					    grouping_json(&bare, by));
	json_object_set_new(hints, "groupings", groupings);
	json_object_set_new(hints, "rows_by", json_string(kp_grouping_names[rows_by]));
	json_object_set_new(hints, "labels", labels_json(&arena, report, rows_by));
	add_regions(hints, &arena, report);
}
