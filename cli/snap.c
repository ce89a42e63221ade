#include "cli/inputs.h"
#include "cli/marks.h"
#include "cli/session.h"
#include "core/base/file.h"
#include "core/base/sys.h"
#include "core/report/run.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define RESEND_NS (500 * KP_MS)

struct target {
	/* With this, a pid that is used again meanwhile gets no signal. */
	struct kp_handle process;
	struct kp_mark mark;
	bool is_named, is_awaited;
	const char *answer;
};

struct job {
	KP_LIST(struct target) targets;
	struct kp_index seen; /* versions of files */
	int64_t patience_ns, asked_ns;
	bool with_tree, has_failed;
};

/* One process's trouble does not keep the others from their snapshots. */
#define give_up(job, target, ...) \
	(kp_tell(__VA_ARGS__), (job)->has_failed = true, (target)->is_awaited = false)

static bool has_signal(const char *status, const char *field, int number)
{
	const char *mask = kp_find_field(status, field);
	uint64_t signals = 0;

	return mask && kp_scan_number(mask, 16, &signals) && signals >> (number - 1) & 1;
}

/* Why it must not get the signal, or NULL. */
static const char *examine(struct target *target, pid_t pid)
{
	const struct kp_mark *mark = &target->mark;
	struct kp_error err;

	if (kp_handle_open(&target->process, pid, &err))
		return kp_arena_copy(&kp_scratch, err.text);

	const int ret = kp_mark_read(&target->mark, pid);

	if (ret)
		return kp_print(&kp_scratch, "cannot look into process %d: %s", pid,
				kp_strerror(ret));
	if (mark->signal < 0)
		return kp_print(&kp_scratch,
				"the shim is not counting in process %d, so it is left alone; try "
				"'kpshim watch -p %d'",
				pid, pid);
	if (!mark->signal)
		return kp_print(&kp_scratch,
				"process %d runs with KPSHIM_SIGNAL=none, so it takes no snapshots",
				pid);
	if (!has_signal(kp_read_status(pid), "SigCgt", mark->signal))
		return kp_print(
			&kp_scratch,
			"process %d ignores its snapshot signal (%d), or has reset it; it is "
			"left alone",
			pid, mark->signal);
	return NULL;
}

/* In a tree, a wrapper or a helper without the shim is no failure, and neither is a child's end. */
static void add_target(struct job *job, pid_t pid, bool is_named)
{
	struct target *target = kp_push(&kp_scratch, &job->targets);
	const char *refusal = examine(target, pid);

	target->is_named = is_named;
	target->is_awaited = !refusal;
	if (!refusal || (!is_named && (target->process.directory == -ENOENT ||
				       kp_handle_has_ended(&target->process))))
		return;
	kp_tell("%s", refusal);
	job->has_failed |= !job->with_tree || target->mark.signal >= 0;
	kp_handle_close(&target->process);
}

/* The target's own path to that directory, or NULL if its reports go elsewhere. */
static const char *path_to(const struct target *target, const struct stat *directory)
{
	struct stat status;

	kp_each(path, &target->mark.directories)
		if (!stat(*path, &status) && status.st_dev == directory->st_dev &&
		    status.st_ino == directory->st_ino)
			return target->mark.named_directory
				       ? target->mark.named_directory
				       : kp_print(&kp_scratch, "%s/", kp_link_target(*path));
	return NULL;
}

static void take_file(struct job *job, const char *path, const struct stat *directory)
{
	KP_CLEANUP(kp_report_deinit) struct kp_report report;

	if (!kp_try_report(path, &report) || !kp_equal(report.trigger, "signal") ||
	    (uint64_t)report.process.started_monotonic_ns + (uint64_t)report.process.elapsed_ns <
		    (uint64_t)job->asked_ns)
		return;
	kp_each(target, &job->targets) {
		const char *place = target->is_awaited && target->mark.own_pid == report.process.pid
					    ? path_to(target, directory)
					    : NULL;

		if (place) {
			target->answer = kp_print(&kp_scratch, "%s%s", place, kp_basename(path));
			target->is_awaited = false;
			return;
		}
	}
}

/* Each version of each file is read once. Before the signals, they are only noted. */
static void scan_directory(struct job *job, const char *directory, const struct stat *identity)
{
	KP_CLEANUP(kp_dir_close) struct kp_dir dir;
	char path[KP_PATH_SIZE];
	struct stat status;

	kp_dir_open(&dir, "%s", directory);
	for (const char *name; (name = kp_dir_next(&dir));) {
		const size_t nr_seen = job->seen.keys.length;

		kp_format(path, sizeof(path), "%s/%s", directory, name);
		if (!stat(path, &status) && S_ISREG(status.st_mode) &&
		    kp_index_add(&kp_scratch, &job->seen,
				 (int64_t[]){ (int64_t)status.st_dev, (int64_t)status.st_ino,
					      status.st_size, status.st_mtim.tv_sec,
					      status.st_mtim.tv_nsec },
				 5 * sizeof(int64_t)) == nr_seen &&
		    job->asked_ns)
			take_file(job, path, identity);
	}
}

/* A server's processes share a directory, which is listed once for them all. */
static void find_answers(struct job *job)
{
	KP_CLEANUP(kp_arena_deinit) struct kp_arena arena = { 0 };
	struct kp_index listed = { 0 };
	struct stat status;

	kp_each(target, &job->targets) {
		kp_each_in(directory, target->mark.directories.items,
			   target->is_awaited ? target->mark.directories.length : 0) {
			const size_t nr_listed = listed.keys.length;

			if (!stat(*directory, &status) &&
			    kp_index_add(&arena, &listed,
					 (uint64_t[]){ status.st_dev, status.st_ino },
					 2 * sizeof(uint64_t)) == nr_listed)
				scan_directory(job, *directory, &status);
		}
	}
}

static void send_signal(struct job *job, struct target *target)
{
	siginfo_t info = { .si_signo = target->mark.signal, .si_code = SI_QUEUE };

	info.si_pid = getpid();
	info.si_uid = getuid();
	info.si_value.sival_int = KP_SNAP_VALUE;

	const int ret = kp_handle_signal(&target->process, &info);

	if (ret && (ret != -ESRCH || target->is_named))
		give_up(job, target, "cannot signal process %d: %s", target->mark.pid,
			kp_strerror(ret));
}

/* A signal merges with one that is pending, and with a snapshot that is under way. */
static bool may_be_lost(const struct kp_mark *mark)
{
	const char *status = kp_read_status(mark->pid);

	return mark->named_directory && has_signal(status, "SigCgt", mark->signal) &&
	       !has_signal(status, "ShdPnd", mark->signal);
}

static void follow_up(struct job *job, struct target *target, bool is_late, bool resends)
{
	struct kp_mark mark;

	if (!target->is_named && kp_handle_has_ended(&target->process))
		target->is_awaited = false;
	else if (is_late)
		give_up(job, target,
			"process %d got signal %d, but no file came: it may be stopped, block the "
			"signal, or report to a stream",
			target->mark.pid, target->mark.signal);
	else if (resends && may_be_lost(&target->mark))
		send_signal(job, target);
	else if (!target->mark.directories.length && !kp_mark_read(&mark, target->mark.pid))
		target->mark.directories = mark.directories;
}

/* All get their signals before any is waited for, so the snapshots are of one moment. */
static void ask(struct job *job)
{
	int64_t resend_after_ns = RESEND_NS, pause_ns = KP_MS;

	find_answers(job);
	job->asked_ns = kp_clock_ns(CLOCK_MONOTONIC);
	kp_each(target, &job->targets)
		if (target->is_awaited)
			send_signal(job, target);
	for (bool waits = true; waits; pause_ns = KP_MIN(2 * pause_ns, 100 * KP_MS)) {
		kp_sleep_ns(pause_ns);
		find_answers(job);

		const int64_t waited_ns = kp_clock_ns(CLOCK_MONOTONIC) - job->asked_ns;
		const bool resends = waited_ns > resend_after_ns;

		waits = false;
		kp_each(target, &job->targets) {
			if (target->is_awaited)
				follow_up(job, target, waited_ns > job->patience_ns, resends);
			waits |= target->is_awaited;
		}
		resend_after_ns = resends ? 2 * waited_ns : resend_after_ns;
	}
}

static struct kp_numbers parse(struct job *job, int argc, char **argv)
{
	static const struct option options[] = { { "timeout", required_argument, NULL, 't' },
						 { "tree", no_argument, NULL, 'T' },
						 KP_END_OF_OPTIONS };
	struct kp_numbers pids = { 0 };

	for (int option; (option = kp_next_option(argc, argv, "", options)) != -1;) {
		if (option == 'T')
			job->with_tree = true;
		else
			job->patience_ns = kp_option_duration("--timeout", optarg, KP_SECOND);
	}
	if (optind == argc)
		kp_misuse("name a process, by its pid");
	for (int i = optind; i < argc; i++)
		kp_option_pids("snap", argv[i], &pids);
	return pids;
}

static int run(int argc, char **argv)
{
	struct job job = { .patience_ns = 10 * KP_SECOND };
	struct kp_numbers pids = parse(&job, argc, argv);
	const size_t nr_named = pids.length;
	bool has_answer = false;

	kp_allow_descriptors();
	if (job.with_tree)
		kp_add_descendants(&kp_scratch, &pids);
	for (size_t i = 0; i < pids.length; i++)
		add_target(&job, pids.items[i], i < nr_named);
	ask(&job);
	kp_each(target, &job.targets) {
		if (target->answer)
			puts(isatty(STDOUT_FILENO) ? kp_printable(&kp_scratch, target->answer)
						   : target->answer);
		has_answer |= target->answer != NULL;
	}
	return has_answer && !job.has_failed ? 0 : KP_EXIT_MISUSE;
}

const struct kp_command kp_snap_command = {
	"snap", "ask processes under the shim for snapshots",
	" [OPTION...] PID...\n\n"
	"Sends each process the signal that its shim listens for, waits for the snapshots, and "
	"prints\n"
	"their paths. A process that would not survive the signal does not get it.\n\n"
	"  --tree           their descendants too; those without the shim are passed over\n"
	"  --timeout TIME   how long to wait (10s)\n",
	run
};
