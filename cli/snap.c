#include "cli/inputs.h"
#include "core/base/file.h"
#include "core/base/sys.h"
#include "core/report/run.h"
#include "core/watch/handle.h"

#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define RESEND_NS (500 * KP_MS)

struct target {
	pid_t pid;
	int signal;	  /* -1 without the shim */
	int64_t own_pid;  /* as its own namespace has it */
	const char *mark; /* a path */
	/* Paths through /proc, which work from any mount namespace. */
	struct kp_strings directories;
	const char *named_directory; /* as the process itself has it, if its mark says */
};

static const char *link_target(const char *path)
{
	char text[KP_PATH_SIZE] = "";

	return readlink(path, text, sizeof(text) - 1) > 0 ? kp_arena_copy(&kp_scratch, text) : "";
}

/* The shim holds its mark. An older one holds its output directory too, as a path alone. */
static void inspect_descriptors(struct target *target)
{
	KP_CLEANUP(kp_dir_close) struct kp_dir dir;
	const int ret = kp_dir_open(&dir, "/proc/%d/fd", target->pid);
	char text[256];
	uint64_t number;

	if (ret < 0)
		kp_die("cannot look into process %d: %s", target->pid, kp_strerror(ret));
	target->directories.length = 0;
	for (const char *name; (name = kp_dir_next(&dir));) {
		const char *path = kp_print(&kp_scratch, "/proc/%d/fd/%s", target->pid, name),
			   *link = link_target(path);
		const char *mark = kp_after(link, "/memfd:" KP_MARK), *flags = NULL;

		if (mark && kp_scan_number(mark, 10, &number) && number < NSIG) {
			target->signal = (int)number;
			target->mark = path;
		} else if (*link == '/' && !kp_equal(link, "/proc") &&
			   kp_read_text(text, sizeof(text), "/proc/%d/fdinfo/%s", target->pid,
					name) > 0) {
			flags = kp_find_field(text, "flags");
		}
		if (flags && kp_scan_number(flags, 8, &number) && number & O_PATH)
			kp_strings_add(&kp_scratch, &target->directories, path);
	}
}

static void read_mark(struct target *target)
{
	char text[KP_PATH_SIZE], *rest = text;
	const char *directory = "";
	const char *named = strchr(link_target(target->mark) + 1, '/');

	if (named)
		kp_format(text, sizeof(text), "%.*s", (int)(strrchr(named, '/') + 1 - named),
			  named);
	else if (kp_read_text_at(AT_FDCWD, target->mark, text, sizeof(text)) <= 0)
		return;
	for (const char *part; (part = strsep(&rest, KP_MARK_PID));)
		directory =
			rest ? kp_print(&kp_scratch, "%s%s%ld", directory, part, target->own_pid)
			     : kp_print(&kp_scratch, "%s%s", directory, part);
	target->named_directory = directory;
	target->directories.length = 0;
	kp_strings_addf(&kp_scratch, &target->directories, "/proc/%d/root%s", target->pid,
			directory);
}

static bool has_signal(const char *status, const char *field, int number)
{
	const char *mask = kp_find_field(status, field);
	uint64_t signals = 0;

	return mask && kp_scan_number(mask, 16, &signals) && signals >> (number - 1) & 1;
}

static const char *read_status(const struct target *target)
{
	static char status[1 << 16];

	kp_read_text(status, sizeof(status), "/proc/%d/status", target->pid);
	return status;
}

static void check_status(struct target *target)
{
	const char *status = read_status(target);
	uint64_t pid = (uint64_t)target->pid;

	if (!has_signal(status, "SigCgt", target->signal))
		kp_die("process %d ignores its snapshot signal (%d), or has reset it; it is left "
		       "alone",
		       target->pid, target->signal);
	for (const char *pids = kp_find_field(status, "NSpid");
	     pids && (pids = kp_scan_number(pids, 10, &pid)) && *pids == '\t';)
		pids++;
	target->own_pid = (int64_t)pid;
}

static bool is_answer(const struct target *target, const char *path, int64_t asked_ns)
{
	KP_CLEANUP(kp_report_deinit) struct kp_report report;

	return kp_try_report(path, &report) && kp_equal(report.trigger, "signal") &&
	       report.process.pid == target->own_pid &&
	       (uint64_t)report.process.started_monotonic_ns +
			       (uint64_t)report.process.elapsed_ns >=
		       (uint64_t)asked_ns;
}

/* Each version of each file is read once. Without `asked_ns`, they are only noted. */
static const char *find_answer(const struct target *target, struct kp_index *seen, int64_t asked_ns)
{
	char path[KP_PATH_SIZE];
	struct stat status;

	kp_each(directory, &target->directories) {
		KP_CLEANUP(kp_dir_close) struct kp_dir dir;

		kp_dir_open(&dir, "%s", *directory);
		for (const char *name; (name = kp_dir_next(&dir));) {
			const size_t nr_seen = seen->keys.length;

			kp_format(path, sizeof(path), "%s/%s", *directory, name);
			if (stat(path, &status) || !S_ISREG(status.st_mode) ||
			    kp_index_add(&kp_scratch, seen,
					 (int64_t[]){ (int64_t)status.st_ino, status.st_size,
						      status.st_mtim.tv_sec,
						      status.st_mtim.tv_nsec },
					 4 * sizeof(int64_t)) < nr_seen)
				continue;
			if (!asked_ns || !is_answer(target, path, asked_ns))
				continue;
			return target->named_directory ? kp_print(&kp_scratch, "%s%s",
								  target->named_directory, name)
						       : kp_print(&kp_scratch, "%s/%s",
								  link_target(*directory), name);
		}
	}
	return NULL;
}

static void send_signal(const struct target *target, const struct kp_handle *process)
{
	siginfo_t info = { .si_signo = target->signal, .si_code = SI_QUEUE };

	info.si_pid = getpid();
	info.si_uid = getuid();
	info.si_value.sival_int = KP_SNAP_VALUE;

	const int ret = kp_handle_signal(process, &info);

	if (ret)
		kp_die("cannot signal process %d: %s", target->pid, kp_strerror(ret));
}

/* A signal merges with one that is pending, and with a snapshot that is under way. */
static bool may_be_lost(const struct target *target)
{
	const char *status = read_status(target);

	return target->named_directory && has_signal(status, "SigCgt", target->signal) &&
	       !has_signal(status, "ShdPnd", target->signal);
}

static int run(int argc, char **argv)
{
	static const struct option options[] = { { "timeout", required_argument, NULL, 't' },
						 KP_END_OF_OPTIONS };
	struct target target = { .signal = -1 };
	struct kp_index seen = { 0 };
	int64_t patience_ns = 10 * KP_SECOND;
	const char *answer = NULL;

	while (kp_next_option(argc, argv, "", options) != -1)
		patience_ns = kp_option_duration("--timeout", optarg, KP_SECOND);
	if (argc - optind != 1)
		kp_misuse("name one process, by its pid");
	target.pid = (pid_t)kp_option_number("snap", argv[optind], 1, INT32_MAX);

	/* With this, a pid that is used again meanwhile gets no signal. */
	KP_CLEANUP(kp_handle_close) struct kp_handle process;
	struct kp_error err;

	if (kp_handle_open(&process, target.pid, &err))
		kp_die("%s", err.text);
	inspect_descriptors(&target);
	if (target.signal < 0)
		kp_die("the shim is not counting in process %d, so it is left alone; try 'kpshim "
		       "watch -p %d'",
		       target.pid, target.pid);
	if (!target.signal)
		kp_die("process %d runs with KPSHIM_SIGNAL=none, so it takes no snapshots",
		       target.pid);
	check_status(&target);
	read_mark(&target);
	find_answer(&target, &seen, 0);

	const int64_t asked_ns = kp_clock_ns(CLOCK_MONOTONIC);
	int64_t resend_after_ns = RESEND_NS;

	send_signal(&target, &process);
	for (int64_t pause_ns = KP_MS; !(answer = find_answer(&target, &seen, asked_ns));
	     pause_ns = KP_MIN(2 * pause_ns, 100 * KP_MS)) {
		const int64_t waited_ns = kp_clock_ns(CLOCK_MONOTONIC) - asked_ns;

		if (waited_ns > patience_ns)
			kp_die("process %d got signal %d, but no file came: it may be stopped, "
			       "block the signal, or report to a stream",
			       target.pid, target.signal);
		if (waited_ns > resend_after_ns && may_be_lost(&target)) {
			send_signal(&target, &process);
			resend_after_ns = 2 * waited_ns;
		}
		kp_sleep_ns(pause_ns);
		if (!target.directories.length)
			inspect_descriptors(&target);
	}
	puts(isatty(STDOUT_FILENO) ? kp_printable(&kp_scratch, answer) : answer);
	return 0;
}

const struct kp_command kp_snap_command = { "snap", "ask a process under the shim for a snapshot",
					    " [--timeout TIME] PID\n\n"
					    "Sends the signal that the shim in this process "
					    "listens for, waits for the snapshot (10s at\n"
					    "most), and prints its path. A process that would not "
					    "survive the signal does not get it.\n",
					    run };
