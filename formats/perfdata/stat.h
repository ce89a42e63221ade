/* What 'perf stat record' writes: readings of counters, in rounds. */
#pragma once

#include "core/base/bytes.h"
#include "core/base/index.h"

/* All three are sums since the start. */
struct kp_stat_reading {
	uint64_t value, enabled_ns, running_ns;
	size_t counter;
};

/* One event on one CPU or thread. */
struct kp_stat_counter {
	size_t event;
	uint32_t cpu;	 /* its number; but up to perf 5.16, its position in a map */
	uint32_t thread; /* its position in the map */
	size_t cpu_row;
	struct kp_stat_reading last;
	bool is_copy; /* of a time that perf measured itself */
};

struct kp_stat_round {
	int64_t end_ns;
	size_t end; /* in the list of readings */
};

struct kp_stat {
	struct kp_bytes thread_map, cpu_map;
	struct kp_index keys;
	KP_LIST(struct kp_stat_counter) counters;
	KP_LIST(struct kp_stat_reading) readings;
	KP_LIST(struct kp_stat_round) rounds;
	bool is_announced, has_intervals, is_damaged;
};
