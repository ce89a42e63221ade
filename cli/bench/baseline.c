/* --save-baseline: every repeat of each total and region, and of the rest what can name a cause. */
#include "cli/bench/bench.h"

#include "cli/bench/process.h"
#include "core/report/functions.h"

#include <sys/stat.h>

#define MOST_FUNCTIONS 100

static bool is_followed(const struct kp_report *report, const struct kp_recipe *recipe,
			const char *event)
{
	const size_t lead = kp_report_lead_event(report);

	kp_each(limit, &recipe->limits) {
		const struct kp_series *limited = kp_find_subject(report, limit->subject);

		if (limited && kp_equal(limited->event, event))
			return true;
	}
	return lead != KP_NOT_FOUND && kp_equal(report->events.items[lead].name, event);
}

static void slim(struct kp_report *report, const struct kp_recipe *recipe)
{
	struct kp_repeats kept = *report->repeats;

	kept.series.items = NULL;
	kept.series.length = kept.series.capacity = 0;
	kp_each(series, &report->repeats->series)
		if (series->kind == KP_TOTAL || series->kind == KP_BY_REGION ||
		    is_followed(report, recipe, series->event))
			*kp_push(&report->arena, &kept.series) = *series;
	*report->repeats = kept;
	kp_report_trim_functions(report, MOST_FUNCTIONS);
}

static void tag(struct kp_report *report, const char *commit)
{
	kp_each(own, &report->tags)
		if (kp_equal_any_case(own->key, "commit"))
			return;
	if (commit)
		*kp_push(&report->arena, &report->tags) = (struct kp_tag){ "commit", commit };
}

static struct kp_reports earlier_benchmarks(const char *path)
{
	static struct kp_inputs inputs = { .catalog.keeps_rows = true };
	struct kp_report first;
	struct stat status;

	if (stat(path, &status) || !S_ISREG(status.st_mode))
		return (struct kp_reports){ 0 };

	const bool is_readable = kp_try_report(path, &first);

	kp_report_deinit(&first);
	if (!is_readable)
		return (struct kp_reports){ 0 };
	kp_inputs_add(&inputs, path);
	kp_inputs_merge(&inputs, KP_BY_THREAD);
	return kp_inputs_benchmarks(&inputs);
}

void kp_save_baseline(const char *path, const struct kp_suite *suite,
		      const struct kp_reports *measured)
{
	if (!measured->length) {
		kp_tell("nothing was measured, so %s is not written", path);
		return;
	}

	const struct kp_reports earlier = measured->length < suite->length
						  ? earlier_benchmarks(path)
						  : (struct kp_reports){ 0 };
	const char *commit = kp_git_commit();
	struct kp_reports all = { 0 };

	kp_each(recipe, suite) {
		struct kp_report *report = kp_find_benchmark(measured, recipe->name, false);

		if (report) {
			slim(report, recipe);
			tag(report, commit);
		}
		report = report ? report : kp_find_benchmark(&earlier, recipe->name, false);
		if (report)
			*kp_push(&kp_scratch, &all) = report;
	}

	struct kp_file file = kp_file_create(path);

	kp_write_baseline(file.stream, &all);
	kp_file_finish(&file);
	kp_tell("saved %s to %s%s", kp_show_number_of(&kp_scratch, measured->length, "benchmark"),
		path,
		all.length > measured->length ? kp_print(&kp_scratch, ", and kept %zu that it had",
							 all.length - measured->length)
					      : "");
}
