/* What each process had mapped, and when. Records may come in any order. */
#pragma once

#include "core/base/index.h"
#include "core/sample/jit.h"
#include "core/sample/module.h"

#define KP_KERNEL_PID UINT32_MAX

struct kp_mapping {
	uint64_t start, size, offset, time;
	struct kp_module *module;
	bool has_turn;
};

/* A fork or an exec, before which the process's own mappings do not count. */
struct kp_epoch {
	uint64_t time;
	uint32_t parent; /* the pid whose mappings it took over, or 0 */
};

/* From then on, some address means other code than before. */
struct kp_turn {
	uint64_t time;
	size_t number; /* from 1, in the order in which they became known */
};

struct kp_space {
	uint32_t pid;
	KP_LIST(struct kp_mapping) mappings; /* by time */
	KP_LIST(struct kp_turn) turns;	     /* by time */
	struct kp_jit *jit;		     /* if it has generated code */
	KP_LIST(struct kp_epoch) epochs;
	void *unwind_cache;
	size_t nr_cached_changes;
};

/* Zero it, and set the first members. */
struct kp_spaces {
	struct kp_arena *arena;
	bool is_live;
	bool is_from_here;  /* a recording of this host */
	uint64_t last_time; /* of a recording */
	const char *cache;  /* see kp_module_open() */
	struct kp_index pids, keys;
	KP_LIST(struct kp_space *) spaces;
	KP_LIST(struct kp_module *) modules;
};

struct kp_space *kp_space_of(struct kp_spaces *spaces, uint32_t pid);
void kp_space_begin_epoch(struct kp_spaces *spaces, uint32_t pid, struct kp_epoch epoch);
void kp_space_map(struct kp_spaces *spaces, uint32_t pid, const struct kp_mapping *mapping);
/* Holds a live process's JIT map, if it has generated code. */
void kp_space_hold_map(struct kp_space *space);
/* Two times have the same number only if every address means the same code at both. */
size_t kp_space_epoch(const struct kp_space *space, uint64_t time);
/* `identity` tells files with the same path apart, and may be 0. */
struct kp_module *kp_spaces_module(struct kp_spaces *spaces, const char *path, uint64_t identity);
const struct kp_mapping *kp_spaces_find(const struct kp_spaces *spaces, uint32_t pid, uint64_t time,
					uint64_t address);
/* Opens the mapping's module, and gives the address in the file's own terms. */
bool kp_spaces_translate(struct kp_spaces *spaces, const struct kp_mapping *mapping,
			 uint64_t address, uint64_t *in_file);
/* The function at an offset in a module's file, or NULL. */
const char *kp_spaces_symbol(struct kp_spaces *spaces, struct kp_module *module, uint64_t offset);
/* The function there, or else where it is in brackets. It lasts as long as `spaces`. */
const char *kp_spaces_name(struct kp_spaces *spaces, uint32_t pid, uint64_t time, uint64_t address,
			   bool in_kernel);
