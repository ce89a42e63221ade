/* The keys of a scene's `chains`. */
#pragma once

#include "core/sample/scene.h"

/* These follow the last frame that we or the kernel found. Naming tells whether that is a root. */
#define WALK_END (PERF_CONTEXT_MAX + 1)
#define CHAIN_END (PERF_CONTEXT_MAX + 2)

enum {
	KEY_ROW,
	KEY_EVENT,
	KEY_EPOCH,
	KEY_FRAMES
};
