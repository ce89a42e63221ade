/* Names for code addresses, from the files' own symbol tables. Loads nothing. Locked. */
#pragma once

#include "core/base/base.h"

/* The function that holds `address`, else module+offset; NULL outside every module. */
const char *kp_symbol_at(const void *address);
/* In a forked child. */
void kp_symbols_forget(void);
