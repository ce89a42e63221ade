/* Names for code addresses, from the files' own symbol tables. Loads nothing. */
#pragma once

#include "core/report/report.h"
#include "preload/process/lock.h"

#define KP_MAX_FRAMES 64

struct kp_code {
	const void *address;
	struct kp_module module; /* found before the lock is taken */
};

/* The function that holds it, else module+offset; NULL outside every module. */
const char *kp_symbol_of(const struct kp_locked *locked, const struct kp_code *code);
/* Keeps the program's own symbols within reach of a host that is about to change its root. */
void kp_symbols_hold_program(const struct kp_locked *locked);

/* stacks.c: where threads were created. Takes the innermost first. Gives an index, or KP_NONE. */
int32_t kp_stack_store(const struct kp_locked *locked, const struct kp_code *frames, size_t length);
/* What is in it never changes. */
struct kp_stacks kp_stored_stacks(const struct kp_locked *locked);
