/* What a report says about the machine. */
#include "core/base/file.h"
#include "core/base/sys.h"
#include "core/base/text.h"
#include "core/report/report.h"

#include <string.h>
#include <sys/utsname.h>
#if defined(__x86_64__)
#include <cpuid.h>
#endif

int64_t kp_read_paranoid(void)
{
	char text[16];
	uint64_t level;

	kp_read_text_at(AT_FDCWD, "/proc/sys/kernel/perf_event_paranoid", text, sizeof(text));
	if (!kp_parse_number(text + (*text == '-'), 10, &level))
		return INT64_MIN;
	return *text == '-' ? -(int64_t)level : (int64_t)level;
}

#if defined(__x86_64__)
/* The "model name" of /proc/cpuinfo, which takes ten times as long to give it. */
static const char *read_cpu_model(struct kp_arena *arena)
{
	uint32_t words[3][4];
	char text[sizeof(words) + 1] = "";

	for (uint32_t i = 0; i < 3; i++)
		__cpuid(0x80000002 + i, words[i][0], words[i][1], words[i][2], words[i][3]);
	return kp_arena_copy(arena, kp_trim(memcpy(text, words, sizeof(words))));
}
#else
static const char *read_cpu_model(struct kp_arena *arena)
{
	char text[64];

	/* Arm cores have no name, only this register. */
	if (kp_read_text_at(AT_FDCWD, "/sys/devices/system/cpu/cpu0/regs/identification/midr_el1",
			    text, sizeof(text)) > 0)
		return kp_arena_format(arena, "MIDR %s", text);
	return NULL;
}
#endif

static int64_t count_online_cpus(void)
{
	char text[512];
	uint64_t first, last, count = 0;

	kp_read_text_at(AT_FDCWD, "/sys/devices/system/cpu/online", text, sizeof(text));
	for (const char *rest = text; (rest = kp_scan_range(rest, &first, &last));)
		count += last - first + 1;
	return count ? (int64_t)count : KP_NONE;
}

void kp_host_read(struct kp_arena *arena, struct kp_host *host)
{
	struct utsname names = { 0 };

	kp_sys_long(SYS_uname, &names);
	*host = (struct kp_host){
		.name = kp_arena_format(arena, "%s", names.nodename),
		.kernel = kp_arena_copy(arena, names.release),
		.arch = kp_arena_copy(arena, names.machine),
		.cpu = read_cpu_model(arena),
		.nr_cpus = count_online_cpus(),
		.perf_event_paranoid = kp_read_paranoid(),
	};
}
