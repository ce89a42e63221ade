/* Work that could harm the host is done in a child that the host never hears of. Start-up only. */
#pragma once

#include "core/events/pfm.h"
#include "preload/process/process.h"

enum kp_leeway kp_try_leeway(bool wants_events);
/* Loading libpfm4 is slow, needs libc ready, and would stay in the host's memory. */
void kp_try_pfm(char **envp, struct kp_pfm_query *queries, size_t nr_queries);
