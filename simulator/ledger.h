/*
 * What the simulator leaves for `kpshim run`: one file for each process image, which the tool keeps
 * mapped, so that it is up to date however the process ends. Both sides are built together.
 *
 * The file is a row of chunks. A chunk holds records, or one thread's counts.
 */
#pragma once

#include <stdint.h>

#define KP_LEDGER_SUFFIX ".ledger"
#define KP_LOG_SUFFIX ".log" /* follows that one, for the engine's own messages */
#define KP_SNAPSHOT_SUFFIX ".snapshot"
#define KP_MAX_SIMULATED_THREADS 4200
#ifdef __x86_64__
#define KP_PLATFORM "amd64-linux"
#else
#define KP_PLATFORM "arm64-linux"
#endif
#define KP_SIMULATOR "kpshim-simulator"
/* The engine preloads the library of this name into every program. Ours replaces Valgrind's. */
#define KP_SIMULATOR_PRELOAD "vgpreload_core-" KP_PLATFORM ".so"

enum kp_quantity_index {
	/* These four follow from how often each site ran. */
	KP_INSTRUCTIONS,
	KP_BRANCHES,
	KP_LOADS,
	KP_STORES,
	/* Each miss of the first level is followed by that of the last. */
	KP_FETCH_MISSES,
	KP_FETCH_LAST_MISSES,
	KP_LOAD_MISSES,
	KP_LOAD_LAST_MISSES,
	KP_STORE_MISSES,
	KP_STORE_LAST_MISSES,
	KP_SYSTEM_CALLS,
	KP_NR_QUANTITIES
};

#define KP_NR_FIXED KP_FETCH_MISSES
#define KP_NR_MISSES (KP_SYSTEM_CALLS - KP_FETCH_MISSES)
#define KP_MISS_BITS (((1U << KP_NR_MISSES) - 1) << KP_FETCH_MISSES)

/* The cache model: all with lines of 64 bytes, and least recently used goes first. */
#define KP_LINE_BITS 6
#define KP_FIRST_LEVEL_SIZE (32 << 10)
#define KP_FIRST_LEVEL_WAYS 8
#define KP_LAST_LEVEL_SIZE (8 << 20)
#define KP_LAST_LEVEL_WAYS 16

enum kp_piece_kind {
	KP_CHUNK_OF_RECORDS = 1,
	KP_CHUNK_OF_COUNTS,
	KP_RECORD_IMAGE,
	KP_RECORD_ARGUMENT,
	KP_RECORD_MODULE,
	KP_RECORD_SITE,
	KP_RECORD_THREAD,
	KP_RECORD_TALLY,
	KP_RECORD_REGION,
	KP_RECORD_NOTE,
	KP_RECORD_GAP, /* a note that says why some work is missing */
};

/* Starts every chunk and record. Its size includes it, and is 0 past a chunk's last record. */
struct kp_piece {
	uint32_t kind;
	uint32_t size;
};

enum kp_image_state {
	KP_IMAGE_RUNS,
	KP_IMAGE_EXECS,
	KP_IMAGE_ENDED
};

/* The first record. */
struct kp_image_record {
	struct kp_piece piece;
	int64_t started_ns, ended_ns; /* monotonic; the second is 0 while it runs */
	int32_t pid, ppid;
	int32_t exit_code, signal; /* or -1 */
	uint32_t state;
	uint32_t nr_slots;    /* of a site's counts: its runs, and perhaps its misses */
	uint32_t nr_children; /* images that it began, by fork or exec */
	uint32_t nr_modules;
	uint32_t sequence; /* of its latest snapshot */
	uint32_t is_asked; /* that snapshot came from kpshim_snapshot() */
	char engine[20];
	char executable[];
};

struct kp_text_record {
	struct kp_piece piece;
	char text[];
};

/* Modules, sites, threads and regions are numbered in the order of their records. */
struct kp_module_record {
	struct kp_piece piece;
	uint64_t inode, changed_ns; /* the second is 0 if the path did not lead to the file */
	uint64_t start, end;	    /* of its first code */
	char path[];		    /* empty for code in no file */
};

/* An offset in a module's file. */
struct kp_spot {
	uint64_t offset : 44, module : 20;
};

/* One instruction's share of its site. Which function it was inlined from is found later. */
struct kp_site_step {
	uint16_t offset; /* from the site's spot */
	uint8_t amounts[KP_NR_FIXED];
};

/* Instructions that run from the first to the last, or not at all. */
struct kp_site_record {
	struct kp_piece piece;
	struct kp_spot spot;
	uint16_t amounts[KP_NR_FIXED];
	uint16_t nr_steps;
	struct kp_site_step steps[];
};

struct kp_thread_record {
	struct kp_piece piece;
	int64_t started_ns, ended_ns;
	uint64_t counts_at; /* its chunk's place in the file; 0 once its tallies are whole */
	uint64_t nr_system_calls;
	struct kp_spot routine;
	uint32_t has_routine;
	int32_t tid;
	char name[16];
};

struct kp_counts_chunk {
	struct kp_piece piece;
	uint64_t running[KP_NR_QUANTITIES]; /* kept up once the program has used kpshim.h */
	uint64_t slots[];		    /* site by site */
};

struct kp_tally_record {
	struct kp_piece piece;
	uint32_t thread, site;
	uint64_t slots[];
};

struct kp_region_record {
	struct kp_piece piece;
	uint32_t thread;
	uint32_t is_open;
	uint64_t calls;
	uint64_t sum[KP_NR_QUANTITIES], entered[KP_NR_QUANTITIES];
	char path[];
};

/* Valgrind's client requests, from preload.c. */
enum kp_request {
	KP_REQUEST_BEGIN = 'K' << 24 | 'P' << 16,
	KP_REQUEST_END,
	KP_REQUEST_SNAPSHOT,
	KP_REQUEST_PAUSE,
	KP_REQUEST_RESUME,
	KP_REQUEST_READ,
};
