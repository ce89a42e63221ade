/* Turns perf_event_open's errno into a cause and a remedy. */
#include "core/base/file.h"
#include "core/base/sys.h"
#include "core/count/counters.h"

#include <sys/prctl.h>

#define PERFMON_CAPABILITY 38

bool kp_under_seccomp(void)
{
	return kp_sys(SYS_prctl, PR_GET_SECCOMP) > 0;
}

static bool is_countable(const struct kp_target *target)
{
	const struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					      .size = sizeof(attr),
					      .config = PERF_COUNT_SW_DUMMY };
	KP_AUTO_CLOSE const int fd = kp_event_open(&attr, target, -1);

	return fd >= 0;
}

/* CAP_PERFMON came with Linux 5.8, and some older kernels have it added. */
static const char *capability(void)
{
	char text[16];
	uint64_t last;

	return kp_read_text(text, sizeof(text), "/proc/sys/kernel/cap_last_cap") > 0 &&
			       kp_parse_number(text, 10, &last) && last < PERFMON_CAPABILITY
		       ? "SYS_ADMIN"
		       : "PERFMON";
}

static void explain_permission(const struct kp_event *event, const struct kp_target *target,
			       int code, struct kp_error *err)
{
	const int64_t level = kp_read_paranoid();
	const bool whole_cpus = target->pid < 0 || target->cgroup;
	const int needed = whole_cpus || event->whole_core ? 0 : event->attr.exclude_kernel ? 2 : 1;

	if (kp_under_seccomp() && (code != -EACCES || level <= needed))
		kp_describe(err,
			    "a seccomp filter refuses perf_event_open; in a container, add "
			    "--cap-add %s or allow the call in its seccomp profile",
			    capability());
	else if (code == -ENOSYS)
		kp_describe(err, "this kernel has no perf events (CONFIG_PERF_EVENTS)");
	else if (level > needed)
		kp_describe(err,
			    "perf_event_paranoid is %ld and counting %s needs %d or less: "
			    "'sysctl kernel.perf_event_paranoid=%d', or run with CAP_%s",
			    level,
			    whole_cpus		? "whole CPUs"
			    : event->whole_core ? "both threads of a core"
			    : needed == 1	? "in the kernel"
						: "anything",
			    needed, needed, level > 2 ? "SYS_ADMIN" : capability());
	else if (target->pid > 0 && !target->cgroup)
		kp_describe(err,
			    "no permission to observe process %d: run as its user, or with CAP_%s",
			    target->pid, capability());
	else
		kp_describe(err,
			    "permission denied: it needs CAP_%s, or a security module forbids it",
			    capability());
}

void kp_explain_refusal(const struct kp_event *event, const struct kp_target *target, int code,
			bool has_core_pmu, struct kp_error *err)
{
	const bool breakpoint = event->attr.type == PERF_TYPE_BREAKPOINT;

	if (event->machine_wide && target->pid >= 0)
		kp_describe(
			err,
			"its PMU counts the whole machine, not a program: use 'kpshim watch -a'");
	else if (code == -EACCES || code == -EPERM || code == -ENOSYS)
		explain_permission(event, target, code, err);
	else if (code == -ENODEV && event->attr.type == PERF_TYPE_SOFTWARE && target->cpu < 0)
		kp_describe(err, "this sandbox has no perf events: count on an ordinary kernel");
	else if (code == -EMFILE || code == -ENFILE)
		kp_describe(err, "no descriptor is left for it: raise the hard limit (ulimit -Hn)");
	else if (target->cgroup && code == -ENOENT && !is_countable(target))
		kp_describe(err, "this cgroup lacks the perf_event controller: use the hierarchy "
				 "that has it (see /proc/cgroups)");
	else if (code == -ESRCH)
		kp_describe(err, "process %d is gone", target->pid);
	else if (breakpoint && code == -ENOSPC)
		kp_describe(err,
			    "every breakpoint register is taken (most CPUs have four): use fewer");
	else if (breakpoint)
		kp_describe(err,
			    "the CPU cannot watch this: align the address to its length (1, 2, 4 "
			    "or 8), and use w or rw rather than r");
	else if (kp_is_hardware(&event->attr) && !event->pmu && !has_core_pmu)
		kp_describe(
			err,
			"this machine has no hardware counters (no PMU), as in most VMs: turn "
			"on the virtual PMU, or count instructions with 'kpshim run --simulate'");
	else if (code == -EBUSY)
		kp_describe(err, "another program has the PMU to itself: stop it");
	else if (code == -EINVAL && event->is_packed)
		kp_describe(err, "a top-down event counts only once in a group that 'slots' leads, "
				 "and neither of them can be sampled");
	else if (code == -EINVAL && event->pmu && !event->on_core && event->attr.exclude_kernel)
		kp_describe(
			err,
			"the kernel rejects it; PMU %s may be unable to count user space alone, "
			"and counting the kernel needs perf_event_paranoid 1 or less",
			event->pmu);
	else
		kp_describe(err,
			    "this CPU or kernel does not support it (%s); 'kpshim list' shows what "
			    "it does",
			    kp_strerror(code));
}
