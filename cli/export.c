#include "cli/inputs.h"
#include "formats/exports.h"
#include "formats/html/page.h"
#include "formats/perfetto.h"

/* Bencher takes 1024 characters, and a stray byte becomes three. */
#define LONGEST_NAME 300

enum {
	CSV,
	PERF_STAT,
	BENCHER,
	GITHUB,
	PROMETHEUS,
	FOLDED,
	PERFETTO,
	HTML,
	NR_FORMATS
};

static const char *const names[NR_FORMATS] = { "csv",	     "perf-stat", "bencher",  "github",
					       "prometheus", "folded",	  "perfetto", "html" };
static void (*const writers[])(const struct kp_export *) = {
	kp_write_csv,	 kp_write_perf_stat,  kp_write_bencher,
	kp_write_github, kp_write_prometheus, kp_write_folded
};
/* The fewest rows that each format needs. */
static const enum kp_grouping groupings[NR_FORMATS] = { KP_BY_THREAD, KP_BY_CPU,   KP_BY_CPU,
							KP_BY_CPU,    KP_BY_NAME,  KP_BY_CPU,
							KP_BY_CPU,    KP_BY_THREAD };

static void trace_step(void *trace, const struct kp_report *change, int64_t start_ns,
		       int64_t end_ns, KP_UNUSED int64_t from_sequence)
{
	kp_trace_add_change(trace, change, start_ns, end_ns);
}

static void write_trace(const struct kp_inputs *inputs, FILE *file)
{
	const struct kp_history *histories = kp_inputs_histories(inputs);
	struct kp_trace trace = { .file = file, .axis = inputs->merge.axis };
	struct kp_report report;

	kp_each_in(history, histories, inputs->catalog.images.keys.length) {
		if (!history->length)
			continue;
		kp_inputs_load(inputs, history->items[history->length - 1], &report);
		kp_trace_add(&trace, &report);
		if (history->length > 1 || !report.final)
			kp_inputs_steps(inputs, history, trace_step, &trace);
		kp_report_deinit(&report);
	}
	kp_tell("the trace's clock is %s", trace.clock ? trace.clock : "monotonic");
	kp_trace_finish(&trace);
}

static int run(int argc, char **argv)
{
	static const struct option options[] = { { "to", required_argument, NULL, 't' },
						 { "output", required_argument, NULL, 'o' },
						 { "by", required_argument, NULL, 'b' },
						 { "name", required_argument, NULL, 'n' },
						 { "event", required_argument, NULL, 'e' },
						 KP_END_OF_OPTIONS };
	static struct kp_inputs inputs;
	struct kp_export export = { .catalog = &inputs.catalog, .by = KP_NR_GROUPINGS };
	const char *output = NULL, *event = NULL;
	size_t format = NR_FORMATS;

	for (int option; (option = kp_next_option(argc, argv, "o:e:", options)) != -1;) {
		if (option == 't')
			format = kp_option_choice("--to", optarg, names, NR_FORMATS);
		else if (option == 'b')
			export.by = kp_option_grouping(optarg);
		else
			*(option == 'o' ? &output : option == 'n' ? &export.name : &event) = optarg;
	}
	if (format == NR_FORMATS || optind == argc)
		kp_misuse("name a format with --to, and a report or a directory of them");
	if (export.by != KP_NR_GROUPINGS && format != CSV && format != HTML)
		kp_misuse("--by applies to csv and html");
	for (int i = optind; i < argc; i++)
		kp_inputs_add(&inputs, argv[i]);
	kp_each(input, &inputs.files)
		kp_refuse_overwrite(output, input->path);
	export.by = export.by == KP_NR_GROUPINGS ? groupings[format] : export.by;
	export.report = kp_inputs_merge(&inputs, export.by);
	export.event = kp_option_event("--event", event, export.report);
	export.name = export.name ? export.name
				  : kp_print(&kp_scratch, "%.*s", LONGEST_NAME,
					     kp_report_title(export.report, &kp_scratch));
	kp_inputs_describe(&inputs, "read ");
	if (format == FOLDED &&
	    (kp_report_sampled_event(export.report, export.event) == KP_NOT_FOUND ||
	     (event && !export.report->totals[export.event].samples)))
		kp_die("these reports have no samples%s; take some with 'kpshim run --sample'",
		       event ? " of that event" : "");

	struct kp_file file = kp_file_create(output);

	export.file = file.stream;
	if (format == PERFETTO)
		write_trace(&inputs, file.stream);
	else if (format == HTML)
		kp_write_page(file.stream, &export.report, 1, NULL);
	else
		writers[format](&export);
	kp_file_finish(&file);
	return 0;
}

const struct kp_command kp_export_command = {
	"export", "write reports in other tools' formats",
	" --to FORMAT [OPTION...] PATH...\n\n"
	"  --to csv          a row for each thread\n"
	"       perf-stat    the lines of 'perf stat -j'\n"
	"       bencher      Bencher Metric Format\n"
	"       github       github-action-benchmark's customSmallerIsBetter\n"
	"       prometheus   a file for node_exporter's textfile collector\n"
	"       perfetto     a trace with lifetimes and counter tracks\n"
	"       folded       sampled stacks, for flamegraph.pl and speedscope\n"
	"       html         one page that works offline\n"
	"  -o, --output FILE   (stdout)\n"
	"  --by WHAT           groups the rows of csv and html, as in 'kpshim report'\n"
	"  --name NAME         for bencher, github and prometheus (the command line)\n"
	"  -e, --event EVENT   for folded (the one with the most samples)\n",
	run
};
