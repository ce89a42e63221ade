/* A host that gives up rights which a report needs. */
#include "preload/hooks/hooks.h"
#include "preload/meter.h"
#include "preload/real.h"
#include "preload/shim.h"

#include <linux/seccomp.h>

void kp_before_setuid(uid_t user)
{
	if (kp.active && user && user != (uid_t)-1 && user != (uid_t)kp_sys(SYS_geteuid))
		kp_reserve_report(user);
}

KP_EXPORT int setuid(uid_t user)
{
	kp_before_setuid(user);
	return kp_real()->setuid(user);
}

KP_EXPORT int seteuid(uid_t user)
{
	kp_before_setuid(user);
	return kp_real()->seteuid(user);
}

KP_EXPORT int setfsuid(uid_t user)
{
	kp_before_setuid(user);
	return kp_real()->setfsuid(user);
}

KP_EXPORT int setreuid(uid_t real, uid_t effective)
{
	kp_before_setuid(effective);
	return kp_real()->setreuid(real, effective);
}

KP_EXPORT int setresuid(uid_t real, uid_t effective, uid_t saved)
{
	kp_before_setuid(effective);
	return kp_real()->setresuid(real, effective, saved);
}

static void hold_proc(KP_UNUSED void *unused)
{
	kp_hold_proc();
}

void kp_before_chroot(void)
{
	kp_exclusively(hold_proc, NULL);
}

KP_EXPORT int chroot(const char *path)
{
	kp_before_chroot();
	return kp_real()->chroot(path);
}

static void note_stop(KP_UNUSED void *unused)
{
	kp.has_gap = true;
	kp_note("the program stopped its counters with PR_TASK_PERF_EVENTS_DISABLE; use "
		"kpshim_pause()");
}

/* libseccomp passes no filter when it only asks what the kernel can do. */
bool kp_before_seccomp(long operation, long filter)
{
	return (operation == SECCOMP_SET_MODE_STRICT ||
		(operation == SECCOMP_SET_MODE_FILTER && filter)) &&
	       kp_finish_ahead("sandbox");
}

bool kp_before_prctl(long option, long mode, long filter)
{
	if (option == PR_TASK_PERF_EVENTS_DISABLE && kp.plan.nr_groups)
		kp_exclusively(note_stop, NULL);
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
	const int ret = kp_real()->prctl(option, values[0], values[1], values[2], values[3]);

	if (reported && ret < 0)
		kp_carry_on();
	return ret;
}
