#pragma once

#include "core/base/arena.h"

/* A C++ or Rust symbol as its source spells it, without parameters; any other name as it is. */
const char *kp_demangle(struct kp_arena *arena, const char *symbol);
/* The same with C++'s parameters, which tell overloads apart. A plain "()" is left out. */
const char *kp_function_name(struct kp_arena *arena, const char *symbol);
/* Where the name's own parameter list begins, or else its end. */
const char *kp_parameters_of(const char *name);
/* Cuts a plain "()" and a compiler's " [clone .cold]" from a demangled name. */
void kp_tidy_function_name(char *name);
