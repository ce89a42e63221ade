/* Runs the workload as a user would: under LD_PRELOAD, or through `kpshim run`. */
#include "cli/bench/process.h"
#include "cli/inputs.h"
#include "cli/verify/verify.h"
#include "core/base/file.h"
#include "core/base/sys.h"

#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define PATIENCE_S 120
#define TOO_SLOW (-1)
#define SHIM "libkpshim.so"
#define SHIM_REPORT "shim.json"
#ifdef __x86_64__
#define MUSL_LOADER "/lib/ld-musl-x86_64.so.1"
#else
#define MUSL_LOADER "/lib/ld-musl-aarch64.so.1"
#endif

static const char *workload, *loader, *folder;

static const char *in_folder(const char *name)
{
	return kp_print(&kp_scratch, "%s/%s", folder, name);
}

static void make_folder(void)
{
	const char *parent = kp_setting("TMPDIR"), *shim = kp_find_part(SHIM);

	parent = parent && *parent == '/' ? parent : "/tmp";
	folder = mkdtemp(
		kp_arena_copy(&kp_scratch, kp_print(&kp_scratch, "%s/kpshim-XXXXXX", parent)));
	/* LD_PRELOAD cannot hold a path with a blank or a colon. */
	if (!folder || (shim && symlink(shim, in_folder(SHIM))))
		kp_die("cannot make a folder in %s: %s; set TMPDIR to another place", parent,
		       strerror(errno));
}

static void remove_folder(void)
{
	KP_CLEANUP(kp_dir_close) struct kp_dir dir;

	kp_dir_open(&dir, "%s", folder);
	for (const char *name; (name = kp_dir_next(&dir));)
		unlinkat(dir.fd, name, 0);
	rmdir(folder);
}

/* Gives the status as wait() does, or TOO_SLOW. */
static int run_to_end(const struct kp_strings *words, const struct kp_strings *variables)
{
	const int64_t deadline_ns = kp_clock_ns(CLOCK_MONOTONIC) + PATIENCE_S * KP_SECOND;
	const pid_t pid = kp_process_start(&(struct kp_launch_order){ .words = words,
								      .variables = variables,
								      .directory = folder,
								      .log = in_folder("log") });
	int status, stop = 0;

	while (!stop && kp_clock_ns(CLOCK_MONOTONIC) < deadline_ns) {
		if (waitpid(pid, &status, WNOHANG) == pid)
			return status;
		stop = kp_process_wait(deadline_ns);
	}
	kp_process_end_tree(pid, words->items[0] != workload && words->items[0] != loader);
	waitpid(pid, &status, 0);
	if (!stop)
		return TOO_SLOW;
	remove_folder();
	exit(128 + stop);
}

static void add_words(struct kp_strings *words, const char *const *more)
{
	for (; *more; more++)
		kp_strings_add(&kp_scratch, words, *more);
}

#define ADD(words, ...) add_words(words, (const char *const[]){ __VA_ARGS__, NULL })

static void add_workload(struct kp_strings *words, const char *work, uint64_t pause_ms)
{
	ADD(words, loader);
	ADD(words, workload, work, kp_print(&kp_scratch, "%lu", pause_ms));
}

/* Gives why the workload does not run by itself, or NULL. */
static const char *try_workload(void)
{
	struct kp_strings words = { 0 };

	add_workload(&words, "loop", 0);
	ADD(&words, "1");
	make_folder();

	const int status = run_to_end(&words, &(struct kp_strings){ 0 });
	const struct kp_strings said = kp_log_tail(in_folder("log"));

	remove_folder();
	return !status ? NULL : said.length ? said.items[0] : "it failed without a word";
}

/* The user's settings would change what is counted, and where it goes. */
static void forget_settings(void)
{
	struct kp_strings names = { 0 };

	for (char **variable = environ; *variable; variable++)
		if (kp_after(*variable, "KPSHIM_"))
			kp_strings_addf(&kp_scratch, &names, "%.*s", (int)strcspn(*variable, "="),
					*variable);
	kp_each(name, &names)
		unsetenv(*name);
}

void kp_experiments_prepare(void)
{
	if (!(workload = kp_find_part(KP_WORKLOAD)))
		kp_die(KP_WORKLOAD " is not beside this command: 'make install' installs both");
	forget_settings();
	kp_process_prepare();

	const char *problem = try_workload();

	/* A release names glibc's loader, but needs nothing that musl lacks. */
	if (problem && !access(MUSL_LOADER, X_OK)) {
		loader = MUSL_LOADER;
		problem = try_workload() ? problem : NULL;
	}
	if (problem)
		kp_die("%s does not run here: %s", workload, problem);
}

static void compose(const struct kp_experiment *experiment, struct kp_strings *words,
		    struct kp_strings *variables)
{
	const char *preload = kp_setting("LD_PRELOAD");
	char self[PATH_MAX];

	if (experiment->path == KP_PATH_OUTSIDE || experiment->path == KP_PATH_SIMULATOR) {
		ADD(words, realpath("/proc/self/exe", self) ? kp_arena_copy(&kp_scratch, self) : "",
		    "run", "-q", experiment->path == KP_PATH_OUTSIDE ? "--outside" : "--simulate",
		    "-e", experiment->events, "-o", ".", "--");
	} else {
		kp_strings_addf(&kp_scratch, variables, "LD_PRELOAD=%s%s./" SHIM,
				preload ? preload : "", preload ? ":" : "");
		kp_strings_addf(&kp_scratch, variables, "KPSHIM_EVENTS=%s", experiment->events);
		ADD(variables, "KPSHIM_OUTPUT=" SHIM_REPORT,
		    experiment->path == KP_PATH_SHIM ? "KPSHIM_SOURCE=perf"
						     : "KPSHIM_SOURCE=accounting");
	}
	add_workload(words, experiment->work->name, experiment->pause_ms);
	for (size_t number = 1; number <= experiment->nr_workers; number++)
		kp_strings_addf(&kp_scratch, words, "%lu", number * experiment->amount);
}

static const char *as_typed(const struct kp_strings *words, const struct kp_strings *variables)
{
	const char *line = "$";

	kp_each(variable, variables)
		line = kp_print(&kp_scratch, "%s %s", line, *variable);
	kp_each(word, words)
		line = kp_print(&kp_scratch, "%s %s", line, *word);
	return line;
}

static bool read_report(struct kp_report *report)
{
	KP_CLEANUP(kp_dir_close) struct kp_dir dir;

	kp_dir_open(&dir, "%s", folder);
	for (const char *name; (name = kp_dir_next(&dir));)
		if (kp_equal(name, SHIM_REPORT) || kp_ends_with(name, ".run.json"))
			return kp_try_report(in_folder(name), report);
	return false;
}

static void note_failure(int status, struct kp_ruling *ruling)
{
	const char *what = "no report was written";

	if (status == TOO_SLOW)
		what = kp_print(&kp_scratch, "the run did not end in %d s", PATIENCE_S);
	else if (WIFSIGNALED(status))
		what = kp_print(&kp_scratch, "the run was ended: %s", strsignal(WTERMSIG(status)));
	else if (status)
		what = kp_print(&kp_scratch, "the run failed with status %d", WEXITSTATUS(status));
	kp_ruling_note(ruling, KP_FOUND_WRONG, what);
}

bool kp_experiment_run(const struct kp_experiment *experiment, struct kp_report *report,
		       struct kp_ruling *ruling)
{
	struct kp_strings words = { 0 }, variables = { 0 };

	*report = (struct kp_report){ 0 };
	compose(experiment, &words, &variables);
	make_folder();

	const int status = run_to_end(&words, &variables);
	const struct kp_strings said = kp_log_tail(in_folder("log"));
	const bool has_report = !status && read_report(report);

	remove_folder();
	kp_strings_add(&kp_scratch, &ruling->evidence, as_typed(&words, &variables));
	if (has_report)
		return true;
	kp_each(line, &said)
		kp_strings_add(&kp_scratch, &ruling->evidence, *line);
	note_failure(status, ruling);
	return false;
}
