/* The list `spreads` of a report by region and thread, or by region and rank. */
#include "core/report/teams.h"
#include "formats/json/json.h"

static json_t *id_value(int64_t id)
{
	return id == KP_NONE ? json_null() : json_integer(id);
}

static json_t *spread_value(const struct kp_spread *spread, const char *event, bool of_ranks)
{
	const struct kp_row *slowest = spread->parts.items->owner;

	return json_pack("{so so so sI sf sf sf so sf so}", "region", kp_json_text(spread->region),
			 "pid", id_value(of_ranks ? KP_NONE : slowest->pid), "event",
			 kp_json_text(event), "members", (json_int_t)spread->nr_members, "least",
			 spread->least, "mean", spread->mean, "most", spread->most, "imbalance",
			 spread->mean > 0 ? json_real(spread->most / spread->mean) : json_null(),
			 "lost", kp_spread_loss(spread), "slowest",
			 id_value(of_ranks ? slowest->rank : slowest->tid));
}

json_t *kp_spreads_json(const struct kp_report *report, enum kp_grouping by, size_t event)
{
	KP_CLEANUP(kp_arena_deinit) struct kp_arena arena = { 0 };
	const struct kp_spreads spreads = kp_spreads_of(&arena, report, by, event);
	const char *name = spreads.event == KP_NOT_FOUND ? "elapsed"
							 : report->events.items[spreads.event].name;
	json_t *list = json_array();

	kp_each(spread, &spreads)
		json_array_append_new(list, spread_value(spread, name, by == KP_BY_REGION_RANK));
	return list;
}
