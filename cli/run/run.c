#include "core/report/run.h"
#include "cli/run/child.h"
#include "cli/run/input.h"
#include "cli/run/inside.h"
#include "cli/run/job.h"
#include "cli/run/losses.h"
#include "cli/run/regions.h"
#include "cli/run/remainder.h"
#include "cli/run/simulator.h"
#include "core/base/sys.h"
#include "core/events/pfm.h"
#include "core/sample/tasks.h"
#include "formats/summary/summary.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define SUMMARY_ROWS 12
#define FEW_FILES 30

/* The loader's lists have no way to quote their separators. */
static const char *without_separators(const char *path, const char *separators)
{
	return strpbrk(path, separators) ? kp_print(&kp_scratch, "/proc/%d/fd/%d", getpid(),
						    kp_open_at(AT_FDCWD, path, O_RDONLY))
					 : path;
}

static bool names_model_events;

static void note_model_events(struct kp_pfm_query *queries, size_t nr_queries)
{
	kp_pfm_ask_linked(queries, nr_queries);
	kp_each_in(query, queries, nr_queries)
		names_model_events |= query->found;
}

/* A release brings the libpfm4 that the shim loads, in a folder that holds nothing else. */
static const char *library_path_for(const char *shim, const char *events)
{
	const char *folder =
		kp_print(&kp_scratch, "%.*skpshim", (int)(kp_basename(shim) - shim), shim);
	const char *present = kp_setting("LD_LIBRARY_PATH");

	if (!events || access(kp_print(&kp_scratch, "%s/libpfm.so.4", folder), R_OK))
		return NULL;
	kp_events_parse(events, &(struct kp_event_sources){ .ask_pfm = note_model_events },
			&kp_scratch, &(struct kp_events){ 0 }, &(struct kp_strings){ 0 });
	if (!names_model_events)
		return NULL;
	return kp_print(&kp_scratch, "LD_LIBRARY_PATH=%s%s%s", present ? present : "",
			present ? ":" : "", without_separators(folder, ":;$"));
}

static void choose_method(struct kp_job *job)
{
	const char *why = kp_why_no_preload(job->command[0]), *shim = kp_find_part("libkpshim.so");

	if (why && job->spec.subject == KP_WATCH_TOTALS) {
		kp_tell("%s is %s program, so it is counted from outside", job->command[0], why);
		job->spec.subject = KP_WATCH_TREE;
	}
	if (job->spec.subject == KP_WATCH_TREE && (why || !shim || job->stays_outside)) {
		/* The user's own shim joins the run, or it would report the same work again. */
		if (kp_shim_is_preloaded())
			job->preload = kp_print(&kp_scratch, "LD_PRELOAD=%s", getenv("LD_PRELOAD"));
		return;
	}
	if (!shim)
		kp_die("libkpshim.so is not beside this command: install both, or use --outside");
	job->libraries = library_path_for(shim, job->spec.events);
	job->preload =
		kp_print(&kp_scratch, "LD_PRELOAD=%s%s%s",
			 kp_setting("LD_PRELOAD") ? getenv("LD_PRELOAD") : "",
			 kp_setting("LD_PRELOAD") ? ":" : "", without_separators(shim, " :"));
}

static void open_directory(struct kp_job *job)
{
	const char *typed = kp_print(&kp_scratch, "%s/", job->output);
	char path[PATH_MAX];

	kp_make_directories(typed);
	if (!*job->output || !realpath(typed, path) || access(path, W_OK | X_OK))
		kp_die("cannot write reports to the directory '%s': %s", job->output,
		       strerror(*job->output ? errno : ENOENT));
	job->directory.path = kp_print(&kp_scratch, "%s/", path);
	kp_directory_news(&job->directory);
}

/* Otherwise it is not loaded, or only adds to the counts from outside. */
static bool shim_counts(const struct kp_job *job)
{
	return job->preload && job->spec.subject == KP_WATCH_TOTALS;
}

/* To the shim, a percent sign starts a placeholder. */
static const char *as_pattern(const char *path)
{
	char *pattern = kp_arena_alloc(&kp_scratch, 2 * strlen(path) + 1), *end = pattern;

	for (; *path; path++)
		end = *path == '%' ? stpcpy(end, "%%") : mempcpy(end, path, 1);
	return pattern;
}

static void start_command(const struct kp_job *job, struct kp_child *child, struct kp_watch *watch,
			  uint64_t run_id, bool is_warmup)
{
	const char *output = is_warmup ? "/dev/null" : as_pattern(job->directory.path);
	const struct kp_run run = { .id = run_id,
				    .root_pid = (uint64_t)getpid(),
				    .output_hash = kp_run_hash(output, job->name),
				    .output = output };
	const char *events = shim_counts(job) ? job->spec.events : kp_events_for_inside(watch);
	struct kp_strings variables = { 0 };

	if (job->preload) {
		kp_strings_add(&kp_scratch, &variables, job->preload);
		kp_strings_addf(&kp_scratch, &variables, "KPSHIM_OUTPUT=%s", output);
		kp_strings_add(&kp_scratch, &variables, kp_run_format(&kp_scratch, &run));
		if (shim_counts(job))
			kp_strings_add(&kp_scratch, &variables, KP_MARK_LOSSES);
		if (job->name)
			kp_strings_addf(&kp_scratch, &variables, "KPSHIM_NAME=%s", job->name);
		if (events)
			kp_strings_addf(&kp_scratch, &variables, "KPSHIM_EVENTS=%s", events);
		kp_strings_add(&kp_scratch, &variables, job->libraries);
	}
	kp_push(&kp_scratch, &variables);
	kp_child_start(child, watch, job->command, variables.items);
}

static void describe_process(const struct kp_job *job, const struct kp_child *child,
			     struct kp_report *report)
{
	struct kp_process *process = &report->process;

	process->pid = child->pid;
	process->ppid = getpid();
	process->rank = kp_find_rank(environ);
	for (char **word = job->command; *word && (word == job->command || kp_setting_args());
	     word++)
		kp_strings_add(&report->arena, &process->command, *word);
	process->exit_code = WIFEXITED(child->status) ? WEXITSTATUS(child->status) : KP_NONE;
	process->signal = WIFSIGNALED(child->status) ? WTERMSIG(child->status) : KP_NONE;
	process->max_rss_bytes = job->simulates ? KP_NONE : child->usage.ru_maxrss * 1024;
	report->nr_processes = report->threads.length ? kp_count_processes(report) : 1;
}

static void save(struct kp_job *job, const struct kp_child *child, struct kp_report *report)
{
	const char *stem = kp_print(&kp_scratch, "%skpshim.%.100s.%d", job->directory.path,
				    kp_basename(job->command[0]), child->pid);
	const char *path = kp_print(&kp_scratch, "%s.run.json", stem);
	const struct kp_strings taken = job->preload && !shim_counts(job)
						? kp_take_inside(report, &job->directory)
						: (struct kp_strings){ 0 };

	describe_process(job, child, report);
	if (!job->batch_started_at && !job->appends)
		job->batch_started_at = kp_arena_copy(&kp_scratch, report->process.started_at);
	report->batch_started_at = job->batch_started_at;
	if (shim_counts(job))
		kp_keep_remainder(report, &job->directory, child->has_survivors, &job->inputs);
	else if (child->has_survivors && !job->simulates)
		kp_report_warn(
			report,
			"some processes outlived the command; they are counted up to its end");
	for (int attempt = 2; !access(path, F_OK); attempt++)
		path = kp_print(&kp_scratch, "%s.%d.run.json", stem, attempt);
	kp_save_report(path, report);
	kp_each(file, &taken)
		unlink(*file);
	kp_inputs_add(&job->inputs, path);
}

static bool keep_interval(struct kp_session *session)
{
	kp_watch_keep_interval(session->watch);
	return true;
}

static void run_once(struct kp_job *job, struct kp_child *child, bool is_warmup)
{
	struct kp_watch watch;
	struct kp_session session = { .watch = &watch,
				      .interval_ns = job->interval_ns,
				      .on_signal = kp_child_on_signal,
				      .on_interval = keep_interval,
				      .context = child };
	const uint64_t run_id = kp_random();

	kp_session_open(&watch, &job->spec);
	watch.report.benchmark = job->name;
	/* The shim says the same, as does the summary. */
	kp_each_in(warning, watch.report.warnings.items,
		   job->is_quiet && !shim_counts(job) && !job->inputs.files.length && !is_warmup
			   ? watch.report.warnings.length
			   : 0)
		kp_tell("%s", *warning);
	kp_watch_start(&watch, run_id);
	start_command(job, child, &watch, run_id, is_warmup);
	kp_session_run(&session);
	watch.usage = &child->usage;
	kp_watch_measure(&watch);
	if (job->interval_ns)
		kp_watch_keep_interval(&watch);
	kp_watch_settle(&watch, true);
	if (!is_warmup)
		save(job, child, &watch.report);
	kp_watch_close(&watch);
}

static void simulate_once(struct kp_job *job, struct kp_child *child, bool is_warmup)
{
	struct kp_simulation simulation;

	job->simulator.directory = job->directory.path;
	job->simulator.benchmark = job->name;
	kp_simulator_run(&job->simulator, child, &simulation, !is_warmup);
	/* Otherwise the summary says it. */
	kp_each_in(warning, simulation.report.warnings.items,
		   job->is_quiet && !is_warmup && (simulation.has_gap || !job->inputs.files.length)
			   ? simulation.report.warnings.length
			   : 0)
		kp_tell("%s", *warning);
	if (!is_warmup)
		save(job, child, &simulation.report);
	kp_report_deinit(&simulation.report);
}

static void show_summary(struct kp_job *job)
{
	const struct kp_terminal terminal = kp_terminal_of(stderr);
	struct kp_view view = { .terminal = &terminal,
				.top = SUMMARY_ROWS,
				.by = job->inputs.files.length > FEW_FILES * job->nr_runs
					      ? KP_BY_PROGRAM
					      : KP_BY_THREAD };

	view.report = kp_inputs_merge(&job->inputs, view.by);
	view.lead = kp_report_lead_event(view.report);
	fputc('\n', stderr);
	kp_show_summary(&view);
	fputc('\n', stderr);
	kp_inputs_describe(&job->inputs, kp_print(&kp_scratch, "wrote to %s: ", job->output));
}

static int run(int argc, char **argv)
{
	static struct kp_job job;
	struct kp_child child = { 0 };
	uint64_t done = 0;

	kp_job_parse(&job, argc, argv);
	if (job.regions)
		kp_regions_preload(job.regions, job.command[0]);
	if (job.simulates)
		kp_simulator_prepare(&job.simulator, job.spec.events);
	else
		choose_method(&job);
	if (job.regions && !job.preload && !job.simulates && !kp_why_no_preload(job.command[0]))
		kp_misuse("--regions needs the shim, so it does not go with --outside");
	open_directory(&job);
	kp_child_prepare();

	const uint64_t nr_all = job.nr_warmups + job.nr_runs;
	const bool shows_progress = nr_all > 1 && !job.is_quiet && isatty(STDERR_FILENO);

	struct kp_repeated_input input = kp_repeated_input_begin();

	for (; done < nr_all && !child.status && !child.was_interrupted; done++) {
		const bool is_warmup = done < job.nr_warmups;

		if (done)
			kp_repeated_input_rewind(&input);
		if (shows_progress)
			fprintf(stderr, "%s %lu of %lu\r", is_warmup ? "warm-up" : "run",
				(is_warmup ? done : done - job.nr_warmups) + 1,
				is_warmup ? job.nr_warmups : job.nr_runs);
		(job.simulates ? simulate_once : run_once)(&job, &child, is_warmup);
		fputs(shows_progress ? "\033[K" : "", stderr);
	}
	if (job.inputs.files.length && !job.is_quiet)
		show_summary(&job);
	if (done < nr_all)
		kp_tell("stopped after %lu of %lu runs, as %s", done, nr_all,
			child.was_interrupted ? "a signal came" : "the command failed");
	return WIFSIGNALED(child.status) ? 128 + WTERMSIG(child.status) : WEXITSTATUS(child.status);
}

const struct kp_command kp_run_command = {
	"run", "run a command, and count what it does",
	" [OPTION...] [--] COMMAND...\n\n"
	"Runs a command under the shim, writes its reports and prints a summary on stderr.\n"
	"Exits as the command did, or with 127 if it cannot start.\n\n"
	"  -e, --events LIST     as for perf, or @presets; see 'kpshim list' (KPSHIM_EVENTS)\n"
	"  -o, --output DIR      where reports go (kpshim-reports)\n"
	"  --name NAME           the benchmark that these runs are repeats of (KPSHIM_NAME)\n"
	"  --regions LIST        make regions of parallel regions (openmp) and of MPI calls (mpi)\n"
	"  -r, --repeat N        run N times, or until the command fails\n"
	"  --warmup N            first run N times without reports\n"
	"  --append              add to the runs in DIR, which are otherwise superseded\n"
	"  -q, --quiet           print no summary\n"
	"  --simulate            count instructions exactly, with no PMU, at a tenth of the speed\n"
	"  --real-random         with it, keep random numbers random; counts may then vary\n"
	"  --outside             count without preloading; static, Go and 32-bit programs always "
	"are\n\n"
	"These count from outside too, and preload the shim for regions, routines and ranks:\n"
	"  -I, --interval TIME   add intervals, such as 100ms\n"
	"  --sample [EVENT]      sample stacks (cycles, or cpu-clock); an EVENT needs -- after it\n"
	"  -F, --frequency HZ    samples a second (999)\n"
	"  --period N            or one sample every N events\n"
	"  --off-cpu             weigh stacks by the time that threads were blocked in them\n"
	"  --stack-size KIB      how much stack each sample copies, up to 60 (16)\n",
	run
};
