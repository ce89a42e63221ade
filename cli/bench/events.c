#include "cli/bench/events.h"

#include "core/count/plan.h"
#include "core/events/pfm.h"
#include "core/simulate/events.h"

#include <errno.h>
#include <string.h>

static struct kp_events parse(struct kp_arena *arena, const char *list)
{
	struct kp_events events = { 0 };

	kp_events_parse(list, &(struct kp_event_sources){ .ask_pfm = kp_pfm_ask_linked }, arena,
			&events, &(struct kp_strings){ 0 });
	return events;
}

/* Gives why the name is no event, or NULL. */
static const char *identify(const char *name, struct kp_limited_event *event)
{
	KP_CLEANUP(kp_arena_deinit) struct kp_arena arena = { 0 };
	const struct kp_simulated_events simulated =
		kp_simulated_events(&arena, name, &(struct kp_strings){ 0 });

	if (!*name || *name == '@' || simulated.length != 1)
		return "a limit is on one event";
	*event = (struct kp_limited_event){ .name = name,
					    .can_be_simulated = simulated.items->quantities };
	if (event->can_be_simulated)
		return NULL;

	const struct kp_event *real = parse(&arena, name).items;

	event->is_time = kp_is_clock(&real->attr) || kp_is_life_part(&real->attr);
	return real->problem ? kp_arena_copy(&kp_scratch, real->problem) : NULL;
}

int kp_limited_event(const char *subject, struct kp_limited_event *event, struct kp_error *err)
{
	const char *last = strrchr(subject, ':');

	last = last ? last + 1 + strspn(last + 1, " ") : subject;
	*event = (struct kp_limited_event){ .is_time = kp_equal_any_case(last, KP_ELAPSED) };
	if (event->is_time || kp_equal_any_case(subject, KP_MAX_RSS))
		return 0;

	const char *problem = identify(subject, event);

	/* Both regions and events may have colons of their own. */
	for (const char *colon = subject; problem && (colon = strchr(colon, ':')); colon++)
		problem = identify(kp_trim(kp_arena_copy(&kp_scratch, colon + 1)), event);
	return problem ? kp_fail(err, -ENOENT, "the limit on '%.*s': %s", 100, subject, problem)
		       : 0;
}

static struct kp_limited_event event_of(const struct kp_limit *limit)
{
	struct kp_limited_event event;
	struct kp_error err;

	kp_limited_event(limit->subject, &event, &err);
	return event;
}

struct kp_limits kp_limits_for(const struct kp_recipe *recipe, bool simulated)
{
	struct kp_limits limits = { 0 };

	kp_each(limit, &recipe->limits)
		if ((recipe->simulates && event_of(limit).can_be_simulated) == simulated)
			*kp_push(&kp_scratch, &limits) = *limit;
	return limits;
}

static const char *listed_events(const struct kp_recipe *recipe, bool simulated)
{
	const char *list = "";

	if (!recipe->simulates)
		return recipe->events		     ? recipe->events
		       : kp_setting("KPSHIM_EVENTS") ? kp_setting("KPSHIM_EVENTS")
						     : "@default";

	const struct kp_simulated_events all =
		kp_simulated_events(&kp_scratch, recipe->events, &(struct kp_strings){ 0 });

	kp_each(event, &all)
		if ((event->quantities != 0) == simulated)
			list = kp_print(&kp_scratch, "%s,%s", list, event->column.name);
	return *list ? list + 1 : simulated ? "instructions" : "@software";
}

const char *kp_events_for(const struct kp_recipe *recipe, bool simulated)
{
	const struct kp_limits limits = kp_limits_for(recipe, simulated);
	const char *list = listed_events(recipe, simulated);

	kp_each(limit, &limits) {
		KP_CLEANUP(kp_arena_deinit) struct kp_arena arena = { 0 };
		const struct kp_events listed = parse(&arena, list);
		const char *name = event_of(limit).name;

		kp_each(event, &listed)
			name = name && kp_equal_any_case(event->name, name) ? NULL : name;
		if (name)
			list = kp_print(&kp_scratch, "%s,%s", list, name);
	}
	return list;
}
