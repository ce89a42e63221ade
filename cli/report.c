#include "cli/inputs.h"
#include "core/report/topdown.h"
#include "formats/json/json.h"
#include "formats/summary/summary.h"

#include <string.h>

/* More files than this are a whole build or job, where single threads say little. */
#define FEW_FILES 200
#define USUAL_TOP 25

struct steps {
	struct kp_report *report;
	struct kp_rows rows;
};

static void add_step(void *context, const struct kp_report *change, int64_t start_ns,
		     int64_t end_ns, int64_t from_sequence)
{
	struct steps *steps = context;

	if (!from_sequence)
		return;

	struct kp_row *row = kp_row_add(steps->report, &steps->rows);

	row->name = kp_print(&kp_scratch, "%ld to %s", from_sequence,
			     change->final ? "the end"
					   : kp_print(&kp_scratch, "%ld", change->sequence));
	row->start_ns = start_ns;
	row->end_ns = end_ns;
	for (size_t i = 0; i < KP_MIN(change->events.length, steps->report->events.length); i++) {
		row->counts[i] = change->totals[i];
		row->counts[i].source = row->counts[i].reason = NULL;
	}
}

static void show_changes(const struct kp_inputs *inputs, const struct kp_history *history,
			 struct kp_view view)
{
	struct kp_report first, last;
	struct kp_merge merge;

	kp_inputs_load(inputs, history->items[0], &first);
	kp_inputs_load(inputs, history->items[history->length - 1], &last);
	kp_report_subtract(&last, &first);
	kp_put_line(view.terminal, KP_ACCENT, "What changed from snapshot %ld to %s",
		    first.sequence,
		    last.final ? "the end" : kp_print(&kp_scratch, "snapshot %ld", last.sequence));

	struct steps steps = { .report = kp_regroup(&merge, &last, view.by) };

	view.report = steps.report;
	view.lead = view.lead < view.report->events.length ? view.lead
							   : kp_report_lead_event(view.report);
	kp_show_summary(&view);
	if (history->length > 2) {
		kp_inputs_steps(inputs, history, add_step, &steps);
		kp_show_rows(&view, &steps.rows, KP_STEP_ROWS);
	}
}

/* The history of the one process that has snapshots, or NULL. */
static const struct kp_history *only_history(const struct kp_inputs *inputs)
{
	const struct kp_history *histories = kp_inputs_histories(inputs), *found = NULL;

	kp_each_in(history, histories, inputs->catalog.images.keys.length) {
		if (history->length > 1 && found)
			return NULL;
		found = history->length > 1 ? history : found;
	}
	return found;
}

/* As after two rounds of `snap --tree`. A process that has ended is in the sum above. */
static void show_joint_changes(const struct kp_inputs *inputs, struct kp_view view)
{
	const struct kp_history *histories = kp_inputs_histories(inputs);
	const char *lead =
		view.lead == KP_NOT_FOUND ? "" : view.report->events.items[view.lead].name;
	struct kp_report first, last;
	struct kp_merge merge;
	size_t nr_processes = 0;

	kp_merge_init(&merge, view.by);
	kp_each_in(history, histories, inputs->catalog.images.keys.length) {
		if (history->length < 2 ||
		    inputs->catalog.entries.items[history->items[history->length - 1]].final)
			continue;
		kp_inputs_load(inputs, history->items[0], &first);
		kp_inputs_load(inputs, history->items[history->length - 1], &last);
		kp_report_subtract(&last, &first);
		kp_inputs_add_to_merge(&merge, &last);
		kp_report_deinit(&first);
		kp_report_deinit(&last);
		nr_processes++;
	}
	if (!nr_processes)
		return;
	view.report = kp_merge_finish(&merge);
	view.lead = kp_report_find_event(view.report, lead);
	fputc('\n', stdout);
	kp_put_line(view.terminal, KP_ACCENT,
		    "What changed in %s from the first snapshot to the last",
		    kp_show_number_of(&kp_scratch, nr_processes, "process"));
	kp_show_summary(&view);
}

static bool has_regions(const struct kp_report *report, bool in_a_rank)
{
	kp_each(row, &report->threads)
		if (row->regions.length && (!in_a_rank || row->rank != KP_NONE))
			return true;
	return false;
}

static void check_grouping(const struct kp_report *report, enum kp_grouping by)
{
	if (by == KP_BY_CPU && !report->cpus.length)
		kp_die("these reports have no rows for CPUs; those come from 'kpshim watch' with "
		       "-a, -C or -G, and from imports");
	if ((by == KP_BY_REGION || kp_shows_spread(by)) && !has_regions(report, false))
		kp_tell("these reports have no regions; programs mark them with kpshim.h");
	else if (by == KP_BY_REGION_RANK && !has_regions(report, true))
		kp_tell("no process with regions has an MPI or Slurm rank; try --by region,thread");
}

static void print_json(struct kp_inputs *inputs, const struct kp_view *view, size_t most_functions)
{
	json_t *lists = kp_repeats_json(view->report);

	if (view->by == KP_BY_FUNCTION)
		json_object_set_new(lists, "functions",
				    kp_functions_json(view->report, view->lead, most_functions));
	if (kp_shows_spread(view->by))
		json_object_set_new(
			lists, "spreads",
			kp_spreads_json(view->report, view->by,
					view->is_lead_chosen ? view->lead : KP_NOT_FOUND));
	/* A verdict or an export must be able to take the sum apart again. */
	if (inputs->catalog.benchmarks.length > 1) {
		const struct kp_reports benchmarks = kp_inputs_benchmarks(inputs);

		json_object_set_new(lists, "benchmarks", kp_benchmarks_json(&benchmarks));
	}
	kp_save_report_with(NULL, view->report, lists);
}

static int run(int argc, char **argv)
{
	static const struct option options[] = { { "by", required_argument, NULL, 'b' },
						 { "json", no_argument, NULL, 'j' },
						 { "sort", required_argument, NULL, 's' },
						 { "top", required_argument, NULL, 't' },
						 KP_END_OF_OPTIONS };
	static struct kp_inputs inputs;
	const struct kp_terminal terminal = kp_terminal_of(stdout);
	struct kp_view view = { .terminal = &terminal, .by = KP_NR_GROUPINGS, .top = USUAL_TOP };
	const char *sort = NULL;
	size_t top = 0;
	bool as_json = false;

	for (int option; (option = kp_next_option(argc, argv, "", options)) != -1;) {
		if (option == 'b')
			view.by = kp_option_grouping(optarg);
		else if (option == 's')
			sort = optarg;
		else if (option == 't')
			view.top = top = kp_option_top(optarg);
		else
			as_json = true;
	}
	if (optind == argc)
		kp_misuse("name a report, or a directory of them");
	for (int i = optind; i < argc; i++)
		kp_inputs_add(&inputs, argv[i]);
	if (view.by == KP_NR_GROUPINGS)
		view.by = inputs.files.length > FEW_FILES && !as_json ? KP_BY_NAME : KP_BY_THREAD;

	struct kp_report *merged = kp_inputs_merge(&inputs, view.by);

	if (as_json && inputs.catalog.nr_runs > inputs.catalog.nr_members)
		merged = kp_inputs_merge_with_rows(&inputs);
	if (as_json)
		kp_shares_to_metrics(merged);
	view.report = merged;
	view.lead = sort ? kp_option_event("--sort", sort, view.report)
			 : kp_report_lead_event(view.report);
	view.is_lead_chosen = sort;
	kp_inputs_describe(&inputs, "read ");
	kp_inputs_note_ongoing(&inputs, &inputs.merge.report);
	check_grouping(view.report, view.by);
	if (view.by == KP_BY_FUNCTION)
		kp_require_functions(view.report, sort ? view.lead : KP_NOT_FOUND);

	const struct kp_history *history = only_history(&inputs);
	const bool has_only_changes =
		history && !inputs.catalog.has_final && inputs.catalog.nr_unfinished == 1;

	if (as_json) {
		print_json(&inputs, &view, top ? top : SIZE_MAX);
		return 0;
	}
	if (!has_only_changes)
		kp_show_summary(&view);
	if (history) {
		fputs(has_only_changes ? "" : "\n", stdout);
		show_changes(&inputs, history, view);
	} else {
		show_joint_changes(&inputs, view);
	}
	return 0;
}

const struct kp_command kp_report_command = {
	"report", "show reports as tables, or merge them",
	" [OPTION...] PATH...\n\n"
	"Shows reports as tables. A PATH is a report, a directory of them, or - for stdin.\n"
	"Processes, ranks and different commands add up; of repeats, the median run is shown.\n"
	"Given several snapshots of a process, it shows what changed between them.\n\n"
	"  --by WHAT      thread, name, routine, process, program, command, benchmark, rank, "
	"region,\n"
	"                 cpu or function (thread; or name, for more than 200 files);\n"
	"                 region,thread or region,rank for each region's spread and imbalance\n"
	"  --sort EVENT   the event that sorts the rows and gives their share\n"
	"                 (CPU time; or instructions, if simulated; regions go by wall time)\n"
	"  --top N|all    rows in each table (25)\n"
	"  --json         print one merged report; by function, with the list 'functions'\n",
	run
};
