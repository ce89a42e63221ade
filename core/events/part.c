/* An event's encoding on one of the PMUs that its name means. */
#include "core/events/event.h"

struct kp_part kp_part_of(const struct kp_event *event)
{
	const struct perf_event_attr *attr = &event->attr;

	return (struct kp_part){ .pmu = event->pmu,
				 .type = attr->type,
				 .config = attr->config,
				 .config1 = attr->config1,
				 .config2 = attr->config2 };
}

uint32_t kp_pmu_type(uint32_t type, uint64_t config)
{
	return type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE
		       ? (uint32_t)(config >> PERF_PMU_TYPE_SHIFT)
		       : type;
}

const struct kp_part *kp_part_for(const struct kp_event *event, uint32_t pmu_type)
{
	kp_each(part, &event->parts)
		if (kp_pmu_type(part->type, part->config) == pmu_type)
			return part;
	return NULL;
}

void kp_part_apply(const struct kp_part *part, struct perf_event_attr *attr)
{
	attr->type = part->type;
	attr->config = part->config;
	attr->config1 = part->config1;
	attr->config2 = part->config2;
	if (!part->is_idle)
		return;
	/* It has a fixed counter, which few events want. */
	attr->type = PERF_TYPE_HARDWARE;
	attr->config = (uint64_t)part->type << PERF_PMU_TYPE_SHIFT | PERF_COUNT_HW_REF_CPU_CYCLES;
	attr->exclude_user = attr->exclude_kernel = attr->exclude_hv = 1;
}
