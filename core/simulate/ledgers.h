/* Reads the file of one simulated image. The program could write to it, so nothing is trusted. */
#pragma once

#include "core/base/arena.h"
#include "simulator/ledger.h"

/* It points into the mapped file. */
struct kp_ledger {
	struct kp_arena arena;
	const uint8_t *bytes;
	size_t size;
	const struct kp_image_record *image;
	struct kp_strings arguments, notes, gaps;
	KP_LIST(const struct kp_module_record *) modules;
	KP_LIST(const struct kp_site_record *) sites;
	KP_LIST(const struct kp_thread_record *) threads;
	KP_LIST(const struct kp_tally_record *) tallies;
	KP_LIST(const struct kp_region_record *) regions;
};

/* Reads only the first record. False if that is not there, or not yet. */
bool kp_ledger_peek(const char *path, struct kp_image_record *image);
/* False if it is no ledger. Close it either way. */
bool kp_ledger_open(struct kp_ledger *ledger, const char *path);
void kp_ledger_close(struct kp_ledger *ledger);
/* A thread's chunk, and how many sites it has counts for. NULL if it has tallies instead. */
const struct kp_counts_chunk *kp_ledger_counts(const struct kp_ledger *ledger,
					       const struct kp_thread_record *thread,
					       size_t *nr_sites);
