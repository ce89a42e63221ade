/* Orders the tracks of a trend, and hands each to the search for steps. */
#include "core/gate/statistics.h"
#include "core/trend/trend.h"

#include <math.h>

/* The kernel splits CPU time by ticks, and a short wait is anybody's. */
#define ACCOUNTED_GRAIN_NS 1e6
#define TIMED_GRAIN_NS 1e3
/* The kernel adds up resident pages in batches. */
#define RESIDENT_GRAIN_BYTES 65536
#define SCALED_GRAIN 1e-3

static bool is_usual_lead(const struct kp_track *track)
{
	return kp_equal(track->event, track->is_simulated ? "instructions" : "task-clock");
}

/* Tracks with the same benchmark and lead stay in the order of their events in the reports. */
static void put_in_order(struct kp_arena *arena, struct kp_trend *trend)
{
	struct kp_track *sorted = kp_arena_take(arena, trend->tracks.length * sizeof(*sorted));
	size_t nr_places = 0, *starts;

	kp_each(track, &trend->tracks)
		nr_places = KP_MAX(nr_places, 2 * track->subject + 2);
	starts = kp_arena_alloc(arena, (nr_places + 1) * sizeof(*starts));
	kp_each(track, &trend->tracks)
		starts[2 * track->subject + !is_usual_lead(track) + 1]++;
	for (size_t i = 1; i < nr_places; i++)
		starts[i] += starts[i - 1];
	kp_each(track, &trend->tracks)
		sorted[starts[2 * track->subject + !is_usual_lead(track)]++] = *track;
	trend->tracks.items = sorted;
	trend->tracks.capacity = trend->tracks.length;
}

static double grain_of(const struct kp_track *track)
{
	if (kp_equal(track->unit, "ns"))
		return kp_after(track->basis, "accounting") && !is_usual_lead(track)
			       ? ACCOUNTED_GRAIN_NS
			       : TIMED_GRAIN_NS;
	if (kp_equal(track->event, KP_MAX_RSS))
		return RESIDENT_GRAIN_BYTES;
	return !track->unit || kp_equal(track->unit, "count") || kp_equal(track->unit, "bytes")
		       ? 1
		       : SCALED_GRAIN;
}

static struct kp_course course_of(struct kp_arena *arena, const struct kp_track *track)
{
	KP_CLEANUP(kp_arena_deinit) struct kp_arena scratch = { 0 };
	const size_t length = track->points.length;
	double *values = kp_arena_take(&scratch, 2 * length * sizeof(*values));
	double *spreads = values + length;
	size_t nr_spreads = 0;

	for (size_t i = 0; i < length; i++) {
		values[i] = track->points.items[i].value;
		if (!isnan(track->points.items[i].spread))
			spreads[nr_spreads++] = track->points.items[i].spread;
	}

	const double spread =
		2 * nr_spreads > length
			? kp_median(&scratch, (struct kp_values){ spreads, nr_spreads })
			: NAN;

	return kp_course_of(arena, &(struct kp_measurements){ values, length, grain_of(track),
							      spread, track->is_simulated });
}

/* `first` is the first track of the same benchmark. */
static void mark_twins(struct kp_track *first, struct kp_track *track)
{
	for (struct kp_track *other = first; other < track; other++)
		if (other->event == track->event)
			other->has_twins = track->has_twins = true;
}

static bool drop_oldest(struct kp_track *track)
{
	if (track->points.length <= KP_MAX_POINTS)
		return false;
	track->points.items += track->points.length - KP_MAX_POINTS;
	track->points.length = track->points.capacity = KP_MAX_POINTS;
	return true;
}

void kp_trend_follow(struct kp_arena *arena, struct kp_trend *trend)
{
	struct kp_track *first = NULL;
	bool has_dropped = false;

	put_in_order(arena, trend);
	kp_each(track, &trend->tracks) {
		if (!first || first->subject != track->subject) {
			first = track;
			trend->nr_benchmarks++;
		}
		track->is_lead = track == first || is_usual_lead(track);
		mark_twins(first, track);
		has_dropped |= drop_oldest(track);
		track->course = course_of(arena, track);
	}
	if (has_dropped)
		kp_strings_addf(arena, &trend->warnings,
				"only the latest %d points of each series are used", KP_MAX_POINTS);
}

const char *kp_step_machine(const struct kp_track *track, const struct kp_step *step)
{
	const struct kp_point *after = &track->points.items[step->at], *before = after - 1;

	return before->machine && !kp_equal(before->machine, after->machine) ? after->machine
									     : NULL;
}

bool kp_track_has_moved(const struct kp_track *track)
{
	return track->course.steps.length || track->course.drift != 0 || track->course.suspect.at;
}
