#include "formats/json/json.h"
#include "formats/trend.h"

#include <math.h>

static json_t *number_json(double number)
{
	if (!isfinite(number))
		return json_null();
	return number == floor(number) && fabs(number) < 0x1p63 ? json_integer((json_int_t)number)
								: json_real(number);
}

static json_t *tag_json(const struct kp_track *track, size_t at)
{
	return kp_json_text(track->points.items[at].tag);
}

static json_t *step_json(const struct kp_track *track, const struct kp_step *step)
{
	return json_pack("{sosososososo}", "tag", tag_json(track, step->at), "change_percent",
			 number_json(100 * kp_step_change(step)), "previous_tag",
			 tag_json(track, step->at - 1), "before", number_json(step->before),
			 "after", number_json(step->after), "new_machine",
			 kp_json_text(kp_step_machine(track, step)));
}

static json_t *drift_json(const struct kp_track *track)
{
	const struct kp_course *course = &track->course;

	if (course->drift == 0)
		return json_null();
	return json_pack("{sososo}", "change_percent", number_json(100 * course->drift), "from_tag",
			 tag_json(track, course->drift_first), "to_tag",
			 tag_json(track, course->drift_last));
}

static json_t *track_json(const struct kp_track *track)
{
	const struct kp_course *course = &track->course;
	json_t *points = json_array(), *steps = json_array(), *fit = json_array();

	kp_each(point, &track->points)
		json_array_append_new(points, json_pack("{sososI}", "tag", kp_json_text(point->tag),
							"value", number_json(point->value),
							"nr_runs", (json_int_t)point->nr_runs));
	kp_each(step, &course->steps)
		json_array_append_new(steps, step_json(track, step));
	kp_each(stretch, &course->stretches)
		json_array_append_new(
			fit, json_pack("{sIsIsoso}", "first", (json_int_t)stretch->first, "last",
				       (json_int_t)stretch->last, "from",
				       number_json(stretch->from), "to", number_json(stretch->to)));
	return json_pack("{sosososo sbsbsb sIso sososososo}", "benchmark",
			 kp_json_text(track->benchmark), "event", kp_json_text(track->event),
			 "unit", kp_json_text(track->unit), "basis", kp_json_text(track->basis),
			 "leading", track->is_lead, "simulated", track->is_simulated, "exact",
			 course->is_exact, "exit_code", (json_int_t)track->exit_code,
			 "noise_percent", number_json(100 * course->noise), "points", points,
			 "steps", steps, "unconfirmed",
			 course->suspect.at ? step_json(track, &course->suspect) : json_null(),
			 "drift", drift_json(track), "fit", fit);
}

json_t *kp_trend_json(const struct kp_trend *trend)
{
	json_t *series = json_array(), *warnings = json_array();

	kp_each(track, &trend->tracks)
		json_array_append_new(series, track_json(track));
	kp_each(warning, &trend->warnings)
		json_array_append_new(warnings, kp_json_text(*warning));
	return json_pack("{sssisososo}", "format", "kpshim-trend", "version", 1, "tag",
			 kp_json_text(trend->tag), "series", series, "warnings", warnings);
}
