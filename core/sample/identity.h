/* Which file a mapping is of. A path may lead to another file by now, or to none. */
#pragma once

#include "core/sample/spaces.h"

/* What the kernel or the simulator said of a mapping's file. */
struct kp_mapped_file {
	const char *path;
	uint32_t pid; /* or a thread's id */
	uint64_t device, inode, generation;
	uint64_t start, end;
	uint64_t time;	      /* monotonic; 0 if it is mapped now */
	uint64_t modified_ns; /* the file's, or 0 if that is not known */
};

/* Takes hold of the file as the process sees it. Failing that, the module has a `problem`. */
struct kp_module *kp_identify_live(struct kp_spaces *spaces, const struct kp_mapped_file *file);
/* For a recording that has one build id for each path. Earlier files there lose their names. */
struct kp_module *kp_identify_recorded(struct kp_spaces *spaces, const struct kp_mapped_file *file);
