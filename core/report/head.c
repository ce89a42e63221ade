/* What a merge says of its process, its host and its warnings. */
#include "core/report/merge.h"

#define MAX_WARNINGS 200

static const char *keep(struct kp_merge *merge, const char *text)
{
	return kp_intern(&merge->report.arena, &merge->texts, text);
}

void kp_merge_warn(struct kp_merge *merge, const char *text)
{
	struct kp_report *merged = &merge->report;

	if (merged->warnings.length < MAX_WARNINGS && !kp_strings_have(&merged->warnings, text))
		kp_strings_add(&merged->arena, &merged->warnings, keep(merge, text));
}

void kp_merge_head(struct kp_merge *merge, const struct kp_report *from, int64_t origin_ns)
{
	struct kp_report *merged = &merge->report;
	const int64_t max_rss_bytes =
		KP_MAX(merged->process.max_rss_bytes, from->process.max_rss_bytes);
	const int64_t start_ns = from->clock ? INT64_MAX : kp_axis_place(origin_ns, 0);

	if (!merge->has_root) {
		merged->benchmark = keep(merge, from->benchmark);
		merged->nr_commands = from->nr_commands;
	} else if (!kp_equal_any_case(merged->benchmark ? merged->benchmark : "",
				      from->benchmark ? from->benchmark : "")) {
		merged->benchmark = NULL;
	}
	if (!merge->has_root || start_ns < merge->first_ns) {
		merged->process = from->process;
		merged->process.executable = keep(merge, from->process.executable);
		merged->process.started_at = keep(merge, from->process.started_at);
		merged->process.command = (struct kp_strings){ 0 };
		kp_each(word, &from->process.command)
			kp_strings_add(&merged->arena, &merged->process.command,
				       keep(merge, *word));
		merged->host = (struct kp_host){
			keep(merge, from->host.name), keep(merge, from->host.kernel),
			keep(merge, from->host.arch), keep(merge, from->host.cpu),
			from->host.nr_cpus,	      from->host.perf_event_paranoid,
			merged->host.simulator
		};
		merged->tags.length = 0;
		kp_each(tag, &from->tags)
			*kp_push(&merged->arena, &merged->tags) =
				(struct kp_tag){ keep(merge, tag->key), keep(merge, tag->value) };
		merged->run_id = keep(merge, from->run_id);
		merged->target = keep(merge, from->target);
		merged->clock = keep(merge, from->clock);
		merge->first_ns = start_ns;
		merge->has_root = true;
	} else if (from->process.pid == merged->process.pid &&
		   kp_equal(from->run_id, merged->run_id) && merged->process.exit_code == KP_NONE &&
		   merged->process.signal == KP_NONE) {
		merged->process.exit_code = from->process.exit_code;
		merged->process.signal = from->process.signal;
	}
	if (!merged->host.simulator)
		merged->host.simulator = keep(merge, from->host.simulator);
	else if (from->host.simulator && !kp_equal(from->host.simulator, merged->host.simulator))
		kp_merge_warn(
			merge,
			"these reports come from different simulators, whose counts can differ");
	merged->process.max_rss_bytes = max_rss_bytes;
	merged->final &= from->final;
	merged->nr_top_functions = KP_MAX(merged->nr_top_functions, from->nr_top_functions);
	if (from->lost_records != KP_NONE)
		merged->lost_records =
			KP_MIN(KP_MAX(merged->lost_records, 0), INT64_MAX - from->lost_records) +
			from->lost_records;
	kp_each(unit, &from->metric_units)
		if (!kp_metric_unit(merged, unit->key))
			*kp_push(&merged->arena, &merged->metric_units) =
				(struct kp_tag){ keep(merge, unit->key), keep(merge, unit->value) };
	kp_each(warning, &from->warnings)
		kp_merge_warn(merge, *warning);
}
