/* Lists of CPUs, as in 0,2-3. */
#include "core/base/file.h"
#include "core/base/sys.h"
#include "core/watch/watch.h"

bool kp_cpu_list_has(const char *list, int32_t cpu)
{
	uint64_t first, last;

	while ((list = kp_scan_range(list, &first, &last)))
		if ((uint64_t)cpu >= first && (uint64_t)cpu <= last)
			return true;
	return false;
}

int kp_cpus_parse(struct kp_arena *arena, const char *list, struct kp_numbers *cpus,
		  struct kp_error *err)
{
	char online[4096], *rest;
	uint64_t first, last;

	if (kp_read_text(online, sizeof(online), "/sys/devices/system/cpu/online") <= 0)
		return kp_fail(err, -ENOENT,
			       "cannot tell which CPUs are online: /sys is not mounted");
	rest = kp_arena_copy(arena, list ? list : online);
	for (char *item; (item = kp_next_item(&rest, ','));) {
		const char *low = kp_next_item(&item, '-'), *high = item ? kp_trim(item) : low;

		if (!low || !kp_parse_number(low, 10, &first) ||
		    !kp_parse_number(high, 10, &last) || first > last)
			return kp_fail(err, -EINVAL, "'%s' is no list of CPUs; write it as 0,2-3",
				       list);
		for (uint64_t cpu = first; cpu <= last; cpu++) {
			bool is_new = true;

			if (cpu > INT32_MAX || !kp_cpu_list_has(online, (int32_t)cpu))
				return kp_fail(err, -ENODEV, "CPU %lu is not online; these are: %s",
					       cpu, online);
			kp_each(known, cpus)
				is_new &= *known != (int32_t)cpu;
			if (is_new)
				*kp_push(arena, cpus) = (int32_t)cpu;
		}
	}
	return cpus->length ? 0 : kp_fail(err, -EINVAL, "the list of CPUs is empty");
}
