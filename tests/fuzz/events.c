#include "core/events/event.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *list = strndup((const char *)data, size);
	struct kp_strings warnings = { 0 };
	struct kp_arena arena = { 0 };
	struct kp_events events;

	kp_events_parse(list, &(struct kp_event_sources){ 0 }, &arena, &events, &warnings);
	kp_each(event, &events)
		if (!*event->name || events.length > KP_MAX_EVENTS)
			abort();
	kp_arena_deinit(&arena);
	free(list);
	return 0;
}
