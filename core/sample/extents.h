/* Most of a large ELF file says nothing of names or callers, and need not be copied. */
#pragma once

#include "core/base/base.h"

#define KP_MOST_EXTENTS 24

enum kp_need {
	KP_NEEDED_NOW,
	KP_NEEDED_FOR_INLINES, /* so large that samples would be lost while it is copied */
	KP_NEEDED_NEVER
};

/* In the file's order, and without gaps. */
struct kp_extents {
	struct kp_extent {
		size_t start, end;
		enum kp_need need;
	} items[KP_MOST_EXTENTS];
	size_t length;
};

struct kp_extents kp_extents_of(int fd, size_t size);
/* The bytes that have this need or a more urgent one. */
size_t kp_extents_size(const struct kp_extents *extents, enum kp_need need);
