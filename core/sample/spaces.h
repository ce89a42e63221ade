/* What each process had mapped, and when. Records may come in any order. */
#pragma once

#include "core/base/index.h"
#include "core/sample/module.h"

#define KP_KERNEL_PID UINT32_MAX

struct kp_mapping {
	uint64_t start, size, offset, time;
	struct kp_module *module;
};

/* A fork or an exec, before which the process's own mappings do not count. */
struct kp_epoch {
	uint64_t time;
	uint32_t parent; /* the pid whose mappings it took over, or 0 */
};

struct kp_space {
	uint32_t pid;
	KP_LIST(struct kp_mapping) mappings;
	KP_LIST(struct kp_epoch) epochs;
	void *unwind_cache;
	size_t nr_cached_changes;
};

/* Zero it, and set the first members. */
struct kp_spaces {
	struct kp_arena *arena;
	bool is_live;
	const char *cache; /* see kp_module_open() */
	struct kp_index pids, keys;
	KP_LIST(struct kp_space *) spaces;
	KP_LIST(struct kp_module *) modules;
};

struct kp_space *kp_space_of(struct kp_spaces *spaces, uint32_t pid);
/* How many epochs had begun by then. */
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
