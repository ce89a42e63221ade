/* Cuts a series into the level and sloping segments that explain it most cheaply. */
#pragma once

#include "core/base/arena.h"

struct kp_segment {
	size_t first, length;
	double mean, slope;
};

struct kp_segments {
	struct kp_segment *items;
	size_t length, capacity;
};

/* What a segment and a slope must each save of the sum of squares. */
struct kp_prices {
	double segment, slope;
	size_t shortest; /* segment; at most the series' length */
};

/* Takes time by the square of the length. */
struct kp_segments kp_partition(struct kp_arena *arena, const double *values, size_t length,
				struct kp_prices prices);
double kp_segment_value(const struct kp_segment *segment, size_t at);
/* Of that value, where each point has a variance of 1. */
double kp_segment_variance(const struct kp_segment *segment, size_t at);
