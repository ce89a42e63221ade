#include "simulator/cache.h"

#define LAST_LEVEL_SETS (KP_LAST_LEVEL_SIZE / KP_LAST_LEVEL_WAYS >> KP_LINE_BITS)

uint64_t kp_code_lines[KP_FIRST_LEVEL_SETS][KP_FIRST_LEVEL_WAYS];
uint64_t kp_data_lines[KP_FIRST_LEVEL_SETS][KP_FIRST_LEVEL_WAYS];
static uint64_t last_lines[LAST_LEVEL_SETS][KP_LAST_LEVEL_WAYS];

/* Moves the line to the front, and the others back as far as its old place. */
static inline bool misses(uint64_t *set, uint32_t nr_ways, uint64_t line)
{
	uint64_t moved = line;

	for (uint32_t way = 0; way < nr_ways; way++) {
		const uint64_t found = set[way];

		set[way] = moved;
		if (found == line)
			return false;
		moved = found;
	}
	return true;
}

static inline bool misses_first(uint64_t sets[][KP_FIRST_LEVEL_WAYS], uint64_t line)
{
	return misses(sets[line % KP_FIRST_LEVEL_SETS], KP_FIRST_LEVEL_WAYS, line);
}

static inline bool misses_last(uint64_t line)
{
	return misses(last_lines[line % LAST_LEVEL_SETS], KP_LAST_LEVEL_WAYS, line);
}

static inline void count(uint64_t access, uint32_t level)
{
	const uint32_t quantity = (uint16_t)(access >> 16) + level;

	kp_counting->running[quantity]++;
	kp_counting->slots[(access >> 32) + 1 + quantity - KP_FETCH_MISSES]++;
}

/* An access that spans two lines misses once at most on each level. */
static inline void simulate(uint64_t sets[][KP_FIRST_LEVEL_WAYS], Addr address, uint64_t access)
{
	const uint64_t first = address >> KP_LINE_BITS;
	const uint64_t last = (address + (uint16_t)access - 1) >> KP_LINE_BITS;
	bool is_miss = misses_first(sets, first);

	if (KP_UNLIKELY(last != first))
		is_miss |= misses_first(sets, last);
	if (!is_miss)
		return;
	count(access, 0);
	is_miss = misses_last(first);
	if (last != first)
		is_miss |= misses_last(last);
	if (is_miss)
		count(access, 1);
}

void kp_cache_fetch(Addr address, uint64_t access)
{
	simulate(kp_code_lines, address, access);
}

void kp_cache_touch(Addr address, uint64_t access)
{
	simulate(kp_data_lines, address, access);
}
