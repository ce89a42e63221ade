#include "core/report/derived.h"

#include "core/events/names.h"

#include <math.h>
#include <string.h>

#define MISS (PERF_COUNT_HW_CACHE_RESULT_MISS << 16)

static bool identify(const struct kp_column *event, struct perf_event_attr *attr)
{
	char name[64];

	kp_format(name, sizeof(name), "%s", event->name);
	*strchrnul(name, ':') = '\0';
	return !kp_generic_resolve(name, attr);
}

/* Both sides of a ratio must cover the same part of the work. */
static size_t find_partner(const struct kp_report *report, size_t event, uint32_t type,
			   uint64_t config)
{
	for (size_t i = 0; i < report->events.length; i++) {
		struct perf_event_attr attr = { 0 };

		/* Samples miss each thread's last period, and a count does not. */
		if (!kp_equal(report->events.items[i].status, "counted") ||
		    !kp_equal(report->events.items[event].status, "counted"))
			continue;
		if (report->totals[i].known && identify(&report->events.items[i], &attr) &&
		    attr.type == type && attr.config == config &&
		    kp_equal(report->events.items[i].scope, report->events.items[event].scope))
			return i;
	}
	return KP_NOT_FOUND;
}

struct kp_ratio kp_ratio_for(const struct kp_report *report, size_t event)
{
	struct kp_ratio ratio = { .event = event, .divisor = KP_NOT_FOUND, .factor = 1 };
	struct perf_event_attr attr = { 0 };

	if (kp_share_for(report, event, &ratio.share)) {
		ratio.label = ratio.share.label;
		ratio.is_percent = true;
		return ratio;
	}
	if (!identify(&report->events.items[event], &attr))
		return ratio;

	const bool hardware = attr.type == PERF_TYPE_HARDWARE;

	if (attr.type == PERF_TYPE_SOFTWARE) {
		if (attr.config == PERF_COUNT_SW_TASK_CLOCK && !kp_report_counts_idle_time(report))
			ratio.label = "CPUs used";
		return ratio;
	}
	if (hardware && attr.config == PERF_COUNT_HW_CPU_CYCLES) {
		ratio.label = "GHz";
		ratio.divisor =
			find_partner(report, event, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK);
	} else if (hardware && attr.config == PERF_COUNT_HW_INSTRUCTIONS) {
		ratio.label = "IPC";
		ratio.divisor = find_partner(report, event, attr.type, PERF_COUNT_HW_CPU_CYCLES);
	} else if (hardware ? attr.config == PERF_COUNT_HW_CACHE_MISSES ||
				      attr.config == PERF_COUNT_HW_BRANCH_MISSES
			    : attr.type == PERF_TYPE_HW_CACHE && attr.config & MISS) {
		ratio = (struct kp_ratio){ "missed", event,
					   find_partner(report, event, attr.type,
							attr.config - (hardware ? 1 : MISS)),
					   100, .is_percent = true };
	}
	if (ratio.divisor == KP_NOT_FOUND)
		ratio.label = NULL;
	return ratio;
}

double kp_ratio_value(const struct kp_ratio *ratio, const struct kp_count *counts,
		      int64_t elapsed_ns)
{
	const struct kp_count elapsed = kp_count_exact((uint64_t)KP_MAX(elapsed_ns, 0));
	const struct kp_count *above = &counts[ratio->event],
			      *below = ratio->divisor == KP_NOT_FOUND ? &elapsed
								      : &counts[ratio->divisor];

	if (ratio->share.nr_terms)
		return kp_share_value(&ratio->share, counts);
	if (!ratio->label || !above->known || !below->value || above->partial || below->partial)
		return NAN;
	return (double)above->value * ratio->factor / (double)below->value;
}
