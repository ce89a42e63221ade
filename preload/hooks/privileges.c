/* A host that gives up rights which a report needs. */
#include "preload/hooks/dispositions.h"
#include "preload/hooks/hooks.h"
#include "preload/report/finish.h"
#include "preload/table/signal_stacks.h"
#include "preload/table/symbols.h"
#include "preload/table/threads.h"

#include <linux/seccomp.h>

void kp_before_setuid(uid_t user)
{
	if (kp_life.active && user && user != (uid_t)-1 && user != (uid_t)kp_sys(SYS_geteuid))
		kp_reserve_report(user);
}

KP_EXPORT int setuid(uid_t user)
{
	kp_before_setuid(user);
	return kp_next()->setuid(user);
}

KP_EXPORT int seteuid(uid_t user)
{
	kp_before_setuid(user);
	return kp_next()->seteuid(user);
}

KP_HOOK(int, setfsuid, (uid_t user))
{
	kp_before_setuid(user);
	return kp_next()->setfsuid(user);
}

KP_EXPORT int setreuid(uid_t real, uid_t effective)
{
	kp_before_setuid(effective);
	return kp_next()->setreuid(real, effective);
}

KP_EXPORT int setresuid(uid_t real, uid_t effective, uid_t saved)
{
	kp_before_setuid(effective);
	return kp_next()->setresuid(real, effective, saved);
}

static void hold_program(const struct kp_locked *locked, KP_UNUSED void *unused)
{
	kp_symbols_hold_program(locked);
}

void kp_before_new_root(void)
{
	kp_with_table(hold_program, NULL);
	kp_reserve_report(KP_NOBODY);
}

void kp_before_setns(int kind)
{
	if (!kind || kind & CLONE_NEWNS)
		kp_before_new_root();
}

KP_EXPORT int setns(int fd, int kind)
{
	kp_before_setns(kind);
	return kp_next()->setns(fd, kind);
}

KP_HOOK(int, pivot_root, (const char *new_root, const char *old_root))
{
	kp_before_new_root();
	return kp_libc_result(kp_sys(SYS_pivot_root, new_root, old_root));
}

KP_EXPORT int chroot(const char *path)
{
	kp_before_new_root();
	return kp_next()->chroot(path);
}

static void note_stop(const struct kp_locked *locked, KP_UNUSED void *unused)
{
	kp_table(locked)->has_gap = true;
	kp_note(locked, "the program stopped its counters with PR_TASK_PERF_EVENTS_DISABLE; use "
			"kpshim_pause()");
}

/* libseccomp passes no filter when it only asks what the kernel can do. */
bool kp_before_seccomp(long operation, long filter)
{
	if ((operation != SECCOMP_SET_MODE_STRICT &&
	     (operation != SECCOMP_SET_MODE_FILTER || !filter)) ||
	    !kp_finish_ahead("sandbox"))
		return false;
	kp_dispositions_arm(KP_DISARMED);
	kp_signal_stack_take_back();
	return true;
}

void kp_after_failed_sandbox(void)
{
	kp_finish_revoke();
	kp_dispositions_arm(KP_ARMED);
}

bool kp_before_prctl(long option, long mode, long filter)
{
	if (option == PR_TASK_PERF_EVENTS_DISABLE && kp_config.plan.nr_groups)
		kp_with_table(note_stop, NULL);
	/* The vDSO's clock would fault. */
	if (option == PR_SET_TSC && mode == PR_TSC_SIGSEGV)
		kp_functions.quick_clock = NULL;
	return option == PR_SET_SECCOMP &&
	       kp_before_seccomp(mode == SECCOMP_MODE_STRICT ? SECCOMP_SET_MODE_STRICT
							     : SECCOMP_SET_MODE_FILTER,
				 filter);
}

KP_EXPORT int prctl(int option, ...)
{
	long values[4];
	va_list args;

	va_start(args, option);
	kp_each_in(value, values, KP_LENGTH(values))
		*value = va_arg(args, long);
	va_end(args);

	const bool reported = kp_before_prctl(option, values[0], values[1]);
	const int ret = kp_next()->prctl(option, values[0], values[1], values[2], values[3]);

	if (reported && ret < 0)
		kp_after_failed_sandbox();
	return ret;
}
