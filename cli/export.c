#include "cli/inputs.h"
#include "formats/exports.h"
#include "formats/html/page.h"
#include "formats/perfetto.h"

/* Bencher takes 1024 characters, and a stray byte becomes three. */
#define LONGEST_NAME 300

struct format {
	const char *name;
	const char *help;
	void (*write)(const struct kp_export *export);
	enum kp_grouping by; /* the fewest rows that it needs */
	bool takes_by;
	bool needs_functions;
	bool takes_mixed; /* it can tell simulated counts from real ones */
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
	kp_tell("the trace's clock is %s", trace.clock ? trace.clock : "monotonic");
	kp_trace_finish(&trace);
}

static void write_page(const struct kp_export *export)
{
	kp_write_page(export->file, &export->report, 1, NULL);
}

/* The help, the checks of options and bash's completion all come from here. */
static const struct format formats[] = {
	{ .name = "csv",
	  .help = "a row for each thread",
	  .write = kp_write_csv,
	  .by = KP_BY_THREAD,
	  .takes_by = true },
	{ .name = "perf-stat",
	  .help = "the lines of 'perf stat -j'",
	  .write = kp_write_perf_stat,
	  .by = KP_BY_CPU },
	{ .name = "bencher",
	  .help = "Bencher Metric Format",
	  .write = kp_write_bencher,
	  .by = KP_BY_CPU },
	{ .name = "github",
	  .help = "github-action-benchmark's customSmallerIsBetter",
	  .write = kp_write_github,
	  .by = KP_BY_CPU },
	{ .name = "prometheus",
	  .help = "a file for node_exporter's textfile collector",
	  .write = kp_write_prometheus,
	  .by = KP_BY_NAME },
	{ .name = "perfetto",
	  .help = "a trace with lifetimes and counter tracks",
	  .write = write_trace,
	  .by = KP_BY_CPU,
	  .takes_mixed = true },
	{ .name = "folded",
	  .help = "stacks or functions, for flamegraph.pl and speedscope",
	  .write = kp_write_folded,
	  .by = KP_BY_CPU,
	  .needs_functions = true },
	{ .name = "html",
	  .help = "one page that works offline",
	  .write = write_page,
	  .by = KP_BY_THREAD,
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
	kp_append(help, sizeof(help),
		  "  -o, --output FILE   (stdout)\n"
		  "  --by WHAT           groups the rows of %s, as in 'kpshim report'\n"
		  "  --name NAME         for bencher, github and prometheus (the command line)\n"
		  "  -e, --event EVENT   for folded (the one with the most samples, or "
		  "instructions)\n",
		  formats_that_take_by());
}

static int run(int argc, char **argv)
{
	static const struct option options[] = { { "to", required_argument, NULL, 't' },
						 { "output", required_argument, NULL, 'o' },
						 { "by", required_argument, NULL, 'b' },
						 { "name", required_argument, NULL, 'n' },
						 { "event", required_argument, NULL, 'e' },
						 KP_END_OF_OPTIONS };
	struct kp_export export = { .catalog = &inputs.catalog, .by = KP_NR_GROUPINGS };
	const char *output = NULL, *event = NULL;
	const struct format *format = NULL;

	compose_help();
	for (int option; (option = kp_next_option(argc, argv, "o:e:", options)) != -1;) {
		if (option == 't')
			format = find_format(optarg);
		else if (option == 'b')
			export.by = kp_option_grouping(optarg);
		else
			*(option == 'o' ? &output : option == 'n' ? &export.name : &event) = optarg;
	}
	if (!format || optind == argc)
		kp_misuse("name a format with --to, and a report or a directory of them");
	if (export.by != KP_NR_GROUPINGS && !format->takes_by)
		kp_misuse("--by applies to %s", formats_that_take_by());
	for (int i = optind; i < argc; i++)
		kp_inputs_add(&inputs, argv[i]);
	kp_each(input, &inputs.files)
		kp_refuse_overwrite(output, input->path);
	export.by = export.by == KP_NR_GROUPINGS ? format->by : export.by;
	export.report = kp_inputs_merge(&inputs, export.by);
	export.event = kp_option_event("--event", event, export.report);
	export.name = export.name ? export.name
				  : kp_print(&kp_scratch, "%.*s", LONGEST_NAME,
					     kp_report_title(export.report, &kp_scratch));
	kp_inputs_describe(&inputs, "read ");
	if (!format->takes_mixed && kp_report_is_simulated(export.report) &&
	    kp_report_is_real(export.report))
		kp_die("these reports have both simulated and real runs, and %s could not show "
		       "that their sums are partial: export them apart",
		       format->name);
	if (format->needs_functions || export.by == KP_BY_FUNCTION)
		kp_require_functions(export.report, export.event);

	struct kp_file file = kp_file_create(output);

	export.file = file.stream;
	format->write(&export);
	kp_file_finish(&file);
	return 0;
}

const struct kp_command kp_export_command = { "export", "write reports in other tools' formats",
					      help, run };
