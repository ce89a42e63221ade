#pragma once

#include "core/base/arena.h"

/* A C++ or Rust symbol as its source spells it, without parameters; any other name as it is. */
const char *kp_demangle(struct kp_arena *arena, const char *symbol);
