/* Tells a stack's true outermost frame from one at which a walk merely stopped. */
#pragma once

#include "core/sample/module.h"

/* `address` is in the terms of the open module's file, and in the function `name`. */
bool kp_is_root(struct kp_module *module, uint64_t address, const char *name);
