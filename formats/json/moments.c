/* Reads the times of a thread's samples and waits. */
#include "formats/json/json.h"

static int64_t number_at(const json_t *list, size_t position)
{
	const json_t *value = json_array_get(list, position);

	return json_is_integer(value) ? KP_MAX(json_integer_value(value), KP_NONE) : KP_NONE;
}

bool kp_moments_read(const json_t *list, struct kp_report *report, struct kp_row *row)
{
	const json_t *item;
	size_t i;

	json_array_foreach(list, i, item) {
		const struct kp_moment moment = { number_at(item, 0), number_at(item, 1),
						  number_at(item, 2), number_at(item, 3) };

		if (moment.at_ns == KP_NONE || (size_t)moment.stack >= report->stacks.length ||
		    (size_t)moment.event >= report->events.length ||
		    (json_array_size(item) > 3 && moment.length_ns == KP_NONE))
			return false;
		*kp_push(&report->arena, &row->moments) = moment;
	}
	return true;
}
