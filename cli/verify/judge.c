/* Holds the counts of a report against the work that was done. */
#include "cli/verify/verify.h"

#include <math.h>

/* Scaling assumes a steady speed, which a busy sibling or a change of frequency upsets. */
#define ESTIMATE_TOLERANCE 0.2

struct expectation {
	const char *row;
	uint64_t count, extra;
	double tolerance;
	bool is_total;
};

void kp_ruling_note(struct kp_ruling *ruling, enum kp_finding finding, const char *summary)
{
	if (finding <= ruling->finding)
		return;
	ruling->finding = finding;
	ruling->summary = kp_arena_copy(&kp_scratch, summary);
}

static const char *describe(const struct expectation *known, const char *event,
			    const struct kp_count *count)
{
	const char *text = kp_print(&kp_scratch, "%s has %lu %s for a known %lu", known->row,
				    count->value, event, known->count);

	if (count->running_ns < count->enabled_ns)
		text = kp_print(&kp_scratch, "%s (raw %lu, enabled %lu ns, running %lu ns)", text,
				count->raw, count->enabled_ns, count->running_ns);
	return count->partial ? kp_print(&kp_scratch, "%s, marked partial", text) : text;
}

/* A count that says that it is unknown or partial claims nothing false. */
static void judge_count(const struct expectation *known, const struct kp_column *event,
			const struct kp_count *count, struct kp_ruling *ruling)
{
	if (!count->known) {
		const char *reason = count->reason ? count->reason : event->reason;

		kp_ruling_note(ruling, KP_FOUND_NOTHING,
			       kp_print(&kp_scratch, "%s has no %s: %s", known->row, event->name,
					reason ? reason : "the report does not say why"));
		return;
	}

	const bool is_estimate = count->running_ns < count->enabled_ns;
	const double excess = (double)count->value - (double)known->count;
	const double margin =
		(double)known->count * (is_estimate ? ESTIMATE_TOLERANCE : known->tolerance);
	const char *text = describe(known, event->name, count);

	kp_strings_add(&kp_scratch, &ruling->evidence, text);
	ruling->has_estimates |= is_estimate;
	if (!known->is_total)
		ruling->error = fmax(ruling->error, fabs(excess) / (double)known->count);
	if (excess > margin + (double)known->extra)
		kp_ruling_note(ruling, KP_FOUND_WRONG, text);
	else if (excess < -margin)
		kp_ruling_note(ruling, count->partial ? KP_FOUND_NOTHING : KP_FOUND_WRONG, text);
}

static void judge_counts(const struct expectation *known, const struct kp_report *report,
			 const struct kp_count *counts, struct kp_ruling *ruling)
{
	if (!counts || !report->events.length)
		kp_ruling_note(ruling, report->lost_records > 0 ? KP_FOUND_NOTHING : KP_FOUND_WRONG,
			       kp_print(&kp_scratch, "the report lacks %s%s", known->row,
					report->lost_records > 0 ? ": records were lost" : ""));
	for (size_t i = 0; counts && i < report->events.length; i++)
		judge_count(known, &report->events.items[i], &counts[i], ruling);
}

static const struct kp_row *find_row(const struct kp_rows *rows, const char *name)
{
	kp_each(row, rows)
		if (kp_equal(row->name, name))
			return row;
	return NULL;
}

static void judge_worker(const struct kp_experiment *experiment, const struct kp_report *report,
			 size_t number, struct kp_ruling *ruling)
{
	const struct kp_work *work = experiment->work;
	struct expectation known = { .row = kp_print(&kp_scratch, KP_WORKER_NAME "%zu", number),
				     .count = number * experiment->amount * work->yield,
				     .extra = work->thread_extra,
				     .tolerance = work->tolerance };
	const struct kp_row *thread = find_row(&report->threads, known.row);

	judge_counts(&known, report, thread ? thread->counts : NULL, ruling);
	if (!thread || experiment->path == KP_PATH_OUTSIDE)
		return;

	const struct kp_row *region = find_row(&thread->regions, KP_WORK_REGION);

	known.row = kp_print(&kp_scratch, "the region of %s", known.row);
	judge_counts(&known, report, region ? region->counts : NULL, ruling);
}

void kp_experiment_judge(const struct kp_experiment *experiment, const struct kp_report *report,
			 struct kp_ruling *ruling)
{
	struct expectation total = { .row = "the total",
				     .extra = experiment->work->process_extra,
				     .tolerance = experiment->work->tolerance,
				     .is_total = true };

	for (size_t number = 1; number <= experiment->nr_workers; number++) {
		judge_worker(experiment, report, number, ruling);
		total.count += number * experiment->amount * experiment->work->yield;
	}
	judge_counts(&total, report, report->totals, ruling);
	kp_each(warning, &report->warnings)
		kp_strings_addf(&kp_scratch, &ruling->evidence, "warning: %s", *warning);
	if (ruling->finding == KP_FOUND_RIGHT)
		ruling->summary =
			kp_print(&kp_scratch, "within %.2f%%", ceil(ruling->error * 1e4) / 100);
}
