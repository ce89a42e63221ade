/* Tries events on this machine, for `list` and `doctor`. */
#pragma once

#include "cli/cli.h"
#include "core/count/counters.h"

/* Set under a seccomp filter that would kill us for perf_event_open. */
const char *kp_perf_forbidden(void);
/* How the first event of `name` would be counted on `target`. Texts come from `arena`. */
struct kp_column kp_availability(struct kp_arena *arena, const char *name, struct kp_target target,
				 enum kp_source source);

#define KP_THIS_THREAD ((struct kp_target){ .cpu = -1 })
#define KP_THIS_CPU ((struct kp_target){ .pid = -1, .cpu = sched_getcpu() })
