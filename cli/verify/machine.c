/* The CPUs that the checks run on, and the settings that bear on them. */
#include "cli/verify/verify.h"
#include "core/base/file.h"
#include "core/events/event.h"

#include <sched.h>
#include <string.h>
#include <unistd.h>

static cpu_set_t allowed;

struct kp_core_types kp_list_core_types(void)
{
	KP_CLEANUP(kp_dir_close) struct kp_dir dir;
	struct kp_core_types types = { 0 };
	char cpus[1024];

	kp_dir_open(&dir, KP_SYSFS_PMUS);
	for (const char *pmu; (pmu = kp_dir_next(&dir));)
		if (kp_read_text(cpus, sizeof(cpus), KP_SYSFS_PMUS "/%s/cpus", pmu) > 0)
			*kp_push(&kp_scratch, &types) =
				(struct kp_core_type){ kp_arena_copy(&kp_scratch, pmu),
						       kp_arena_copy(&kp_scratch, cpus) };
	return types;
}

static bool stay_on(uint64_t cpu)
{
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(cpu, &one);
	return CPU_ISSET(cpu, &allowed) && !sched_setaffinity(0, sizeof(one), &one);
}

bool kp_stay_on_one_of(const char *cpus)
{
	uint64_t first, last;

	if (sched_getaffinity(0, sizeof(allowed), &allowed))
		return false;
	if (!cpus)
		return stay_on((uint64_t)sched_getcpu());
	while ((cpus = kp_scan_range(cpus, &first, &last)))
		for (uint64_t cpu = first; cpu <= last && cpu < CPU_SETSIZE; cpu++)
			if (stay_on(cpu))
				return true;
	return false;
}

void kp_move_freely(void)
{
	sched_setaffinity(0, sizeof(allowed), &allowed);
}

static void add_files(struct kp_strings *facts)
{
	static const struct {
		const char *name, *path;
	} files[] = {
		{ "PMU", KP_SYSFS_PMUS "/cpu/caps/pmu_name" },
		{ "rdpmc", KP_SYSFS_PMUS "/cpu/rdpmc" },
		{ "perf_user_access", "/proc/sys/kernel/perf_user_access" },
		{ "nmi_watchdog", "/proc/sys/kernel/nmi_watchdog" },
		{ "online CPUs", "/sys/devices/system/cpu/online" },
		{ "SMT", "/sys/devices/system/cpu/smt/control" },
		{ "microcode", "/sys/devices/system/cpu/cpu0/microcode/version" },
		{ "MIDR", "/sys/devices/system/cpu/cpu0/regs/identification/midr_el1" },
		{ "clock", "/sys/devices/system/clocksource/clocksource0/current_clocksource" },
		{ "vendor", "/sys/class/dmi/id/sys_vendor" },
	};
	char text[256];

	for (size_t i = 0; i < KP_LENGTH(files); i++)
		if (kp_read_text(text, sizeof(text), "%s", files[i].path) > 0)
			kp_strings_addf(&kp_scratch, facts, "%s %s", files[i].name, text);
	if (kp_read_text(text, sizeof(text), "/proc/loadavg") > 0)
		kp_strings_addf(&kp_scratch, facts, "load %.*s", (int)strcspn(text, " "), text);
}

void kp_describe_machine(const struct kp_terminal *terminal)
{
	const struct kp_core_types types = kp_list_core_types();
	const char *line = "kpshim " KP_VERSION;
	struct kp_strings facts = { 0 };

	kp_each(type, &types)
		kp_strings_addf(&kp_scratch, &facts, "PMU %s on CPUs %s", type->pmu, type->cpus);
	add_files(&facts);
	if (kp_setting("LD_PRELOAD"))
		kp_strings_addf(&kp_scratch, &facts, "LD_PRELOAD %s", kp_setting("LD_PRELOAD"));
	kp_each(fact, &facts)
		line = kp_print(&kp_scratch, "%s, %s", line, *fact);
	kp_put_line(terminal, KP_DIM, "%s", line);
}
