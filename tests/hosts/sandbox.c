/* Seccomp filters, installed from inside or before exec. */
#include "tests/hosts/host.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>

static struct sock_filter program[8];

/* `matched` for the given calls, `others` for the rest. */
static struct sock_fprog make_filter(const int *calls, size_t length, uint32_t matched,
				     uint32_t others)
{
	program[0] = (struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS,
						  offsetof(struct seccomp_data, nr));
	for (size_t i = 0; i < length; i++)
		program[i + 1] =
			(struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ, calls[i], length - i, 0);
	program[length + 1] = (struct sock_filter)BPF_STMT(BPF_RET, others);
	program[length + 2] = (struct sock_filter)BPF_STMT(BPF_RET, matched);
	CHECK(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	return (struct sock_fprog){ length + 3, program };
}

static void exec_under(int call, uint32_t action, char **args)
{
	const struct sock_fprog filter = make_filter(&call, 1, action, SECCOMP_RET_ALLOW);

	CHECK(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter));
	execvp(args[0], args);
	_exit(127);
}

SCENARIO(refusing)
{
	exec_under(SYS_perf_event_open, SECCOMP_RET_ERRNO | EPERM, args);
}

SCENARIO(killing)
{
	exec_under(SYS_perf_event_open, SECCOMP_RET_KILL_PROCESS, args);
}

SCENARIO(killing_rename)
{
	exec_under(SYS_renameat2, SECCOMP_RET_KILL_PROCESS, args);
}

static struct sock_fprog bare_minimum(void)
{
	touch_pages(1000);
	return make_filter((int[]){ SYS_write, SYS_exit_group, SYS_close }, 3, SECCOMP_RET_ALLOW,
			   SECCOMP_RET_KILL_PROCESS);
}

SCENARIO(prctl)
{
	const struct sock_fprog filter = bare_minimum();

	CHECK(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter));
	CHECK(write(1, "inside\n", 7) == 7 && close(1024));
}

SCENARIO(syscall)
{
	CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_STRICT, 1, NULL) &&
	      syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, NULL));

	const struct sock_fprog filter = bare_minimum();

	CHECK(!syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &filter));
	CHECK(write(1, "inside\n", 7) == 7);
	_exit(3);
}

SCENARIO(rejected)
{
	CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 0 }));
	touch_pages(1000);
}
