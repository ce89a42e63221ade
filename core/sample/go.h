/* Names from the table that Go's runtime keeps for its own tracebacks, which survives stripping. */
#pragma once

#include "core/base/bytes.h"
#include "core/sample/module.h"

/* Adds to the open module's symbols, unsorted, if it is a Go program. */
void kp_symbols_from_go(struct kp_module *module, struct kp_arena *arena);
/*
 * The same from a table's bytes, into which the names point. Since Go 1.18, its addresses count
 * from `text`. False if it is no such table.
 */
bool kp_read_go_table(struct kp_module *module, struct kp_arena *arena, struct kp_bytes table,
		      uint64_t text);
