#include "core/simulate/events.h"

#include "core/base/text.h"
#include "core/count/plan.h"
#include "simulator/ledger.h"

#include <string.h>

#define DEFAULTS "instructions,syscalls"
#define OF(name) (1U << KP_##name)
#define CACHE(cache, operation, result)                                       \
	PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_##cache |                     \
				    PERF_COUNT_HW_CACHE_OP_##operation << 8 | \
				    PERF_COUNT_HW_CACHE_RESULT_##result << 16

static const struct {
	uint32_t type;
	uint32_t config;
	uint32_t quantities;
} generics[] = {
	{ PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS, OF(INSTRUCTIONS) },
	{ PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS, OF(BRANCHES) },
	{ PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_REFERENCES,
	  OF(FETCH_MISSES) | OF(LOAD_MISSES) | OF(STORE_MISSES) },
	{ PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES,
	  OF(FETCH_LAST_MISSES) | OF(LOAD_LAST_MISSES) | OF(STORE_LAST_MISSES) },
	{ CACHE(L1D, READ, ACCESS), OF(LOADS) },
	{ CACHE(L1D, WRITE, ACCESS), OF(STORES) },
	{ CACHE(L1D, READ, MISS), OF(LOAD_MISSES) },
	{ CACHE(L1D, WRITE, MISS), OF(STORE_MISSES) },
	{ CACHE(L1I, READ, MISS), OF(FETCH_MISSES) },
	{ CACHE(LL, READ, ACCESS), OF(LOAD_MISSES) },
	{ CACHE(LL, WRITE, ACCESS), OF(STORE_MISSES) },
	{ CACHE(LL, READ, MISS), OF(LOAD_LAST_MISSES) },
	{ CACHE(LL, WRITE, MISS), OF(STORE_LAST_MISSES) },
};

static uint32_t quantities_of(const struct kp_event *event)
{
	if (kp_equal_any_case(event->name, "syscalls") ||
	    kp_equal_any_case(event->name, "raw_syscalls:sys_enter"))
		return OF(SYSTEM_CALLS);
	kp_each_in(generic, generics, KP_LENGTH(generics))
		if (!event->problem && !event->attr.exclude_user &&
		    generic->type == event->attr.type && generic->config == event->attr.config)
			return generic->quantities;
	return 0;
}

static const char *reason_against(const struct kp_event *event)
{
	if (event->problem)
		return event->problem;
	if (event->attr.type == PERF_TYPE_SOFTWARE || event->attr.type == KP_TYPE_WAIT)
		return "under --simulate it would measure the engine, not the program";
	if (event->attr.exclude_user)
		return "the simulator sees user space alone";
	return "the simulator has no model of it; it counts instructions, syscalls, branches, "
	       "cache-misses, and the loads, stores and misses of L1-dcache and LLC";
}

struct kp_simulated_events kp_simulated_events(struct kp_arena *arena, const char *list,
					       struct kp_strings *warnings)
{
	struct kp_simulated_events simulated = { 0 };
	struct kp_strings said = { 0 };
	struct kp_events events;

	kp_events_parse(list ? list : DEFAULTS, &(struct kp_event_sources){ 0 }, arena, &events,
			&said);
	kp_each(warning, &said)
		kp_strings_add(arena, warnings, *warning);
	kp_each(event, &events) {
		struct kp_simulated_event *added = kp_push(arena, &simulated);

		added->quantities = quantities_of(event);
		added->column = (struct kp_column){ .name = event->name, .group = KP_NONE };
		if (added->quantities) {
			added->column.status = "counted";
			added->column.source = "simulated";
			added->column.scope = "user";
			added->column.unit = "count";
			continue;
		}
		added->column.status = "unavailable";
		added->column.reason = reason_against(event);
		if (event->requested)
			kp_strings_addf(arena, warnings, "event '%.*s': %s", KP_MAX_EVENT_NAME,
					event->name, added->column.reason);
	}
	return simulated;
}
