/* What kpshim.h calls. */
#define KPSHIM_IMPLEMENTATION
#include "preload/kpshim.h"

#include "preload/hooks/regions.h"
#include "preload/report/finish.h"
#include "preload/table/threads.h"

#include <string.h>

/* MemorySanitizer cannot see what the shim writes. */
void __msan_unpoison(const volatile void *memory, size_t size) __attribute__((weak));

static void take_snapshot(void *host_mask)
{
	kp_snapshot_on_request(*(const uint64_t *)host_mask);
}

static void snapshot(void)
{
	if (kp_life.active)
		kp_outside_regions(take_snapshot, &(uint64_t){ kp_signal_mask() });
}

static void set_paused(const struct kp_locked *locked, void *paused)
{
	kp_threads_pause(locked, *(const bool *)paused);
}

static void pause_counting(void)
{
	kp_with_table(set_paused, &(bool){ true });
}

static void resume_counting(void)
{
	kp_with_table(set_paused, &(bool){ false });
}

static size_t read_counters(struct kpshim_counter *counters, size_t capacity, size_t counter_size)
{
	const struct kp_plan *plan = &kp_config.plan;
	const size_t length = KP_MIN(capacity, plan->events.length);
	uint64_t reading[plan->nr_words + 1];

	if (!counters || !kp_read_own_row(reading))
		return 0;
	for (size_t i = 0; i < length; i++) {
		const struct kp_count count = kp_plan_count(plan, i, reading);
		const struct kpshim_counter counter = {
			plan->events.items[i].name, count.value,      count.raw,
			count.enabled_ns,	    count.running_ns, count.known
		};

		memcpy((char *)counters + i * counter_size, &counter,
		       KP_MIN(counter_size, sizeof(counter)));
	}
	if (__msan_unpoison)
		__msan_unpoison(counters, length * counter_size);
	return length;
}

KP_EXPORT const struct kpshim_functions kpshim_api = {
	sizeof(kpshim_api), kpshim_region_begin, kpshim_region_end, snapshot,
	pause_counting,	    resume_counting,	 read_counters,
};

/* For other languages, which cannot include the header. */
KP_EXPORT __typeof__(snapshot) kpshim_snapshot __attribute__((alias("snapshot")));
KP_EXPORT __typeof__(pause_counting) kpshim_pause __attribute__((alias("pause_counting")));
KP_EXPORT __typeof__(resume_counting) kpshim_resume __attribute__((alias("resume_counting")));
