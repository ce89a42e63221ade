/* Optimal partitioning: the best cutting of each prefix, from those of the shorter ones. */
#include "core/trend/partition.h"

#include <math.h>

/* A shorter slope is a few steps. */
#define SHORTEST_SLOPE 8

/* Of the values before one position. */
struct prefix {
	double sum, moment;
	double cost; /* of their best cutting, less their sum of squares, which all share */
	size_t cut;  /* where its last segment starts */
};

/* Of one length of segment. They spare the inner loop its divisions. */
struct weights {
	double mean, slope;
};

/* The sum of squares of positions about their middle. */
static double scatter_of(size_t length)
{
	return (pow((double)length, 3) - (double)length) / 12;
}

static double moment_of(const struct prefix *prefixes, size_t first, size_t end)
{
	return prefixes[end].moment - prefixes[first].moment -
	       (prefixes[end].sum - prefixes[first].sum) * (double)(int64_t)(first + end - 1) / 2;
}

static void find_cut(struct prefix *prefixes, const struct weights *weights, size_t end,
		     struct kp_prices prices)
{
	double lowest = INFINITY;
	size_t cut = 0;

	for (size_t first = 0; first + prices.shortest <= end; first++) {
		const double sum = prefixes[end].sum - prefixes[first].sum;
		const double moment = moment_of(prefixes, first, end);
		const double by_slope = moment * moment * weights[end - first].slope;
		const double cost = prefixes[first].cost - sum * sum * weights[end - first].mean -
				    KP_MAX(by_slope, prices.slope);

		if (cost < lowest) {
			lowest = cost;
			cut = first;
		}
	}
	prefixes[end].cost = lowest + prices.slope + prices.segment;
	prefixes[end].cut = cut;
}

struct kp_segments kp_partition(struct kp_arena *arena, const double *values, size_t length,
				struct kp_prices prices)
{
	struct prefix *prefixes = kp_arena_alloc(arena, (length + 1) * sizeof(*prefixes));
	struct weights *weights = kp_arena_alloc(arena, (length + 1) * sizeof(*weights));
	struct kp_segments segments = { 0 };

	for (size_t end = 1; end <= length; end++) {
		const double value = values[end - 1] - values[0];

		prefixes[end].sum = prefixes[end - 1].sum + value;
		prefixes[end].moment = prefixes[end - 1].moment + value * (double)(end - 1);
		weights[end].mean = 1 / (double)end;
		weights[end].slope = end < SHORTEST_SLOPE ? 0 : 1 / scatter_of(end);
		find_cut(prefixes, weights, end, prices);
	}
	for (size_t end = length; end; end = prefixes[end].cut)
		kp_push(arena, &segments);
	for (size_t end = length, i = segments.length; end; end = prefixes[end].cut) {
		const size_t first = prefixes[end].cut;
		const double moment = moment_of(prefixes, first, end);
		const double slope = moment * weights[end - first].slope;

		segments.items[--i] =
			(struct kp_segment){ first, end - first,
					     values[0] + (prefixes[end].sum - prefixes[first].sum) /
								 (double)(end - first),
					     moment * slope > prices.slope ? slope : 0 };
	}
	return segments;
}

static double from_middle(const struct kp_segment *segment, size_t at)
{
	return (double)at - (double)segment->first - (double)(segment->length - 1) / 2;
}

double kp_segment_value(const struct kp_segment *segment, size_t at)
{
	return segment->mean + segment->slope * from_middle(segment, at);
}

double kp_segment_variance(const struct kp_segment *segment, size_t at)
{
	return 1 / (double)segment->length +
	       (segment->slope != 0 ? pow(from_middle(segment, at), 2) / scatter_of(segment->length)
				    : 0);
}
