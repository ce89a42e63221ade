#include "cli/inputs.h"
#include "cli/session.h"
#include "core/base/sys.h"
#include "core/report/run.h"
#include "core/sample/tasks.h"
#include "formats/exports.h"
#include "formats/json/json.h"
#include "formats/summary/summary.h"

#include <linux/magic.h>
#include <mntent.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#define SUMMARY_ROWS 25

struct job {
	struct kp_watch_spec spec;
	struct kp_watch watch;
	struct kp_session session;
	const char *target, *cgroup, *output, *textfile;
	bool has_intervals, is_live, streams;
	int stream_error;
	FILE *log;
	KP_LIST(struct kp_count *) shown; /* each thread's counts at the last live table */
};

static bool is_cgroup(int fd)
{
	struct statfs about;

	return fd >= 0 && !fstatfs(fd, &about) &&
	       (about.f_type == CGROUP2_SUPER_MAGIC || about.f_type == CGROUP_SUPER_MAGIC);
}

/* A path, or a name under the hierarchy that has the perf_event controller. */
static int open_cgroup(const char *name)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	const char *root = NULL;

	for (const struct mntent *mount; mounts && (mount = getmntent(mounts));)
		if (kp_equal(mount->mnt_type, "cgroup")
			    ? hasmntopt(mount, "perf_event") != NULL
			    : kp_equal(mount->mnt_type, "cgroup2") && !root)
			root = kp_arena_copy(&kp_scratch, mount->mnt_dir);
	if (mounts)
		endmntent(mounts);

	int fd = root ? kp_open_at(AT_FDCWD, kp_print(&kp_scratch, "%s/%s", root, name),
				   O_RDONLY | O_DIRECTORY)
		      : -1;

	if (!is_cgroup(fd) && !is_cgroup(fd = kp_open_at(AT_FDCWD, name, O_RDONLY | O_DIRECTORY)))
		kp_die(root ? "there is no cgroup '%s' under %s" : "there is no cgroup '%s': %s",
		       name, root ? root : "mount cgroup2, or the perf_event controller");
	return fd;
}

static void take_sampling(struct kp_sampling *sampling, int option, int argc, char **argv)
{
	sampling->wanted = true;
	if (option == 'F')
		sampling->frequency = kp_option_number("-F", optarg, 1, 100000);
	else if (option == 'c')
		sampling->period = kp_option_number("--period", optarg, 1, INT64_MAX);
	else if (option == 'S')
		sampling->stack_size = (uint32_t)kp_option_number("--stack-size", optarg, 1, 60)
				       << 10;
	else
		sampling->event =
			!optarg && optind < argc && *argv[optind] != '-' ? argv[optind++] : optarg;
}

static void check_subject(const struct job *job, bool all)
{
	const struct kp_watch_spec *spec = &job->spec;

	if (spec->pids.length && (all || spec->cpus || job->cgroup))
		kp_misuse("-p does not go with -a, -C or -G");
	if (!spec->pids.length && (spec->with_tree || spec->sampling.wanted))
		kp_misuse("%s needs -p PID", spec->with_tree ? "--tree" : "sampling");
	if (!spec->pids.length && !all && !spec->cpus && !job->cgroup)
		kp_misuse("say what to watch: -a, -C CPUS, -p PID or -G CGROUP");
}

static void parse(struct job *job, int argc, char **argv)
{
	static const struct option options[] = { { "all", no_argument, NULL, 'a' },
						 { "cpus", required_argument, NULL, 'C' },
						 { "pid", required_argument, NULL, 'p' },
						 { "tree", no_argument, NULL, 'T' },
						 { "sample", optional_argument, NULL, 's' },
						 { "frequency", required_argument, NULL, 'F' },
						 { "period", required_argument, NULL, 'c' },
						 { "stack-size", required_argument, NULL, 'S' },
						 { "cgroup", required_argument, NULL, 'G' },
						 { "events", required_argument, NULL, 'e' },
						 { "interval", required_argument, NULL, 'I' },
						 { "duration", required_argument, NULL, 'd' },
						 { "output", required_argument, NULL, 'o' },
						 { "prometheus", required_argument, NULL, 'P' },
						 KP_END_OF_OPTIONS };
	struct kp_watch_spec *spec = &job->spec;
	bool all = false;

	*spec = (struct kp_watch_spec){ .subject = KP_WATCH_CPUS,
					.source = kp_setting_source(),
					.cgroup = -1,
					.sampling = { .frequency = 999, .stack_size = 16 << 10 } };
	for (int option; (option = kp_next_option(argc, argv, "aC:p:G:e:I:o:F:", options)) != -1;) {
		if (option == 'a')
			all = true;
		else if (option == 'p')
			kp_option_pids("-p", optarg, &spec->pids);
		else if (option == 'T')
			spec->with_tree = true;
		else if (strchr("sFcS", option))
			take_sampling(&spec->sampling, option, argc, argv);
		else if (option == 'e')
			spec->events = kp_option_events(spec->events, optarg);
		else if (option == 'I')
			job->session.interval_ns = kp_option_duration("-I", optarg, KP_MS);
		else if (option == 'd')
			job->session.duration_ns =
				kp_option_duration("--duration", optarg, KP_SECOND);
		else
			*(option == 'C'	  ? &spec->cpus
			  : option == 'G' ? &job->cgroup
			  : option == 'o' ? &job->output
					  : &job->textfile) = optarg;
	}
	if (optind < argc)
		kp_misuse("watch takes no '%s'; to start a command, use 'kpshim run'",
			  argv[optind]);
	check_subject(job, all);
	spec->events = spec->events ? spec->events : kp_setting("KPSHIM_EVENTS");
	job->has_intervals = job->session.interval_ns;
}

static void choose_subject(struct job *job)
{
	struct kp_watch_spec *spec = &job->spec;

	if (spec->pids.length) {
		spec->subject = KP_WATCH_PROCESS;
	} else if (job->cgroup) {
		spec->cgroup = open_cgroup(job->cgroup);
		job->target = kp_print(&kp_scratch, "cgroup %s", job->cgroup);
	} else {
		job->target = kp_print(&kp_scratch, "CPUs %s", spec->cpus ? spec->cpus : "(all)");
	}
}

/* Without arguments, a title goes too: it may name a user or a client. */
static void describe_process(struct kp_report *report, pid_t pid)
{
	const bool hides_title =
		!kp_setting_args() && kp_read_command(pid, (char[KP_COMMAND_SIZE]){ 0 });
	FILE *file = fopen(
		kp_print(&kp_scratch, "/proc/%d/%s", pid, hides_title ? "comm" : "cmdline"), "re");
	char *word = NULL;

	report->process.pid = pid;
	for (size_t size = 0; file && getdelim(&word, &size, '\0', file) > 0 &&
			      (kp_setting_args() || !report->process.command.length);)
		if (*word)
			kp_strings_add(
				&report->arena, &report->process.command,
				kp_arena_copy(&report->arena, hides_title ? kp_trim(word) : word));
	free(word);
	if (file)
		fclose(file);
}

static void describe_processes(struct kp_report *report, const struct kp_numbers *pids)
{
	describe_process(report, *pids->items);
	if (pids->length > 1)
		report->target = kp_print(&kp_scratch, "%zu processes: %s, ...", pids->length,
					  kp_report_title(report, &kp_scratch));
}

static void check_events(const struct kp_report *report)
{
	kp_each(event, &report->events) {
		if (event->reason)
			continue;
		kp_each(warning, &report->warnings)
			kp_tell("%s", *warning);
		return;
	}
	kp_die("nothing can be counted: %s", report->events.length ? report->events.items->reason
								   : "the list of events is empty");
}

/* Turns the threads' counts into what they did since the last table. */
static struct kp_rows thread_changes(struct job *job, struct kp_report *view)
{
	struct kp_report *report = &job->watch.report;
	struct kp_rows rows = { 0 };

	for (size_t i = 0; i < report->threads.length; i++) {
		const struct kp_row *thread = &report->threads.items[i];

		if (i == job->shown.length)
			*kp_push(&report->arena, &job->shown) = kp_counts_new(report);
		if (thread->end_ns < job->watch.change.start_ns)
			continue;

		struct kp_row *row = kp_push(&view->arena, &rows);

		*row = *thread;
		row->counts = kp_counts_new(view);
		for (size_t event = 0; event < report->events.length; event++) {
			struct kp_count *shown = &job->shown.items[i][event];

			row->counts[event] = thread->counts[event];
			shown->source = row->counts[event].source;
			kp_count_subtract(&row->counts[event], shown);
			*shown = thread->counts[event];
		}
	}
	return rows;
}

static void show_live(struct job *job)
{
	const struct kp_terminal terminal = kp_terminal_of(stdout);
	const struct kp_row *change = &job->watch.change;
	struct kp_report now = job->watch.report;
	struct kp_view view = {
		&terminal, &now, KP_BY_THREAD, kp_report_lead_event(&now), 0, false
	};

	now.arena = (struct kp_arena){ 0 };
	now.final = true;
	now.totals = change->counts;
	now.unattributed = NULL;
	now.threads = thread_changes(job, &now);
	now.cpus = change->cpus;
	now.intervals.length = now.warnings.length = 0;
	now.process.elapsed_ns = change->end_ns - change->start_ns;
	view.top = KP_MAX(terminal.height, now.events.length + 15) - now.events.length - 12;
	fputs("\033[H\033[J", stdout);
	kp_put_line(&terminal, KP_DIM,
		    "The last interval, %s after the start. Ctrl-C ends the watch.",
		    kp_show_amount(&now.arena, (double)change->end_ns, "ns"));
	kp_show_summary(&view);
	if (job->watch.left_out)
		kp_put_line(&terminal, KP_UNSURE, "%s", job->watch.left_out);
	fflush(stdout);
	kp_report_deinit(&now);
}

static bool write_line(const struct kp_watch *watch, FILE *file)
{
	return !kp_json_write_interval(&watch->report, &watch->change, watch->nr_kept == 1,
				       &(struct kp_json_output){ .sink = kp_json_file_sink,
								 .context = file,
								 .one_line = true }) &&
	       !fflush(file);
}

static void write_textfile(const struct job *job)
{
	KP_CLEANUP(kp_arena_deinit) struct kp_arena arena = { 0 };
	struct kp_file file = kp_file_create(job->textfile);
	struct kp_result result = { &job->watch.report, kp_report_name(&job->watch.report, &arena),
				    NULL };

	kp_write_prometheus(&(struct kp_export){
		.file = file.stream, .report = &job->watch.report, .results = { &result, 1, 1 } });
	kp_file_finish(&file);
}

/* Half a line would make the whole log unreadable. */
static void log_interval(struct job *job)
{
	const off_t whole_size = ftello(job->log);

	if (write_line(&job->watch, job->log))
		return;
	kp_tell("cannot write the interval log, so it ends here: %s", strerror(errno));
	__fpurge(job->log);
	if (ftruncate(fileno(job->log), whole_size))
		kp_tell("the interval log ends in half a line: %s", strerror(errno));
	fclose(job->log);
	job->log = NULL;
}

/* False once stdout takes no more. */
static bool record_interval(struct job *job)
{
	struct kp_watch *watch = &job->watch;

	if (!job->has_intervals)
		return true;
	kp_watch_keep_interval(watch);
	if (job->log)
		log_interval(job);
	if (job->streams && !job->stream_error && !write_line(watch, stdout))
		job->stream_error = errno;
	return !job->stream_error;
}

static bool on_interval(struct kp_session *session)
{
	struct job *job = session->context;

	if (job->is_live || job->textfile)
		kp_watch_settle(&job->watch, false);
	if (job->is_live)
		show_live(job);
	if (job->textfile)
		write_textfile(job);
	return record_interval(job);
}

static bool on_signal(KP_UNUSED struct kp_session *session,
		      KP_UNUSED const struct signalfd_siginfo *info)
{
	return false;
}

/* An output that cannot be written is better known now than after a day. */
static void open_outputs(struct job *job)
{
	struct stat status;

	if (job->textfile)
		write_textfile(job);
	if (!job->output || kp_equal(job->output, "-") || kp_after(job->output, "/dev/") ||
	    (!stat(job->output, &status) && S_ISFIFO(status.st_mode)))
		return;
	kp_save_report(job->output, &job->watch.report);
	if (!job->has_intervals)
		return;
	unlink(kp_log_path(job->output));
	job->log = fopen(kp_log_path(job->output), "wxe");
	if (!job->log)
		kp_die("cannot write %s: %s", kp_log_path(job->output), strerror(errno));
}

static void finish(struct job *job)
{
	const struct kp_terminal terminal = kp_terminal_of(job->is_live ? stdout : stderr);
	struct kp_report *report = &job->watch.report;

	kp_watch_measure(&job->watch);
	record_interval(job);
	kp_watch_settle(&job->watch, true);

	const int64_t nr_processes = kp_count_processes(report);

	if (nr_processes > 1)
		report->nr_processes = nr_processes;
	fputs(job->is_live ? "\033[?1049l" : "", stdout);
	if (job->output || (!job->is_live && !job->streams))
		kp_save_report(job->output, report);
	if (job->textfile)
		write_textfile(job);
	kp_show_summary(&(struct kp_view){ &terminal, report, KP_BY_THREAD,
					   kp_report_lead_event(report), SUMMARY_ROWS, false });
}

static int run(int argc, char **argv)
{
	static const int endings[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE };
	static struct job job;
	struct kp_report *report = &job.watch.report;
	sigset_t signals;

	job.session = (struct kp_session){ .watch = &job.watch,
					   .on_signal = on_signal,
					   .on_interval = on_interval,
					   .context = &job };
	parse(&job, argc, argv);
	job.is_live = isatty(STDOUT_FILENO);
	job.streams = !job.is_live && job.has_intervals && !kp_equal(job.output, "-");
	if (!job.has_intervals && (job.is_live || job.textfile))
		job.session.interval_ns = KP_SECOND;
	choose_subject(&job);
	sigemptyset(&signals);
	kp_each_in(number, endings, KP_LENGTH(endings))
		sigaddset(&signals, *number);
	kp_session_prepare(&signals);
	kp_session_open(&job.watch, &job.spec);
	check_events(report);
	report->target = job.target;
	if (job.spec.pids.length)
		describe_processes(report, &job.spec.pids);
	else
		report->nr_processes = 0;
	kp_watch_start(&job.watch, kp_random());
	open_outputs(&job);
	if (job.is_live) {
		fputs("\033[?1049h\033[HCounting. Ctrl-C ends the watch.\n", stdout);
		fflush(stdout);
	}
	kp_session_run(&job.session);
	finish(&job);
	if (job.stream_error && job.stream_error != EPIPE)
		kp_die("cannot write the output: %s", strerror(job.stream_error));
	/* A terminal or a reader that went away is a proper end. */
	clearerr(stdout);
	return 0;
}

const struct kp_command kp_watch_command = {
	"watch", "count running processes, CPUs or a cgroup",
	" -a | -C CPUS | -p PID[,PID...] | -G CGROUP [OPTION...]\n\n"
	"Counts until Ctrl-C, the duration, or the end of the processes. A terminal shows a live "
	"table.\n"
	"A pipe gets one JSON line for each interval, or without -I and -o, the report.\n\n"
	"  -a, --all             every CPU\n"
	"  -C, --cpus LIST       these CPUs, as in 0,2-3\n"
	"  -p, --pid LIST        processes, with the threads and processes that they start\n"
	"  --tree                and the children that they have already, at any depth\n"
	"  -G, --cgroup NAME     a cgroup, by name or path\n"
	"  -e, --events LIST     as for perf, or @presets (KPSHIM_EVENTS)\n"
	"  -I, --interval TIME   add intervals, such as 1s\n"
	"  --duration TIME       such as 10s, 5min or 2h\n"
	"  -o, --output FILE     the report; with -I, all intervals go to FILE's .jsonl twin too\n"
	"  --prometheus FILE     keep a file for node_exporter current\n\n"
	"With -p:\n"
	"  --sample [EVENT]      sample stacks (cycles, or cpu-clock)\n"
	"  -F, --frequency HZ    samples a second (999)\n"
	"  --period N            or one sample every N events\n"
	"  --stack-size KIB      how much stack each sample copies, up to 60 (16)\n",
	run
};
