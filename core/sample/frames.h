/* The sorted tables that unwinding searches. The linker's own is missing from static programs. */
#pragma once

#include "core/base/arena.h"

struct kp_module;

/* In the order in which they are tried. */
enum kp_frame_source {
	KP_EH_FRAME,
	KP_DEBUG_FRAME,
	KP_NR_FRAME_SOURCES
};

/* A function's start and its entry, both from the table's `address`. */
struct kp_frame {
	int32_t start, entry;
};

struct kp_frames {
	struct kp_frame *items; /* with a spare one at the end */
	size_t length, capacity;
	bool was_read;
	uint64_t address;      /* of the entries, in the file's terms */
	KP_LIST(uint8_t) copy; /* the entries, if the file does not have them at that address */
};

/* Of an open module. Each is read when it is first asked for. */
const struct kp_frames *kp_frames_of(struct kp_module *module, enum kp_frame_source source,
				     struct kp_arena *arena);
