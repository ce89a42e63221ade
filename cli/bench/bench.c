#include "cli/bench/bench.h"

#include "cli/run/simulator.h"
#include "core/base/sys.h"
#include "formats/comparison/comparison.h"
#include "formats/html/page.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define USUAL_SUITE "kpshim.yml"
#define USUAL_TIME_NS (300 * KP_SECOND)

struct request {
	const char *path, *base, *baseline, *saved, *output;
	struct kp_strings globs;
	bool simulates;
	int64_t max_time_ns;
	struct kp_showing showing;
	struct kp_suite suite, base_suite;
	struct kp_reports stored;
};

static void take_option(struct request *request, struct kp_bench *bench, int option)
{
	switch (option) {
	case 'B':
		request->base = optarg;
		break;
	case 'L':
		request->baseline = optarg;
		break;
	case 'S':
		request->saved = optarg;
		break;
	case 'o':
		request->output = optarg;
		break;
	case 'O':
		kp_strings_add(&kp_scratch, &request->globs, kp_trim(optarg));
		break;
	case 'M':
		request->simulates = true;
		break;
	case 'j':
		bench->nr_jobs = kp_option_number("-j", optarg, 1, KP_MAX_BENCHMARKS);
		break;
	case 'T':
		request->max_time_ns = kp_option_duration("--max-time", optarg, KP_SECOND);
		break;
	default:
		kp_verdict_option(option, &request->showing, &bench->gate.terms);
	}
}

static void parse(struct request *request, struct kp_bench *bench, int argc, char **argv)
{
	static const struct option options[] = { { "base", required_argument, NULL, 'B' },
						 { "baseline", required_argument, NULL, 'L' },
						 { "save-baseline", required_argument, NULL, 'S' },
						 { "output", required_argument, NULL, 'o' },
						 { "only", required_argument, NULL, 'O' },
						 { "simulate", no_argument, NULL, 'M' },
						 { "jobs", required_argument, NULL, 'j' },
						 { "max-time", required_argument, NULL, 'T' },
						 KP_VERDICT_OPTIONS,
						 KP_END_OF_OPTIONS };

	for (int option; (option = kp_next_option(argc, argv, "o:j:", options)) != -1;)
		take_option(request, bench, option);
	if (argc - optind > 1)
		kp_misuse("name one suite at most; --only selects benchmarks");
	if (request->base && request->baseline)
		kp_misuse("choose one of --base and --baseline");
	request->path = optind < argc ? argv[optind] : USUAL_SUITE;
	if (optind == argc && access(USUAL_SUITE, F_OK))
		kp_misuse("there is no " USUAL_SUITE " here: write one, or name a suite file");
}

static const char *absolute(const char *what, const char *path)
{
	char found[PATH_MAX];

	if (!realpath(path, found))
		kp_die("%s: %s", what, strerror(errno));
	return kp_arena_copy(&kp_scratch, found);
}

/* The base's own suite only tells which benchmarks are new or removed. */
static void read_base_suite(struct request *request, const struct kp_bench *bench)
{
	const char *here = bench->directories[1];
	char own[PATH_MAX];
	struct kp_error err;

	if (!realpath(request->path, own) || strncmp(own, here, strlen(here)) != 0 ||
	    own[strlen(here)] != '/')
		return;

	const char *path = kp_print(&kp_scratch, "%s%s", request->base, own + strlen(here));

	if (!access(path, F_OK) && kp_suite_read(path, &request->base_suite, &err)) {
		kp_tell("warning: new and removed benchmarks cannot be told: %s", err.text);
		request->base_suite.length = 0;
	}
}

static void check_output(const char *path, const char *suite)
{
	const char *folder = kp_print(&kp_scratch, "%.*s.", (int)(kp_basename(path) - path), path);

	kp_refuse_overwrite(path, suite);
	kp_make_directories(path);
	if (!*path || !access(kp_print(&kp_scratch, "%s/", path), F_OK))
		kp_misuse("--save-baseline takes the name of a file, not '%s'", path);
	if (access(path, W_OK) && access(folder, W_OK))
		kp_die("cannot write %s: %s", path, strerror(errno));
}

static void read_inputs(struct request *request, struct kp_bench *bench)
{
	static struct kp_inputs stored;
	struct kp_error err;

	if (kp_suite_read(request->path, &request->suite, &err))
		kp_die("%s", err.text);
	bench->self = absolute("kpshim itself", "/proc/self/exe");
	bench->directories[1] = absolute("the current directory", ".");
	if (request->base) {
		bench->directories[0] =
			absolute(kp_print(&kp_scratch, "--base %s", request->base),
				 *request->base ? kp_print(&kp_scratch, "%s/", request->base) : "");
		read_base_suite(request, bench);
	}
	if (request->baseline)
		request->stored = kp_read_side(&stored, request->baseline, "baseline: ");
	if (request->saved)
		check_output(request->saved, request->path);
	bench->gate.terms.paths[0] = request->base ? request->base : request->baseline;
	bench->gate.terms.paths[1] = "the current directory";
	bench->gate.terms.is_paired = request->base;
}

static bool is_selected(const struct request *request, const char *name)
{
	kp_each(glob, &request->globs)
		if (kp_equal_any_case(*glob, name) || !fnmatch(*glob, name, FNM_CASEFOLD))
			return true;
	return !request->globs.length;
}

static void add_entrants(struct request *request, struct kp_bench *bench)
{
	kp_each(recipe, &request->suite) {
		if (!is_selected(request, recipe->name))
			continue;
		recipe->simulates |= request->simulates;
		if (recipe->simulates && kp_why_no_simulator())
			kp_die("%s", kp_why_no_simulator());

		struct kp_entrant *entrant = kp_push(&kp_scratch, &bench->entrants);

		*entrant = (struct kp_entrant){
			.recipe = recipe,
			.first_side = !request->base,
			.may_be_new = request->base_suite.length &&
				      !kp_suite_find(&request->base_suite, recipe->name),
			.baseline = kp_find_benchmark(&request->stored, recipe->name, false)
		};
		kp_entrant_init(entrant);
	}
	if (!bench->entrants.length)
		kp_die("--only matches no benchmark of %s", request->path);
	if (!kp_find_benchmark(&request->stored, NULL, false))
		return;
	if (bench->entrants.length > 1 || request->stored.length > 1)
		kp_die("%s has runs without a name, which can stand for one benchmark only: select "
		       "it with --only, or save a new baseline",
		       request->baseline);
	bench->entrants.items->baseline = *request->stored.items;
}

static void add_removed(const struct request *request, struct kp_gate *gate, const char *name,
			const struct kp_report *report)
{
	if (!name || kp_suite_find(&request->suite, name) || !is_selected(request, name))
		return;

	struct kp_comparison *comparison = kp_gate_add(gate, name, (struct kp_limits){ 0 });

	comparison->standing = KP_REMOVED;
	comparison->reports[0] = report;
}

/* Gives what the new side measured. */
static struct kp_reports judge(const struct request *request, struct kp_bench *bench)
{
	struct kp_gate *gate = &bench->gate;
	struct kp_reports measured = { 0 };

	kp_each(entrant, &bench->entrants) {
		struct kp_measured *own = kp_arena_alloc(&kp_scratch, sizeof(*own));

		kp_entrant_read(bench, entrant, own,
				kp_gate_add(gate, entrant->recipe->name, entrant->recipe->limits));
		if (own->changed)
			*kp_push(&kp_scratch, &measured) = own->changed;
	}
	kp_each(recipe, &request->base_suite)
		add_removed(request, gate, recipe->name, NULL);
	kp_each(report, &request->stored)
		add_removed(request, gate, (*report)->benchmark, *report);
	kp_gate_judge(gate, !request->globs.length);
	return measured;
}

static void write_results(const struct kp_gate *gate)
{
	struct kp_file file = kp_file_create(kp_store_path("result.md"));

	kp_suite_markdown(gate, file.stream);
	kp_file_finish(&file);
	file = kp_file_create(kp_store_path("result.html"));
	kp_write_gate_page(file.stream, gate, true);
	kp_file_finish(&file);
	file = kp_file_create(kp_store_path("comparison.txt"));
	kp_suite_print(gate, &(struct kp_terminal){
				     .file = file.stream, .width = SIZE_MAX, .height = SIZE_MAX });
	kp_file_finish(&file);
}

static int run(int argc, char **argv)
{
	static struct request request = { .max_time_ns = USUAL_TIME_NS, .showing.is_suite = true };
	static struct kp_bench bench = { .nr_jobs = 1 };

	parse(&request, &bench, argc, argv);
	read_inputs(&request, &bench);
	add_entrants(&request, &bench);
	bench.gate.terms.tail = kp_bench_tail(&bench);
	bench.ends_ns = kp_clock_ns(CLOCK_MONOTONIC) + request.max_time_ns;
	kp_store_open(request.output);
	kp_bench_measure(&bench);

	const struct kp_reports measured = judge(&request, &bench);

	/* A reader that leaves early must not cost the files below. */
	signal(SIGPIPE, SIG_IGN);

	const int status = kp_show_verdict(&bench.gate, &request.showing);

	if (request.output)
		write_results(&bench.gate);
	if (request.saved)
		kp_save_baseline(request.saved, &request.suite, &measured);
	if (bench.stopped_by)
		kp_tell("stopped by a signal; this is what was measured until then");
	return bench.stopped_by ? 128 + bench.stopped_by : kp_finish_stdout(status);
}

const struct kp_command kp_bench_command = {
	"bench", "run a suite of benchmarks, as a CI gate",
	" [SUITE] [OPTION...]\n\n"
	"Runs the benchmarks of a suite file (kpshim.yml), and holds each against its limits:\n\n"
	"    simulate: true\n"
	"    limits: {instructions: 1%}\n"
	"    benchmarks:\n"
	"      - {name: deflate, setup: make, run: ./bench deflate corpus.txt}\n\n"
	"  --base DIR             run the suite in this checkout too, in turns, and compare\n"
	"  --baseline FILE        compare with a saved baseline\n"
	"  --save-baseline FILE   save what was measured in the current directory\n"
	"  -o, --output DIR       keep every report, and the result as text, Markdown and a page\n"
	"  --only GLOB            run only these benchmarks; may be repeated\n"
	"  --simulate             simulate every benchmark\n"
	"  -j, --jobs N           run N simulated benchmarks at a time (1)\n"
	"  --max-time TIME        stop repeating after this long (5min)\n"
	"  --strict               fail also if a limit is inconclusive, or a benchmark is removed\n"
	"  --by WHAT, --top N     which causes to list, as in 'kpshim compare'\n"
	"  --json, --markdown, --html\n\n"
	"Exit status: 0 within the limits or inconclusive, 1 exceeded, 2 a benchmark failed or\n"
	"cannot be compared.\n",
	run
};
