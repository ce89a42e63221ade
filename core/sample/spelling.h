#pragma once

#include "core/base/arena.h"

#include <elfutils/libdw.h>

/* The symbol or else the name of a function that `call` inlines. NULL if it has neither. */
const char *kp_spell_function(struct kp_arena *arena, Dwarf_Die *function, Dwarf_Die *call);
