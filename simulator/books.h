/* Keeps this image's ledger. The engine runs one thread at a time, so nothing needs a lock. */
#pragma once

#include "simulator/engine.h"
#include "simulator/ledger.h"

#define KP_MAX_SIMULATED_EVENTS 128

/* From the command line. */
struct kp_options {
	const char *folder;
	const char *mark; /* the directory of reports, for `kpshim snap` */
	int32_t signal;
	bool fixes_randomness;
	uint32_t quantities; /* bits of all that the events need */
	uint32_t nr_events;
	struct {
		const char *name;
		uint32_t quantities;
	} events[KP_MAX_SIMULATED_EVENTS];
};

extern struct kp_options kp_options;
extern struct kp_image_record *kp_image;
extern uint32_t kp_nr_sites;
extern Addr kp_uncounted_page;

/* Starts a ledger. A forked child's has its parent's modules and sites, as its translations do. */
void kp_books_open(void);
/* A zeroed record, which stays where it is. A reader skips it until it is committed. */
void *kp_record_add(size_t size);
void kp_record_commit(void *record, enum kp_piece_kind kind);
/* A zeroed chunk, and its place in the file. */
struct kp_counts_chunk *kp_counts_add(size_t least_size, uint64_t *place);
void kp_counts_unmap(struct kp_counts_chunk *chunk);
/* A note or a gap, unless it is there or many are. */
void kp_remark(enum kp_piece_kind kind, const char *format, ...) KP_PRINTF(2, 3);
void kp_books_snapshot(bool is_asked);

/* False for code of our own, which is not counted. */
bool kp_spot_of(Addr address, struct kp_spot *spot);
/* Site number kp_nr_sites. */
const struct kp_site_record *kp_site_add(struct kp_spot spot, const struct kp_site_step *steps,
					 uint16_t nr_steps);
const struct kp_site_record *kp_site(uint32_t number);
/* A file that is mapped again may have been rebuilt, and is then another module. */
void kp_note_mapping(Addr start, SizeT size, Bool reads, Bool writes, Bool executes,
		     ULong debug_info);
