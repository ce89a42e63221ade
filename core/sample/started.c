#include "core/sample/started.h"

#include "core/base/file.h"
#include "core/base/sys.h"
#include "core/base/text.h"

#include <unistd.h>

#define STAT_START_TIME 22

int64_t kp_started_after_boot(uint32_t pid)
{
	char text[1024];
	uint64_t ticks;
	const char *field = kp_read_text(text, sizeof(text), "/proc/%u/task/%u/stat", pid, pid) > 0
				    ? kp_find_position(text, STAT_START_TIME)
				    : NULL;

	return field && kp_scan_number(field, 10, &ticks)
		       ? (int64_t)ticks * (KP_SECOND / sysconf(_SC_CLK_TCK))
		       : -1;
}

int64_t kp_started_at(uint32_t pid)
{
	const int64_t start_ns = kp_started_after_boot(pid);
	const int64_t asleep_ns = kp_clock_ns(CLOCK_BOOTTIME) - kp_clock_ns(CLOCK_MONOTONIC);

	return start_ns < 0 ? -1 : KP_MAX(start_ns - asleep_ns, 0);
}
