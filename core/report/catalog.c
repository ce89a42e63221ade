/* Notes of each report which run and process it belongs to. */
#include "core/report/catalog.h"

#define LONGEST_NS (INT64_MAX / 8)
#define MOST_RUNS INT32_MAX

static const char *text_or_empty(const char *text)
{
	return text ? text : "";
}

static const char *keep(struct kp_catalog *catalog, const char *text)
{
	return kp_intern(&catalog->arena, &catalog->texts, text);
}

static const char *command_of(struct kp_catalog *catalog, const struct kp_report *report)
{
	char memory[4096] __attribute__((aligned(16)));
	KP_CLEANUP(kp_arena_deinit) struct kp_arena scratch;

	kp_arena_init(&scratch, memory, sizeof(memory));

	const char *title = kp_report_title(report, &scratch);

	/* The same watch on another host is no repeat, nor is a recording of something unknown. */
	if (report->target && !report->clock)
		title = kp_arena_format(&scratch, "%s on %s", title,
					text_or_empty(report->host.name));
	else if (!report->process.command.length)
		title = kp_arena_format(&scratch, "run %s", text_or_empty(report->run_id));
	return keep(catalog, title);
}

static uint32_t launch_of(struct kp_catalog *catalog, const struct kp_report *report,
			  uint32_t directory)
{
	struct kp_launch launch = {
		.name = keep(catalog, report->benchmark),
		.outcome = { .exit_code = KP_NONE, .signal = KP_NONE, .nr_runs = 1 },
		.max_rss_bytes = KP_NONE,
		.nr_commands = 1,
		.directory = directory
	};

	kp_each_in(tag, report->tags.items, catalog->tag ? report->tags.length : 0)
		if (kp_equal_any_case(tag->key, catalog->tag))
			launch.tag = keep(catalog, tag->value);

	const size_t number = kp_catalog_number(
		catalog, &catalog->run_ids, report->run_id,
		(int64_t[]){ report->run_id ? 0 : (int64_t)catalog->entries.length,
			     kp_launch_identity(&launch) },
		2);

	if (number == catalog->launches.length)
		*kp_push(&catalog->arena, &catalog->launches) = launch;
	return (uint32_t)number;
}

/* After an exec, a later report of the process says how it ended. */
static uint32_t note_process(struct kp_catalog *catalog, uint32_t launch,
			     const struct kp_report *report)
{
	const struct kp_process *process = &report->process;
	const size_t number =
		kp_catalog_number(catalog, &catalog->processes, report->host.name,
				  (int64_t[]){ launch, process->pid, process->rank }, 3);

	if (number == catalog->endings.length)
		*kp_push(&catalog->arena, &catalog->endings) =
			(struct kp_ending){ KP_NONE, KP_NONE, false };

	struct kp_ending *ending = &catalog->endings.items[number];

	if (process->exit_code != KP_NONE || process->signal != KP_NONE) {
		ending->exit_code = process->exit_code;
		ending->signal = process->signal;
	}
	if (report->final && report->nr_processes != KP_NONE) {
		catalog->launches.items[launch].nr_processes += (uint32_t)report->nr_processes;
	} else if (report->final && !ending->is_counted) {
		catalog->launches.items[launch].nr_processes++;
		ending->is_counted = true;
	}
	return (uint32_t)number;
}

static void take_merge(struct kp_catalog *catalog, struct kp_launch *launch,
		       const struct kp_report *report)
{
	launch->outcome.nr_runs = KP_MIN(KP_MAX(report->nr_runs, 1), MOST_RUNS);
	launch->nr_commands = KP_MIN(report->nr_commands, MOST_RUNS);
	launch->nr_ranks = KP_MIN(report->nr_ranks, MOST_RUNS);
	if (report->repeats)
		launch->repeats = kp_repeats_copy(&catalog->arena, &catalog->texts, report->repeats,
						  catalog->keeps_rows);
}

static void add_to_launch(struct kp_catalog *catalog, uint32_t number,
			  const struct kp_report *report)
{
	const uint32_t own = note_process(catalog, number, report);
	struct kp_launch *launch = &catalog->launches.items[number];
	const struct kp_process *process = &report->process;
	const int64_t start_ns = KP_MAX(kp_parse_timestamp(process->started_at), 0);
	const bool is_summary = kp_equal(report->trigger, "run");
	const char *command = command_of(catalog, report);
	const size_t known =
		kp_catalog_number(catalog, &catalog->commands, launch->name ? NULL : command,
				  (int64_t[]){ process->rank, kp_launch_identity(launch) }, 2);

	if (known == catalog->first_launches.length)
		*kp_push(&catalog->arena, &catalog->first_launches) = number;
	catalog->may_have_repeats |= catalog->first_launches.items[known] != number;
	/* Timestamps have milliseconds, and a child can start within its parent's. */
	if (!launch->outcome.command || is_summary ||
	    (!launch->has_summary &&
	     (start_ns < launch->start_ns ||
	      (start_ns == launch->start_ns && process->started_monotonic_ns < launch->root_ns)))) {
		launch->outcome.command = command;
		launch->outcome.program = keep(catalog, kp_report_program(report));
		launch->machine = keep(catalog, report->host.simulator ? report->host.simulator
								       : report->host.cpu);
		launch->rank = process->rank;
		launch->nr_ranks = process->rank != KP_NONE;
		launch->start_ns = start_ns;
		launch->root_ns = process->started_monotonic_ns;
		launch->root = own;
	}
	launch->outcome.exit_code = catalog->endings.items[launch->root].exit_code;
	launch->outcome.signal = catalog->endings.items[launch->root].signal;
	if (kp_signal_is_crash(process->signal))
		launch->outcome.crashed = keep(catalog, text_or_empty(kp_report_program(report)));
	if (launch->outcome.signal > 0)
		launch->outcome.crashed = NULL;
	if (kp_equal(report->trigger, "merge"))
		take_merge(catalog, launch, report);
	launch->has_summary |= is_summary;
	launch->is_simulated |= kp_report_is_simulated(report);
	launch->is_real |= kp_report_is_real(report);
	if (report->host.simulator)
		launch->outcome.simulator = keep(catalog, report->host.simulator);
	launch->end_ns = KP_MAX(launch->end_ns,
				start_ns + KP_MIN(KP_MAX(process->elapsed_ns, 0), LONGEST_NS));
	launch->batch_ns = KP_MAX(launch->batch_ns, kp_parse_timestamp(report->batch_started_at));
	launch->max_rss_bytes = KP_MAX(launch->max_rss_bytes, process->max_rss_bytes);
}

struct kp_entry *kp_catalog_add(struct kp_catalog *catalog, const struct kp_report *report,
				uint32_t directory)
{
	const struct kp_process *process = &report->process;
	const size_t nr_seen = catalog->seen.keys.length;
	struct kp_entry *entry = kp_push(&catalog->arena, &catalog->entries);
	char text[256];

	entry->final = report->final;
	entry->sequence = report->sequence;
	entry->launch = launch_of(catalog, report, directory);
	kp_format(text, sizeof(text), "%s %s", text_or_empty(process->started_at),
		  text_or_empty(report->host.name));
	entry->image =
		(uint32_t)kp_catalog_number(catalog, &catalog->images, text,
					    (int64_t[]){ entry->launch, process->pid, process->rank,
							 process->started_monotonic_ns },
					    4);
	entry->is_copy =
		kp_catalog_number(catalog, &catalog->seen, report->trigger,
				  (int64_t[]){ entry->image, entry->final, entry->sequence },
				  3) < nr_seen;
	if (entry->is_copy)
		return entry;
	add_to_launch(catalog, entry->launch, report);
	if (entry->final) {
		catalog->launches.items[entry->launch].has_final = catalog->has_final = true;
		kp_catalog_tally(catalog, entry->launch, report);
	}
	return entry;
}
