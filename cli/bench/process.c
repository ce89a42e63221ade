#include "cli/bench/process.h"

#include "core/base/file.h"
#include "core/base/sys.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define TAIL_SIZE 2000
#define TAIL_LINES 10
/* A process of another user, or one that is stuck in the kernel, is given up after so many. */
#define MOST_SWEEPS 500

static sigset_t awaited, original_mask;

void kp_process_prepare(void)
{
	struct sigaction hangup;

	sigemptyset(&awaited);
	sigaddset(&awaited, SIGCHLD);
	sigaddset(&awaited, SIGINT);
	sigaddset(&awaited, SIGTERM);
	sigaddset(&awaited, SIGQUIT);
	if (!sigaction(SIGHUP, NULL, &hangup) && hangup.sa_handler != SIG_IGN)
		sigaddset(&awaited, SIGHUP);
	signal(SIGCHLD, SIG_DFL);
	sigprocmask(SIG_BLOCK, &awaited, &original_mask);
	prctl(PR_SET_CHILD_SUBREAPER, 1);
}

static void redirect(int target, const char *path, int flags)
{
	const int fd = open(path, flags, 0600);

	if (fd < 0 || dup2(fd, target) < 0) {
		dprintf(STDERR_FILENO, "cannot open %s: %s\n", path, strerror(errno));
		_exit(126);
	}
	if (fd != target)
		close(fd);
}

static _Noreturn void become(const struct kp_launch_order *order)
{
	char **words = kp_arena_alloc(&kp_scratch, (order->words->length + 1) * sizeof(char *));

	/* The terminal's signals come to us alone, and orphans stay beneath the child. */
	setsid();
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	redirect(STDERR_FILENO, order->log, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND);
	redirect(STDOUT_FILENO, order->logs_output ? order->log : "/dev/null", O_WRONLY | O_APPEND);
	if (!chdir(order->directory)) {
		redirect(STDIN_FILENO, order->input ? order->input : "/dev/null", O_RDONLY);
		setenv("PWD", order->directory, 1);
		kp_each(variable, order->variables)
			putenv((char *)*variable);
		kp_files_undo();
		sigprocmask(SIG_SETMASK, &original_mask, NULL);
		execvp(order->words->items[0],
		       memcpy(words, order->words->items, order->words->length * sizeof(char *)));
	}
	dprintf(STDERR_FILENO, "cannot run '%s' in %s: %s\n", order->words->items[0],
		order->directory, strerror(errno));
	_exit(127);
}

pid_t kp_process_start(const struct kp_launch_order *order)
{
	const pid_t pid = fork();

	if (pid < 0)
		kp_die("cannot start a process: %s", strerror(errno));
	if (!pid)
		become(order);
	return pid;
}

int kp_process_wait(int64_t deadline_ns)
{
	const struct timespec patience =
		kp_timespec(KP_MAX(deadline_ns - kp_clock_ns(CLOCK_MONOTONIC), 0));
	const int number = sigtimedwait(&awaited, NULL, &patience);

	return number > 0 && number != SIGCHLD ? number : 0;
}

/* A killed process's children fall to `reaper`, so its own children are all that need finding. */
static size_t kill_children(pid_t reaper)
{
	KP_CLEANUP(kp_dir_close) struct kp_dir dir;
	size_t nr_living = 0;
	uint64_t pid, parent, nr_threads;
	char stat[1024];

	kp_dir_open(&dir, "/proc");
	for (const char *name; (name = kp_dir_next(&dir));) {
		if (!kp_parse_number(name, 10, &pid) ||
		    kp_read_text(stat, sizeof(stat), "/proc/%s/stat", name) <= 0 ||
		    !kp_find_position(stat, 20) ||
		    !kp_scan_number(kp_find_position(stat, 4), 10, &parent) ||
		    !kp_scan_number(kp_find_position(stat, 20), 10, &nr_threads) ||
		    parent != (uint64_t)reaper)
			continue;
		if (*kp_find_position(stat, 3) != 'Z' || nr_threads > 1)
			nr_living += !kill((pid_t)pid, SIGKILL);
	}
	return nr_living;
}

static void kill_descendants(pid_t reaper)
{
	/* A child can be adopted behind the sweep's back, so two in a row must find none. */
	for (int sweep = 0, nr_empty = 0; sweep < MOST_SWEEPS && nr_empty < 2; sweep++) {
		nr_empty = kill_children(reaper) ? 0 : nr_empty + 1;
		usleep(2000);
	}
}

void kp_process_end_tree(pid_t root, bool tidies_up)
{
	siginfo_t info;

	/* While it is stopped, it can neither start more nor end and let its orphans go. */
	kill(root, SIGSTOP);
	waitid(P_PID, (id_t)root, &info, WSTOPPED | WEXITED | WNOWAIT);
	kill_descendants(root);
	kill(root, tidies_up ? SIGTERM : SIGKILL);
	kill(root, SIGCONT);
}

void kp_process_end_orphans(void)
{
	kill_descendants(getpid());
}

struct kp_strings kp_log_tail(const char *log)
{
	KP_AUTO_CLOSE const int fd = kp_open_at(AT_FDCWD, log, O_RDONLY);
	char *text = kp_arena_alloc(&kp_scratch, TAIL_SIZE + 1);
	const off_t size = lseek(fd, 0, SEEK_END);
	struct kp_strings lines = { 0 };

	if (pread(fd, text, TAIL_SIZE, KP_MAX(size - TAIL_SIZE, 0)) > 0)
		for (const char *line; (line = kp_next_item(&text, '\n'));)
			kp_strings_add(&kp_scratch, &lines, line);
	if (lines.length > TAIL_LINES)
		lines = (struct kp_strings){ .items = lines.items + lines.length - TAIL_LINES,
					     .length = TAIL_LINES };
	return lines;
}

const char *kp_git_commit(void)
{
	FILE *git = popen("git rev-parse --verify --quiet HEAD 2>/dev/null",
			  "re"); // NOLINT(cert-env33-c)
	char line[128] = "";

	if (!git)
		return NULL;

	const bool has_line = fgets(line, sizeof(line), git);

	return !pclose(git) && has_line ? kp_arena_copy(&kp_scratch, kp_trim(line)) : NULL;
}
