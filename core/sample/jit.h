/* The names that a runtime gives its generated code, in /tmp/perf-PID.map. */
#pragma once

#include "core/sample/module.h"

/* One process's map. Zero it. */
struct kp_jit {
	bool is_located, has_folder, has_file, was_read;
	int folder; /* the process's /tmp, if that is not ours */
	int file;
	uint32_t inner_pid, owner;
	int64_t earliest_ns, latest_ns; /* the map is this process's if last written in between */
	struct kp_module names;
};

/* While the process lives, finds its /tmp and its own view of its pid, and holds the map. */
void kp_jit_hold(struct kp_jit *jit, uint32_t pid);
/* Reads the map at the first call. NULL if it has no name for the address. */
const char *kp_jit_name(struct kp_jit *jit, uint32_t pid, uint64_t address, struct kp_arena *arena);
/* Fills the symbols of `names`, in order and without overlaps. */
void kp_read_jit_map(int fd, struct kp_module *names, struct kp_arena *arena);
void kp_jit_close(struct kp_jit *jit);
