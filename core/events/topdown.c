/*
 * Intel's top-down events. From Ice Lake on they are fields of one register, which the kernel
 * reads only in a group that the event "slots" leads.
 */
#include "core/events/names.h"

#include <string.h>

#define SLOTS 0x400
#define FIRST_PACKED 0x8000
#define PACKED_FIELDS 0x700

#define OLDER_EVENTS \
	"topdown-total-slots,topdown-slots-retired,topdown-slots-issued,topdown-fetch-bubbles"

static bool is_listed(const char *root, const char *name, struct kp_arena *arena)
{
	struct kp_event event = { 0 };
	struct kp_error err;

	return !kp_pmus_search(root, name, arena, &event, &err);
}

const char *kp_topdown_events(const char *root, struct kp_arena *arena)
{
	if (is_listed(root, "topdown-retiring", arena))
		return KP_TOPDOWN_EVENTS;
	if (!is_listed(root, "topdown-total-slots", arena))
		return NULL;
	/* Silvermont has no count of recovery. */
	if (!is_listed(root, "topdown-recovery-bubbles", arena))
		return OLDER_EVENTS;
	return OLDER_EVENTS ",topdown-recovery-bubbles";
}

/* The only PMU that has slots, cpu or cpu_core, has the type PERF_TYPE_RAW. */
static bool has_code(const struct kp_event *event, uint64_t code, uint64_t ignored)
{
	const struct kp_part own = kp_part_of(event);
	const struct kp_part *part = event->parts.length ? kp_part_for(event, PERF_TYPE_RAW) : &own;

	return !event->problem && part && part->type == PERF_TYPE_RAW &&
	       (part->config & ~ignored) == code;
}

/* The leader's filter holds for the whole register. */
static bool can_lead(const struct kp_event *slots, const struct kp_event *field)
{
	return has_code(slots, SLOTS, 0) && slots->attr.exclude_user == field->attr.exclude_user &&
	       slots->attr.exclude_kernel == field->attr.exclude_kernel &&
	       (slots->leads_packed ? slots->parts.length == field->parts.length
				    : !field->parts.length || !strchr(slots->name, '/'));
}

static struct kp_event *find_leader(const struct kp_events *events, const struct kp_event *field)
{
	struct kp_event *outside = NULL;

	kp_each(slots, events) {
		if (!can_lead(slots, field))
			continue;
		if (slots->braces == field->braces)
			return slots;
		if (!outside && (!slots->braces || !field->braces))
			outside = slots;
	}
	return outside;
}

static const char *free_name(const struct kp_events *events, struct kp_arena *arena)
{
	const char *name = "slots";

	for (size_t i = 0, number = 2; i < events->length; i++) {
		if (kp_equal(events->items[i].name, name)) {
			name = kp_arena_format(arena, "slots#%zu", number++);
			i = SIZE_MAX;
		}
	}
	return name;
}

static struct kp_event *add_leader(struct kp_events *events, size_t field,
				   const struct kp_event *slots, struct kp_arena *arena)
{
	const char *name = free_name(events, arena);
	struct kp_event *added = events->length < KP_MAX_EVENTS ? kp_push(arena, events) : NULL;
	const struct kp_part part = kp_part_of(slots);

	if (!added)
		return NULL;
	*added = *slots;
	added->name = name;
	added->attr = events->items[field].attr;
	kp_part_apply(&part, &added->attr);
	return added;
}

/* The other core types count the same names without slots, and get a leader that stays at 0. */
static void widen(struct kp_event *slots, const struct kp_event *field, struct kp_arena *arena)
{
	kp_each(other, &field->parts) {
		struct kp_part *part = kp_push(arena, &slots->parts);

		if (part && other->type == slots->attr.type)
			*part = kp_part_of(slots);
		else if (part)
			*part = (struct kp_part){ other->pmu, other->type, .is_idle = true };
	}
}

void kp_topdown_group(const char *root, struct kp_events *events, uint32_t nr_braces,
		      struct kp_arena *arena)
{
	struct kp_event slots = { 0 };
	struct kp_error err;

	for (size_t i = 0; i < events->length; i++) {
		if (!has_code(&events->items[i], FIRST_PACKED, PACKED_FIELDS))
			continue;
		if (!slots.pmu && kp_pmus_search(root, "slots", arena, &slots, &err))
			return;

		struct kp_event *leader = find_leader(events, &events->items[i]);

		if (!leader)
			leader = add_leader(events, i, &slots, arena);

		struct kp_event *field = &events->items[i];

		field->is_packed = true;
		if (!leader)
			continue;
		if (!leader->leads_packed)
			widen(leader, field, arena);
		leader->leads_packed = true;
		if (!leader->braces)
			leader->braces = field->braces ? field->braces : ++nr_braces;
		field->braces = leader->braces;
	}
}
