/* Functions' names, from the files of modules: a region's body is not in the dynamic table. */
#pragma once

#include "preload/hpc/hpc.h"

#define KP_SYMBOL_SIZE 1024

/* The function that holds an address. If none is known, gives false and "module+0x1234". */
bool kp_symbol_at(const void *address, char symbol[KP_SYMBOL_SIZE]);
