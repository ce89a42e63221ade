/* How threads' lives divide into the four times. */
#pragma once

#include "core/events/event.h"
#include "core/report/model.h"

/* The position of each of the first kinds of enum kp_wait among a report's events. */
struct kp_life_events {
	size_t at[KP_NR_LIFE_PARTS];
	bool is_whole; /* all were counted */
};

struct kp_life_events kp_life_events_of(const struct kp_report *report);
bool kp_life_has(const struct kp_life_events *events, size_t event);
/* False if a part is unknown, or there is no life to divide. */
bool kp_life_shares(const struct kp_life_events *events, const struct kp_count *counts,
		    double shares[KP_NR_LIFE_PARTS]);
/* Where most of it went: "busy", "in the kernel", "waiting for a CPU" or "blocked". */
const char *kp_life_verdict(const double shares[KP_NR_LIFE_PARTS]);
/* A sentence, if the threads waited for CPUs so much that times are doubtful. Otherwise NULL. */
const char *kp_report_starvation(const struct kp_report *report, struct kp_arena *arena);
/* Call before `earlier` is subtracted: an estimate that has moved between two parts is put back. */
void kp_life_align(const struct kp_life_events *events, struct kp_count *later,
		   const struct kp_count *earlier);
