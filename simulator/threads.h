/* Each thread counts in a chunk of its own, which translated code finds in a shadow register. */
#pragma once

#include "simulator/books.h"

struct kp_simulated_thread {
	struct kp_thread_record *record; /* NULL if there is no such thread */
	struct kp_counts_chunk *counts;
	uint32_t number;
	uint32_t nr_indirect_calls; /* as far as they tell its start routine */
	struct kp_simulated_region *root, *region;
	uint32_t nr_regions, nr_ignored_regions, nr_inherited_regions;
};

/* Where the running thread counts: nowhere that is read, during a pause. */
extern struct kp_counts_chunk *kp_counting;
extern bool kp_is_paused;
/* Whether translations keep each thread's running totals, which costs an addition more. */
extern bool kp_keeps_totals;

struct kp_simulated_thread *kp_thread(ThreadId id);
void kp_thread_create(ThreadId parent, ThreadId id);
/* In the thread itself. */
void kp_thread_start(ThreadId id);
void kp_thread_end(ThreadId id);
/* Before each stretch of the program's code. */
void kp_thread_resume(ThreadId id);
void kp_threads_read_names(void);
uint32_t kp_nr_live_threads(void);
/* In a forked child, whose new ledger is open. */
void kp_threads_restart(ThreadId survivor);
void kp_threads_keep_totals(void);

/* Whether the running thread has yet to reach its start routine. */
bool kp_thread_is_young(ThreadId id);
/* From translated code. */
void kp_note_indirect_call(Addr target);
