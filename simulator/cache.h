/* The cache model, which all threads share. Translated code calls these. */
#pragma once

#include "simulator/threads.h"

#define KP_FIRST_LEVEL_SETS (KP_FIRST_LEVEL_SIZE / KP_FIRST_LEVEL_WAYS >> KP_LINE_BITS)

/* Each set has its latest line first. An access to that line alone needs no call. */
extern uint64_t kp_code_lines[KP_FIRST_LEVEL_SETS][KP_FIRST_LEVEL_WAYS];
extern uint64_t kp_data_lines[KP_FIRST_LEVEL_SETS][KP_FIRST_LEVEL_WAYS];

/* Packs all that is known when an access is translated. `quantity` is its first-level miss. */
static inline uint64_t kp_access(uint32_t first_slot, enum kp_quantity_index quantity,
				 uint32_t size)
{
	return (uint64_t)first_slot << 32 | (uint64_t)quantity << 16 | size;
}

void kp_cache_fetch(Addr address, uint64_t access);
void kp_cache_touch(Addr address, uint64_t access);
