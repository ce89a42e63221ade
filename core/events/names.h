/* One resolver for each way to spell an event. Each gives -ENOENT for a name that is not its own.
 */
#pragma once

#include "core/base/text.h"
#include "core/events/event.h"

int kp_event_resolve(struct kp_event *event, const struct kp_event_sources *sources,
		     struct kp_arena *arena, struct kp_error *err);
/* Applies letters such as "uk". False, changing nothing, if they are no modifiers. */
bool kp_apply_modifiers(struct perf_event_attr *attr, const char *letters);
/* Says why no resolver knew the name. */
void kp_explain_unknown(const char *name, const struct kp_event_sources *sources,
			const char *pfm_nearest, const char *pfm_problem, struct kp_error *err);

struct kp_generic {
	char name[32];
	const char *alias;
	const char *description;
	uint32_t type;
	uint64_t config;
};

int kp_generic_resolve(const char *name, struct perf_event_attr *attr);
/* The kernel's generic events, one by one. False past the last. */
bool kp_generic_at(size_t index, struct kp_generic *generic);

int kp_pmu_resolve(const char *root, const char *pmu, char *terms, struct kp_arena *arena,
		   struct kp_event *event, struct kp_error *err);
bool kp_pmu_lists(const char *root, const char *pmu, const char *name);
/* Finds the PMU of an event that only has its type. */
void kp_pmu_identify(const char *root, struct kp_arena *arena, struct kp_event *event);
/* As kp_pmu_resolve(), on all the PMUs that `typed` can mean. */
int kp_pmus_resolve(const char *root, const char *typed, char *terms, struct kp_arena *arena,
		    struct kp_event *event, struct kp_error *err);
/* The event of all the PMUs that list this bare name. */
int kp_pmus_search(const char *root, const char *name, struct kp_arena *arena,
		   struct kp_event *event, struct kp_error *err);

static inline const char *kp_pmus_root(const struct kp_event_sources *sources)
{
	return sources->pmus ? sources->pmus : KP_SYSFS_PMUS;
}

#define KP_TOPDOWN_EVENTS "topdown-retiring,topdown-bad-spec,topdown-fe-bound,topdown-be-bound"

/* What @topdown means on this machine, or NULL. */
const char *kp_topdown_events(const char *root, struct kp_arena *arena);
/* Puts each packed event in braces with a slots event, which it adds if there is none. */
void kp_topdown_group(const char *root, struct kp_events *events, uint32_t nr_braces,
		      struct kp_arena *arena);

#define KP_MAX_CORE_TYPES 4

/* The PMUs of the CPU's cores: none in most VMs, several on a hybrid CPU. */
struct kp_cores {
	uint32_t nr_types;
	uint32_t types[KP_MAX_CORE_TYPES];
};

void kp_cores_find(const char *root, struct kp_cores *cores);

/* The readable tracefs directory, or NULL. */
const char *kp_tracing_root(const struct kp_event_sources *sources);
int kp_tracepoint_resolve(const char *root, const char *system, const char *name,
			  struct kp_event *event);
/* `spec` follows "mem:". */
int kp_breakpoint_resolve(const char *spec, struct perf_event_attr *attr, struct kp_error *err);
