#include "cli/availability.h"

#include "core/base/sys.h"
#include "core/events/pfm.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

const char *kp_perf_forbidden(void)
{
	static int status = -1;

	if (status < 0 && kp_under_seccomp()) {
		const int pid = kp_sys(SYS_clone, 0);

		if (!pid) {
			prctl(PR_SET_DUMPABLE, 0);
			kp_sys_long(SYS_perf_event_open, NULL, 0, -1, -1, 0);
			kp_sys_long(SYS_exit_group, 0);
		}
		waitpid(pid, &status, (int)__WCLONE);
	}
	status = KP_MAX(status, 0);
	return status ? KP_KILLED_BY_SECCOMP : NULL;
}

struct kp_column kp_availability(struct kp_arena *arena, const char *name, struct kp_target target,
				 enum kp_source source)
{
	struct kp_plan_options options = { .target = target,
					   .source = source,
					   .forbidden = kp_perf_forbidden() };
	struct kp_column column = { .reason = "it is no event" };
	struct kp_strings unsaid = { 0 };
	struct kp_counters counters;
	struct kp_events events;
	struct kp_plan plan;

	kp_events_parse(name, &(struct kp_event_sources){ .ask_pfm = kp_pfm_ask_linked }, arena,
			&events, &unsaid);
	kp_plan_make(&plan, &events, &options, arena, &counters, &unsaid);
	kp_counters_close(&counters);
	if (events.length)
		kp_plan_describe(&plan, 0, &column);
	return column;
}
