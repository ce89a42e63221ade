#include "cli/inputs.h"
#include "core/report/functions.h"
#include "formats/exports.h"
#include "formats/html/page.h"
#include "formats/perfetto.h"

#include <string.h>

/* Bencher takes 1024 characters, and a stray byte becomes three. */
#define LONGEST_NAME 300

struct format {
	const char *name;
	const char *help;
	void (*write)(const struct kp_export *export);
	enum kp_grouping by; /* the fewest rows that it needs */
	bool takes_by;
	bool takes_intervals;
	bool groups_threads_only;
	bool names_results; /* so it gives each command its own */
	bool needs_functions;
	bool groups_itself; /* so it takes single threads, whatever --by says */
	bool takes_mixed;   /* it can tell simulated counts from real ones */
};

static struct kp_inputs inputs;
static char help[4096];

static void trace_step(void *trace, const struct kp_report *change, int64_t start_ns,
		       int64_t end_ns, KP_UNUSED int64_t from_sequence)
{
	kp_trace_add_change(trace, change, start_ns, end_ns);
}

static void write_trace(const struct kp_export *export)
{
	const struct kp_history *histories = kp_inputs_histories(&inputs);
	struct kp_trace trace = { .file = export->file, .axis = inputs.merge.axis };
	struct kp_report report;

	kp_each_in(history, histories, inputs.catalog.images.keys.length) {
		if (!history->length)
			continue;
		kp_inputs_load(&inputs, history->items[history->length - 1], &report);
		kp_trace_add(&trace, &report);
		if ((history->length > 1 || !report.final) && !kp_report_is_simulated(&report))
			kp_inputs_steps(&inputs, history, trace_step, &trace);
		kp_report_deinit(&report);
	}
	if (kp_report_is_simulated(export->report))
		kp_tell("a simulated run's times would measure the engine, so each of its threads "
			"is one moment with its counts");
	if (trace.moment_stride)
		kp_tell("the reports have the time of only one sample in %ld", trace.moment_stride);
	if (trace.shortest_wait_ns)
		kp_tell("the reports have the times only of waits of %s or more",
			kp_show_amount(&kp_scratch, (double)trace.shortest_wait_ns, "ns"));
	kp_tell("the trace's clock is %s", trace.clock ? trace.clock : "monotonic");
	kp_trace_finish(&trace);
}

/* The help, the checks of options and bash's completion all come from here. */
static const struct format formats[] = {
	{ .name = "csv",
	  .help = "a row for each thread, or as --by says",
	  .write = kp_write_csv,
	  .by = KP_BY_THREAD,
	  .takes_by = true,
	  .takes_intervals = true },
	{ .name = "perf-stat",
	  .help = "the lines of 'perf stat -j'",
	  .write = kp_write_perf_stat,
	  .by = KP_BY_CPU },
	{ .name = "bencher",
	  .help = "Bencher Metric Format",
	  .write = kp_write_bencher,
	  .names_results = true,
	  .by = KP_BY_CPU },
	{ .name = "github",
	  .help = "github-action-benchmark's customSmallerIsBetter",
	  .write = kp_write_github,
	  .names_results = true,
	  .by = KP_BY_CPU },
	{ .name = "prometheus",
	  .help = "a file for node_exporter's textfile collector",
	  .write = kp_write_prometheus,
	  .names_results = true,
	  .by = KP_BY_NAME },
	{ .name = "perfetto",
	  .help = "a trace with lifetimes, rates, samples and waits",
	  .write = write_trace,
	  .by = KP_BY_CPU,
	  .takes_mixed = true },
	{ .name = "folded",
	  .help = "stacks or functions, for flamegraph.pl and speedscope",
	  .write = kp_write_folded,
	  .by = KP_BY_CPU,
	  .takes_by = true,
	  .groups_threads_only = true,
	  .needs_functions = true },
	{ .name = "html",
	  .help = "one page that works offline",
	  .write = kp_write_report_page,
	  .by = KP_NR_GROUPINGS,
	  .groups_itself = true,
	  .takes_mixed = true,
	  .takes_by = true },
};

static const struct format *find_format(const char *name)
{
	const char *names[KP_LENGTH(formats)];

	for (size_t i = 0; i < KP_LENGTH(formats); i++)
		names[i] = formats[i].name;
	return &formats[kp_option_choice("--to", name, names, KP_LENGTH(formats))];
}

static const char *formats_that_take_by(void)
{
	const char *names[KP_LENGTH(formats)];
	size_t nr_names = 0;

	kp_each_in(format, formats, KP_LENGTH(formats))
		if (format->takes_by)
			names[nr_names++] = format->name;
	return kp_join_words(names, nr_names, "and");
}

static void compose_help(void)
{
	kp_format(help, sizeof(help), " --to FORMAT [OPTION...] PATH...\n\n");
	kp_each_in(format, formats, KP_LENGTH(formats))
		kp_append(help, sizeof(help), "  %4s %-12s %s\n", format == formats ? "--to" : "",
			  format->name, format->help);
	kp_append(
		help, sizeof(help),
		"  -o, --output FILE   (stdout)\n"
		"  --by WHAT           groups the rows of %s, as in 'kpshim report'\n"
		"                      csv also takes interval, interval,thread and interval,cpu\n"
		"                      folded starts each stack at its thread or group\n"
		"  --name NAME         for bencher, github and prometheus (its name, or the "
		"command)\n"
		"  -e, --event EVENT   for folded (the one with the most samples, or "
		"instructions);\n"
		"                      off-cpu-time gives the waits of 'run --off-cpu'\n",
		formats_that_take_by());
}

static const char *unique_name(struct kp_index *taken, const char *wanted)
{
	const size_t nr_taken = taken->keys.length;
	const char *name = wanted;

	for (size_t number = 2; kp_index_add_text(&kp_scratch, taken, name) < nr_taken; number++)
		name = kp_print(&kp_scratch, "%s (%zu)", wanted, number);
	return name;
}

static void check_result(const struct format *format, const struct kp_result *result)
{
	const struct kp_report *report = result->report;
	struct kp_strings partial = { 0 }, estimated = { 0 };

	if (!format->takes_mixed && kp_report_is_simulated(report) && kp_report_is_real(report))
		kp_die("these reports have both simulated and real runs, and %s could not show "
		       "that their sums are partial: export them apart",
		       format->name);
	if (result->failure)
		kp_tell("warning: '%s' failed, with %s", result->name, result->failure);
	for (size_t i = 0; i < report->events.length; i++)
		if (kp_result_is_partial(result, i) &&
		    (!format->needs_functions || kp_report_has_profile(report, i)))
			kp_strings_add(&kp_scratch, &partial, report->events.items[i].name);
	if (partial.length)
		kp_tell("warning: '%s' has partial totals of %s", result->name,
			kp_join_words(partial.items, partial.length, "and"));
	for (size_t i = 0; i < report->events.length; i++)
		if (kp_result_is_estimated(result, i))
			kp_strings_add(&kp_scratch, &estimated, report->events.items[i].name);
	if (estimated.length)
		kp_tell("warning: '%s' has estimates in its totals of %s", result->name,
			kp_join_words(estimated.items, estimated.length, "and"));
}

static void add_results(struct kp_export *export, const struct format *format, const char *given)
{
	const struct kp_reports reports = kp_inputs_benchmarks(&inputs);
	struct kp_index taken = { 0 };

	kp_each(report, &reports) {
		const char *own = kp_print(&kp_scratch, "%.*s", LONGEST_NAME,
					   kp_report_name(*report, &kp_scratch));
		const char *name = !given ? own
				   : reports.length == 1
					   ? given
					   : kp_print(&kp_scratch, "%s/%s", given, own);
		struct kp_result *result = kp_push(&kp_scratch, &export->results);

		*result = (struct kp_result){ *report, unique_name(&taken, name),
					      kp_report_failure(*report, &kp_scratch) };
		check_result(format, result);
	}
}

static void take_grouping(struct kp_export *export, const char *text)
{
	const char *names[KP_NR_GROUPINGS + KP_INTERVAL_CPUS] = { [KP_NR_GROUPINGS] = "interval",
								  "interval,thread",
								  "interval,cpu" };

	memcpy(names, kp_grouping_names, sizeof(kp_grouping_names));

	const size_t at = kp_option_choice("--by", text, names, KP_LENGTH(names));

	export->by = at < KP_NR_GROUPINGS ? (enum kp_grouping)at : KP_BY_THREAD;
	export->intervals = at < KP_NR_GROUPINGS
				    ? KP_NO_INTERVALS
				    : (enum kp_interval_rows)(at - KP_NR_GROUPINGS + 1);
}

static void check_grouping(const struct format *format, const struct kp_export *export)
{
	if (export->by == KP_NR_GROUPINGS)
		return;
	if (!format->takes_by)
		kp_misuse("--by applies to %s", formats_that_take_by());
	if (export->intervals && !format->takes_intervals)
		kp_misuse("rows for intervals apply to csv");
	if (format->groups_threads_only && export->by > KP_BY_RANK)
		kp_misuse("stacks belong to threads, so for %s --by takes %s", format->name,
			  kp_join_words(kp_grouping_names, KP_BY_RANK + 1, "or"));
}

static void require_intervals(const struct kp_export *export)
{
	const bool of_cpus = export->intervals == KP_INTERVAL_CPUS;

	if (!export->report->intervals.length)
		kp_die("these reports have no intervals; those come from -I, in 'kpshim run' and "
		       "'kpshim watch'");
	kp_each(row, &export->report->intervals)
		if (export->intervals == KP_WHOLE_INTERVALS ||
		    (of_cpus ? row->cpus : row->threads).length)
			return;
	kp_die("these intervals have no rows for %s; those come from %s",
	       of_cpus ? "CPUs" : "threads",
	       of_cpus ? "'kpshim watch' with -a, -C or -G"
		       : "'kpshim run -I' and 'kpshim watch -p'");
}

static int run(int argc, char **argv)
{
	static const struct option options[] = { { "to", required_argument, NULL, 't' },
						 { "output", required_argument, NULL, 'o' },
						 { "by", required_argument, NULL, 'b' },
						 { "name", required_argument, NULL, 'n' },
						 { "event", required_argument, NULL, 'e' },
						 KP_END_OF_OPTIONS };
	struct kp_export export = { .by = KP_NR_GROUPINGS };
	const char *output = NULL, *event = NULL, *name = NULL;
	const struct format *format = NULL;

	compose_help();
	for (int option; (option = kp_next_option(argc, argv, "o:e:", options)) != -1;) {
		if (option == 't')
			format = find_format(optarg);
		else if (option == 'b')
			take_grouping(&export, optarg);
		else
			*(option == 'o' ? &output : option == 'n' ? &name : &event) = optarg;
	}
	if (!format || optind == argc)
		kp_misuse("name a format with --to, and a report or a directory of them");
	check_grouping(format, &export);
	for (int i = optind; i < argc; i++)
		kp_inputs_add(&inputs, argv[i]);
	kp_each(input, &inputs.files)
		kp_refuse_overwrite(output, input->path);
	export.by = export.by == KP_NR_GROUPINGS ? format->by : export.by;
	inputs.catalog.splits_commands = format->names_results && !name;
	export.report = kp_inputs_merge(&inputs, format->groups_itself ? KP_BY_THREAD : export.by);
	export.event = kp_option_event("--event", event, export.report);
	kp_inputs_describe(&inputs, "read ");
	kp_inputs_note_ongoing(&inputs, &inputs.merge.report);
	add_results(&export, format, name);
	if (format->needs_functions || export.by == KP_BY_FUNCTION)
		kp_require_functions(export.report, export.event);
	if (export.intervals)
		require_intervals(&export);

	struct kp_file file = kp_file_create(output);

	export.file = file.stream;
	format->write(&export);
	kp_file_finish(&file);
	return 0;
}

const struct kp_command kp_export_command = { "export", "write reports in other tools' formats",
					      help, run };
