/* From two sides' series to the shift between them. */
#include "core/gate/compare.h"

#include <math.h>
#include <string.h>

struct kp_values kp_values_of(const struct kp_series *series)
{
	return (struct kp_values){ series->values, series->length };
}

bool kp_series_repeats(const struct kp_series *series)
{
	return kp_series_is_simulated(series) &&
	       kp_spread(kp_values_of(series)) <= KP_REPEATING_SPREAD * series->values[0];
}

/* Merges of the first release kept only the median run. Their spread was likely the other side's.
 */
static struct kp_values borrow_spread(struct kp_arena *arena, double median, struct kp_values other)
{
	const double offset = median - kp_median(arena, other);
	double *values = kp_arena_take(arena, other.length * sizeof(*values));

	for (size_t i = 0; i < other.length; i++)
		values[i] = other.values[i] + offset;
	return (struct kp_values){ values, other.length };
}

struct kp_shift kp_shift_of_series(struct kp_comparison *comparison,
				   const struct kp_series *const series[2], double tail,
				   bool by_ratio)
{
	struct kp_arena *arena = &comparison->arena;
	struct kp_values samples[] = { kp_values_of(series[0]), kp_values_of(series[1]) };

	if (kp_series_repeats(series[0]) && kp_series_repeats(series[1]))
		return kp_shift_of_ranges(arena, samples[0], samples[1]);
	if (comparison->terms->is_paired && samples[0].length == samples[1].length)
		return kp_shift_of_pairs(arena, samples[0], samples[1], tail, by_ratio);
	for (size_t side = 0; side < 2; side++)
		if (samples[side].length == 1 &&
		    comparison->reports[side]->nr_commands == KP_NONE &&
		    comparison->reports[side]->nr_runs > 1)
			samples[side] = borrow_spread(arena, *samples[side].values, samples[!side]);
	return kp_shift_between(arena, samples[0], samples[1], tail);
}

/* Limits, and baselines from before slashes were escaped, may spell one either way. */
static bool is_spelling_of(const char *a, const char *b)
{
	for (;; a++, b++) {
		a += *a == '\\' && a[1] == '/';
		b += *b == '\\' && b[1] == '/';
		if (*a != *b || !*a)
			return *a == *b;
	}
}

static const struct kp_series *find_region(const struct kp_repeats *repeats, const char *region,
					   const char *event)
{
	const struct kp_series *exact = kp_repeats_find(repeats, KP_BY_REGION, region, event);

	if (exact || !strchr(region, '/'))
		return exact;
	kp_each(series, &repeats->series)
		if (series->kind == KP_BY_REGION && series->name &&
		    is_spelling_of(series->name, region) && kp_equal_any_case(series->event, event))
			return series;
	return NULL;
}

const struct kp_series *kp_find_subject(const struct kp_report *report, const char *subject)
{
	const struct kp_series *series = kp_repeats_find(report->repeats, KP_TOTAL, NULL, subject);
	char region[1024], event[256];

	/* Both regions and events may have colons of their own. */
	for (const char *colon = subject; !series && (colon = strchr(colon, ':')); colon++) {
		kp_format(region, sizeof(region), "%.*s", (int)(colon - subject), subject);
		kp_format(event, sizeof(event), "%s", colon + 1);
		series = find_region(report->repeats, kp_trim(region), kp_trim(event));
	}
	return series;
}
