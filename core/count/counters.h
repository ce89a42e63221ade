/* Opening, reading and closing the groups of a plan. All of it is safe in a signal handler. */
#pragma once

#include "core/count/plan.h"

/* The attr for one event as a leader (disabled) or a member. `leg` may be NULL. */
void kp_event_prepare(const struct kp_event *event, const struct kp_target *target,
		      const struct kp_leg *leg, bool leads, struct perf_event_attr *attr);
/* Gives a descriptor or -errno. `leader` is -1 for a leader. */
int kp_event_open(const struct perf_event_attr *attr, const struct kp_target *target, int leader);

/* Opens the next member of a group on all its legs, or on none. */
int kp_member_open(struct kp_counters *counters, const struct kp_group *group, uint32_t member,
		   const struct kp_target *target);

/* Marks every group as not open, for this reason. */
void kp_counters_init(struct kp_counters *counters, enum kp_fault fault);
/* All or nothing. A failure is also kept as the group's fault. */
int kp_group_open(struct kp_counters *counters, size_t group, const struct kp_target *target);
void kp_group_close(struct kp_counters *counters, size_t group, enum kp_fault fault);
/* Fills the group's block of `reading`. */
void kp_group_read(const struct kp_counters *counters, size_t group, uint64_t *reading);

/*
 * The kernel gives out hardware counters in the order of opening, and a short task ends before that
 * changes. So tasks that take different turns start with different groups. Turn 0 keeps the order.
 */
uint32_t kp_first_group(const struct kp_plan *plan, uint64_t turn);
/* Opens every group that it can, disabled. Gives the first failure. */
int kp_counters_open(struct kp_counters *counters, const struct kp_target *target);
void kp_counters_switch(const struct kp_counters *counters, bool on);
void kp_counters_make_lean(struct kp_counters *counters);
/* Opens what lean counters left out. They must be switched off. */
void kp_counters_complete(struct kp_counters *counters, const struct kp_target *target);
/* Fills all groups' blocks. False if one has a fault. */
bool kp_counters_read(const struct kp_counters *counters, uint64_t *reading);
void kp_counters_close(struct kp_counters *counters);

/* Says why the kernel refused an event with `code`, and what to do about it. */
void kp_explain_refusal(const struct kp_event *event, const struct kp_target *target, int code,
			bool has_core_pmu, struct kp_error *err);
bool kp_under_seccomp(void);
#define KP_KILLED_BY_SECCOMP                                                            \
	"a seccomp filter kills callers of perf_event_open; in a systemd service, add " \
	"SystemCallFilter=perf_event_open"
