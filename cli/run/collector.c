#include "cli/run/collector.h"

#include "cli/session.h"
#include "core/base/file.h"
#include "core/base/sys.h"
#include "core/report/run.h"

#include <string.h>
#include <unistd.h>

#define MAX_QUOTE 300

static void describe_image(struct kp_report *report, const struct kp_ledger *ledger)
{
	struct kp_process *process = &report->process;

	process->pid = ledger->image->pid;
	process->ppid = ledger->image->ppid;
	process->executable = ledger->image->executable;
	process->elapsed_ns = ledger->image->ended_ns - process->started_monotonic_ns;
	kp_each_in(word, ledger->arguments.items,
		   KP_MIN(ledger->arguments.length, kp_setting_args() ? SIZE_MAX : 1))
		kp_strings_add(&report->arena, &process->command, *word);
}

static void save_snapshot(const struct kp_collector *collector, const struct kp_ledger *ledger)
{
	const struct kp_report *run = &collector->simulation->report;
	const struct kp_image_record *image = ledger->image;
	const int64_t delay_ns = image->started_ns - run->process.started_monotonic_ns;
	char started_at[KP_TIMESTAMP_SIZE];
	struct kp_simulation snapshot;
	struct kp_report *report = &snapshot.report;

	kp_simulation_init(&snapshot, image->is_asked ? "api" : "signal",
			   collector->simulation->events, collector->simulation->names);
	kp_format_timestamp(kp_parse_timestamp(run->process.started_at) + delay_ns, started_at);
	report->run_id = run->run_id;
	report->host = run->host;
	report->benchmark = run->benchmark;
	report->tags = run->tags;
	snapshot.keeps_arguments = kp_setting_args();
	report->final = false;
	report->sequence = image->sequence;
	report->process.started_at = started_at;
	report->process.started_monotonic_ns = image->started_ns;
	report->process.rank = kp_find_rank(environ);
	describe_image(report, ledger);
	kp_simulation_add(&snapshot, ledger, image->ended_ns);
	kp_simulation_settle(&snapshot);

	const char *stem = kp_print(&report->arena, "%skpshim.%.100s.%d", collector->directory,
				    kp_report_program(report), image->pid);
	const char *path = kp_print(&report->arena, "%s.snapshot-%u.json", stem, image->sequence);

	for (int attempt = 2; !access(path, F_OK); attempt++)
		path = kp_print(&report->arena, "%s.%d.snapshot-%u.json", stem, attempt,
				image->sequence);
	kp_save_report(path, report);
	kp_report_deinit(report);
}

/* The engine's own words, without its prefixes. NULL unless they tell of its failure. */
static const char *engine_failure(const char *log_path)
{
	static const char *const signs[] = {
		"the 'impossible' happened",	    "Assertion", "cannot ",
		"memory management: out of memory", "FATAL",	 "is too low"
	};
	char log[16 << 10];

	kp_read_text_at(AT_FDCWD, log_path, log, sizeof(log));
	for (char *rest = log, *line; (line = kp_next_item(&rest, '\n'));)
		kp_each_in(sign, signs, KP_LENGTH(signs))
			if (strstr(line, *sign))
				return kp_print(&kp_scratch, "%.*s", MAX_QUOTE, line);
	return NULL;
}

static void take_ledger(struct kp_collector *collector, const struct kp_ledger *ledger,
			const char *log_path)
{
	struct kp_report *report = &collector->simulation->report;
	const struct kp_image_record *image = ledger->image;
	const char *failure = image->state == KP_IMAGE_RUNS && !ledger->gaps.length
				      ? engine_failure(log_path)
				      : NULL;

	collector->nr_images++;
	collector->nr_children += image->nr_children;
	kp_simulation_add(collector->simulation, ledger, kp_clock_ns(CLOCK_MONOTONIC));
	if (failure)
		kp_simulation_note_gap(
			collector->simulation,
			kp_print(&kp_scratch,
				 "the engine failed in %s (%s); count it without --simulate",
				 image->executable, failure));
	if (image->pid == collector->root && image->started_ns > collector->root_started_ns) {
		collector->root_started_ns = image->started_ns;
		report->process.executable = kp_arena_copy(&report->arena, image->executable);
	}
}

/* An exec may yet fail. */
static bool is_complete(const char *path)
{
	struct kp_image_record image;

	return kp_ledger_peek(path, &image) &&
	       (image.state == KP_IMAGE_ENDED || (image.state == KP_IMAGE_EXECS && image.pid > 0 &&
						  kill(image.pid, 0) && errno == ESRCH));
}

/* Its files may be gone by the time it ends. */
static void hold_new_files(struct kp_collector *collector, const char *path)
{
	struct kp_image_record image;
	struct kp_ledger ledger;

	if (!kp_ledger_peek(path, &image))
		return;

	const int64_t key[] = { image.pid, image.started_ns, image.nr_modules };
	const size_t nr_seen = collector->seen.keys.length;

	if (kp_index_add(&collector->simulation->report.arena, &collector->seen, key, sizeof(key)) <
	    nr_seen)
		return;
	if (kp_ledger_open(&ledger, path))
		kp_simulation_hold(collector->simulation, &ledger);
	kp_ledger_close(&ledger);
}

static void check_for_missing_images(const struct kp_collector *collector)
{
	const uint64_t nr_begun = collector->nr_children + 1;

	if (collector->nr_images < nr_begun)
		kp_simulation_note_gap(
			collector->simulation,
			kp_print(&kp_scratch,
				 "%lu programs or processes left no counts (see stderr); the "
				 "engine cannot "
				 "load them, they were killed as they began, or they cannot write "
				 "to %s",
				 nr_begun - collector->nr_images, collector->folder));
}

void kp_collect(struct kp_collector *collector, bool is_last)
{
	KP_CLEANUP(kp_dir_close) struct kp_dir dir;
	char path[KP_PATH_SIZE], log_path[KP_PATH_SIZE];

	kp_dir_open(&dir, "%s", collector->folder);
	for (const char *name; (name = kp_dir_next(&dir));) {
		const bool is_snapshot = kp_ends_with(name, KP_SNAPSHOT_SUFFIX);
		struct kp_ledger ledger;

		kp_format(path, sizeof(path), "%s/%s", collector->folder, name);
		if (!is_snapshot && !kp_ends_with(name, KP_LEDGER_SUFFIX))
			continue;
		if (!is_snapshot && !is_last && !is_complete(path)) {
			hold_new_files(collector, path);
			continue;
		}
		kp_format(log_path, sizeof(log_path), "%s" KP_LOG_SUFFIX, path);

		const bool is_whole = kp_ledger_open(&ledger, path);

		if (is_whole && !is_snapshot)
			take_ledger(collector, &ledger, log_path);
		else if (is_whole && collector->directory)
			save_snapshot(collector, &ledger);
		kp_ledger_close(&ledger);
		unlink(path);
		unlink(log_path);
	}
	if (is_last)
		check_for_missing_images(collector);
}
