/* The calling thread's regions and counts. Safe in a signal handler. */
#pragma once

#include "preload/process/process.h"

KP_EXPORT void kpshim_region_begin(const char *name);
KP_EXPORT void kpshim_region_end(const char *name);
/* Keeps work of our own out of the open regions. It may run with all signals blocked. */
void kp_outside_regions(kp_job *job, void *context);
/* False if the caller is not counted. */
bool kp_read_own_row(uint64_t *reading);
