/* Units that -gsplit-dwarf left in .dwo files. */
#pragma once

#include <elfutils/libdw.h>

/* The entry that has a unit's functions: `unit` itself, unless it is a skeleton. Once a unit. */
bool kp_whole_unit(Dwarf_Die *unit, Dwarf_Die *whole);
