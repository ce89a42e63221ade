/*
 * Runs a command as if on another kernel. A seccomp filter refuses calls, and ptrace edits what a
 * filter cannot see: the memory that arguments point to.
 */
#include "tests/hosts/host.h"

#include <linux/filter.h>
#include <linux/perf_event.h>
#include <linux/seccomp.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>

/* Calls have the same numbers on every CPU from here on, in the order of their arrival. */
#define FIRST_CALL_AFTER_4_18 424
#define FIRST_CALL_AFTER_5_4 436
#define MAX_PID (1 << 22)
#define FLAGS_OFFSET (offsetof(struct perf_event_attr, read_format) + sizeof(uint64_t))

/* What to do when a thread's call returns. */
static struct call {
	uint64_t usage, changed;
	long original;
} * calls;

static void filter_calls(uint32_t first, uint32_t last, uint32_t action)
{
	struct sock_filter program[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JGE, first, 0, 2),
		BPF_JUMP(BPF_JMP | BPF_JGT, last, 1, 0),
		BPF_STMT(BPF_RET, action),
		BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
	};
	const struct sock_fprog filter = { sizeof(program) / sizeof(*program), program };

	CHECK(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	CHECK(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter));
}

static void refuse(uint32_t first, uint32_t last, uint32_t code)
{
	filter_calls(first, last, SECCOMP_RET_ERRNO | code);
}

static uint64_t peek(pid_t tid, uint64_t address)
{
	return (uint64_t)ptrace(PTRACE_PEEKDATA, tid, address, 0);
}

static void change_for_the_call(pid_t tid, uint64_t address, uint64_t word)
{
	calls[tid].changed = address;
	calls[tid].original = (long)peek(tid, address);
	ptrace(PTRACE_POKEDATA, tid, address, word);
}

/* What 4.18 does not know becomes a flag that no kernel knows. */
static void age_events(pid_t tid, uint64_t call, const uint64_t *arguments)
{
	const uint64_t attr = arguments[0];

	if (call == SYS_perf_event_open && attr &&
	    (peek(tid, attr + FLAGS_OFFSET) >> 29 ||
	     peek(tid, attr + offsetof(struct perf_event_attr, read_format)) >> 4 ||
	     peek(tid, attr + offsetof(struct perf_event_attr, sample_type)) >> 20))
		change_for_the_call(tid, attr + FLAGS_OFFSET, UINT64_MAX);
}

/* gVisor fills in neither faults nor forced switches, and /proc has no scheduler's files. */
static void empty_accounts(pid_t tid, uint64_t call, const uint64_t *arguments)
{
	uint64_t path[8] = { 0 };

	if (call == SYS_getrusage || call == SYS_wait4)
		calls[tid].usage = arguments[call == SYS_wait4 ? 3 : 1];
	for (size_t i = 0; call == SYS_openat && i < 7; i++)
		path[i] = peek(tid, arguments[1] + 8 * i);
	if (!strncmp((char *)path, "/proc/", 6) && strstr((char *)path, "/sched"))
		change_for_the_call(tid, arguments[1], 0);
}

static void finish_call(pid_t tid)
{
	static const size_t emptied[] = { offsetof(struct rusage, ru_minflt),
					  offsetof(struct rusage, ru_majflt),
					  offsetof(struct rusage, ru_nivcsw) };

	if (calls[tid].changed)
		ptrace(PTRACE_POKEDATA, tid, calls[tid].changed, calls[tid].original);
	for (size_t i = 0; calls[tid].usage && i < sizeof(emptied) / sizeof(*emptied); i++)
		ptrace(PTRACE_POKEDATA, tid, calls[tid].usage + emptied[i], 0);
	calls[tid] = (struct call){ 0 };
}

static void trace(char **command, void (*edit)(pid_t, uint64_t, const uint64_t *))
{
	const pid_t child = fork();
	struct __ptrace_syscall_info info;
	int status;

	if (!child) {
		static const uint32_t edited[] = { SYS_perf_event_open, SYS_getrusage, SYS_wait4,
						   SYS_openat };

		raise(SIGSTOP);
		for (size_t i = 0; i < sizeof(edited) / sizeof(*edited); i++)
			filter_calls(edited[i], edited[i], SECCOMP_RET_TRACE);
		execvp(command[0], command);
		_exit(127);
	}
	CHECK((calls = calloc(MAX_PID, sizeof(*calls))));
	CHECK(waitpid(child, &status, WUNTRACED) == child);
	CHECK(!ptrace(PTRACE_SEIZE, child, 0,
		      PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK |
			      PTRACE_O_TRACEVFORK | PTRACE_O_TRACESECCOMP | PTRACE_O_EXITKILL));
	kill(child, SIGCONT);
	for (pid_t tid; (tid = waitpid(-1, &status, __WALL)) > 0;) {
		const bool begins = status >> 16 == PTRACE_EVENT_SECCOMP,
			   returns = WSTOPSIG(status) == (SIGTRAP | 0x80);

		if (!WIFSTOPPED(status) && tid == child)
			exit(WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
		if (!WIFSTOPPED(status))
			continue;
		if (begins && ptrace(PTRACE_GET_SYSCALL_INFO, tid, sizeof(info), &info) > 0)
			edit(tid, info.seccomp.nr, info.seccomp.args);
		else if (returns)
			finish_call(tid);
		ptrace(begins ? PTRACE_SYSCALL : PTRACE_CONT, tid, 0,
		       returns || status >> 16 ? 0 : WSTOPSIG(status));
	}
}

SCENARIO(linux_4_18)
{
	refuse(FIRST_CALL_AFTER_4_18, UINT32_MAX, ENOSYS);
	trace(args, age_events);
}

SCENARIO(linux_5_4)
{
	refuse(FIRST_CALL_AFTER_5_4, UINT32_MAX, ENOSYS);
	trace(args, age_events);
}

SCENARIO(gvisor)
{
	refuse(SYS_perf_event_open, SYS_perf_event_open, ENODEV);
	trace(args, empty_accounts);
}

/* The next three keep the command's pid. */
SCENARIO(no_pidfds)
{
	refuse(FIRST_CALL_AFTER_4_18, UINT32_MAX, ENOSYS);
	CHECK(!execvp(args[0], args));
}

SCENARIO(pidfds_refused)
{
	refuse(SYS_pidfd_send_signal, SYS_pidfd_open, EPERM);
	CHECK(!execvp(args[0], args));
}

SCENARIO(no_pidfd_open)
{
	refuse(SYS_pidfd_open, SYS_pidfd_open, ENOSYS);
	CHECK(!execvp(args[0], args));
}
