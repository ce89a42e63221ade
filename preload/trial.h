/* Work that could harm the host is done in a child that the host never hears of. Start-up only. */
#pragma once

#include "core/events/pfm.h"

/* What a seccomp filter lets this process call and live. Each includes those before it. */
enum kp_leeway {
	KP_NO_LEEWAY,
	KP_MAY_REPORT,
	KP_MAY_OPEN_EVENTS,
	KP_MAY_RAISE_LIMIT,
	KP_MAY_MARK
};

enum kp_leeway kp_try_leeway(bool wants_events);
/* Loading libpfm4 is slow, needs libc ready, and would stay in the host's memory. */
void kp_try_pfm(char **envp, struct kp_pfm_query *queries, size_t nr_queries);
