/* The title that the process has given itself, as PostgreSQL, nginx and redis do. */
#pragma once

#include "core/base/arena.h"

/* NULL if it has none, or KPSHIM_ARGS=0. Safe in a signal handler. */
const char *kp_own_title(struct kp_arena *arena);
