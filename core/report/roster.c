#include "core/report/roster.h"

struct kp_roster kp_roster_of(struct kp_arena *arena, const struct kp_report *report)
{
	const struct kp_rows *threads = &report->threads;
	struct kp_roster roster = {
		.threads = threads,
		.earlier = kp_arena_take(arena, threads->length * sizeof(size_t)),
	};

	for (size_t i = 0; i < threads->length; i++) {
		const int64_t key[] = { threads->items[i].pid, threads->items[i].tid };
		const size_t at = kp_index_add(arena, &roster.ids, key, sizeof(key));

		if (at == roster.latest.length)
			*kp_push(arena, &roster.latest) = KP_NOT_FOUND;
		roster.earlier[i] = roster.latest.items[at];
		roster.latest.items[at] = i;
	}
	return roster;
}

const struct kp_row *kp_roster_find(const struct kp_roster *roster, const struct kp_row *interval,
				    const struct kp_row *part)
{
	const int64_t key[] = { part->pid, part->tid };
	const size_t at = kp_index_find(&roster->ids, key, sizeof(key));

	if (at == KP_NOT_FOUND)
		return part;

	size_t row = roster->latest.items[at];

	while (roster->threads->items[row].start_ns > interval->end_ns &&
	       roster->earlier[row] != KP_NOT_FOUND)
		row = roster->earlier[row];
	return &roster->threads->items[row];
}
