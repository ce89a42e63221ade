#pragma once

#include "core/base/arena.h"

/*
 * Fits a printable function's name, or a chain "inner < outer", into `width` columns. Templates'
 * arguments go first, then scopes and parameters, and last the function's own name.
 */
const char *kp_shorten_function(struct kp_arena *arena, const char *name, size_t width);
