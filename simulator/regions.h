/* The calls of kpshim.h. */
#pragma once

#include "simulator/threads.h"

void kp_region_begin(struct kp_simulated_thread *thread, Addr given);
void kp_region_end(struct kp_simulated_thread *thread, Addr given);
/* At the thread's end. */
void kp_regions_close(struct kp_simulated_thread *thread);
uint32_t kp_nr_open_regions(const struct kp_simulated_thread *thread);
/* As kpshim_read(). */
size_t kp_read_counters(const struct kp_simulated_thread *thread, Addr counters, size_t capacity,
			size_t counter_size);
