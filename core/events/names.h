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
/* Finds an event that some PMU lists by this bare name. */
int kp_pmu_search(const char *root, const char *name, struct kp_arena *arena,
		  struct kp_event *event, struct kp_error *err);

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
