/* The functions that were inlined at an address, from debug information. */
#pragma once

#include "core/base/index.h"
#include "core/sample/module.h"

/* What has been read so far. Zero it, and set `arena`. It must not outlast the modules. */
struct kp_inlines {
	struct kp_arena *arena;
	struct kp_index modules, origins;
	KP_LIST(struct kp_scope *) by_module;
	struct kp_strings by_origin;
};

/* Innermost first, and perhaps mangled. `address` is in the terms of the open module's file. */
struct kp_strings kp_inlined_at(struct kp_inlines *inlines, struct kp_module *module,
				uint64_t address, struct kp_arena *arena);
