#pragma once

#include "core/base/arena.h"

/* jansson takes all its memory from here, until the next call. Under the output's lock. */
void kp_jansson_use(struct kp_arena *memory);
