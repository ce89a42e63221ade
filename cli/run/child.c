#include "cli/run/child.h"

#include "core/base/sys.h"

#include <gelf.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

void kp_child_prepare(void)
{
	static const int passed[] = { SIGHUP,  SIGINT,	SIGQUIT, SIGTERM,  SIGUSR1,
				      SIGUSR2, SIGALRM, SIGPIPE, SIGWINCH, SIGCHLD };
	sigset_t signals;

	sigemptyset(&signals);
	kp_each_in(number, passed, KP_LENGTH(passed))
		sigaddset(&signals, *number);
	for (int number = SIGRTMIN; number <= SIGRTMAX; number++)
		sigaddset(&signals, number);
	kp_session_prepare(&signals);
	/* Orphans come to us, so that their accounts are had and those that live on are known. */
	prctl(PR_SET_CHILD_SUBREAPER, 1);
}

void kp_child_start(struct kp_child *child, struct kp_watch *watch, char **command,
		    const char *const *variables)
{
	int failure[2] = { -1, -1 }, gate[2] = { -1, -1 }, cause = 0;

#ifdef __GLIBC__
	/* What the child inherits counts in its peak memory, such as the last run's symbols. */
	malloc_trim(0);
#endif
	*child = (struct kp_child){ .pid = pipe2(failure, O_CLOEXEC) || pipe2(gate, O_CLOEXEC)
						   ? -1
						   : fork() };
	if (!child->pid) {
		for (; *variables; variables++)
			putenv((char *)*variables);
		kp_close(gate[1]);
		kp_sys_long(SYS_read, gate[0], &cause, 1);
		kp_session_undo();
		kp_files_undo();
		execvp(command[0], command);
		cause = errno;
		kp_sys_long(SYS_write, failure[1], &cause, sizeof(cause));
		_exit(KP_EXIT_CANNOT_START);
	}
	cause = child->pid < 0 ? errno : 0;
	if (!cause && watch)
		kp_watch_expect(watch, child->pid);
	kp_close(gate[0]);
	kp_close(gate[1]);
	kp_close(failure[1]);
	kp_sys_long(SYS_read, failure[0], &cause, sizeof(cause));
	kp_close(failure[0]);
	if (cause) {
		kp_tell("cannot run '%s': %s", command[0], strerror(cause));
		exit(KP_EXIT_CANNOT_START);
	}
}

static void add_usage(struct rusage *sum, const struct rusage *usage)
{
	timeradd(&sum->ru_utime, &usage->ru_utime, &sum->ru_utime);
	timeradd(&sum->ru_stime, &usage->ru_stime, &sum->ru_stime);
	sum->ru_minflt += usage->ru_minflt;
	sum->ru_majflt += usage->ru_majflt;
	sum->ru_nvcsw += usage->ru_nvcsw;
	sum->ru_nivcsw += usage->ru_nivcsw;
	sum->ru_maxrss = KP_MAX(sum->ru_maxrss, usage->ru_maxrss);
}

static void reap(struct kp_child *child)
{
	struct rusage usage;
	int status;
	pid_t pid;

	while ((pid = wait4(-1, &status, WNOHANG, &usage)) > 0) {
		add_usage(&child->usage, &usage);
		child->has_ended |= pid == child->pid;
		child->status = pid == child->pid ? status : child->status;
	}
	child->has_survivors = !pid;
}

bool kp_child_on_signal(struct kp_session *session, const struct signalfd_siginfo *info)
{
	struct kp_child *child = session->context;
	const int number = (int)info->ssi_signo;
	/* The terminal's signals reach the command by themselves. */
	const bool is_passed = info->ssi_code <= 0 && (pid_t)info->ssi_pid != child->pid &&
			       (pid_t)info->ssi_pid != getpid();

	if (number == SIGCHLD)
		reap(child);
	else if (is_passed && !child->has_ended)
		kill(child->pid, number);
	child->was_interrupted |=
		number == SIGINT || number == SIGTERM || number == SIGHUP || number == SIGQUIT;
	return !child->has_ended;
}

const char *kp_find_program(const char *program)
{
	char *folders =
		kp_arena_copy(&kp_scratch, getenv("PATH") ? getenv("PATH") : "/bin:/usr/bin");
	struct stat status;

	for (const char *folder; (folder = strsep(&folders, ":"));) {
		const char *path = strchr(program, '/') ? program
							: kp_print(&kp_scratch, "%s/%s",
								   *folder ? folder : ".", program);

		if (!stat(path, &status) && S_ISREG(status.st_mode) && !access(path, X_OK))
			return path;
	}
	return NULL;
}

static const char *inspect(Elf *elf)
{
	size_t names = 0;
	GElf_Phdr segment;
	GElf_Shdr section;

	if (gelf_getclass(elf) == ELFCLASS32)
		return "a 32-bit";
	elf_getshdrstrndx(elf, &names);
	for (Elf_Scn *at = NULL; (at = elf_nextscn(elf, at)) && gelf_getshdr(at, &section);)
		if (kp_equal(elf_strptr(elf, names, section.sh_name), ".go.buildinfo"))
			return "a Go";
	for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_INTERP)
			return NULL;
	return "a static";
}

const char *kp_why_no_preload(const char *program)
{
	const char *path = kp_find_program(program);
	KP_AUTO_CLOSE const int fd = path ? kp_open_at(AT_FDCWD, path, O_RDONLY | O_NONBLOCK) : -1;
	/* Not mapped: a build may truncate it at any moment. */
	Elf *elf = fd >= 0 && elf_version(EV_CURRENT) ? elf_begin(fd, ELF_C_READ, NULL) : NULL;
	const char *why = elf_kind(elf) == ELF_K_ELF ? inspect(elf) : NULL;

	elf_end(elf);
	return why;
}
