#include "core/report/axis.h"

#include <stdlib.h>

/* Times past this are no real ones, and sums of them would overflow. */
#define LATEST_NS (INT64_MAX / 4)

int64_t kp_axis_origin(struct kp_axis *axis, const struct kp_report *report)
{
	const int64_t real_ns = kp_parse_timestamp(report->process.started_at);
	const int64_t monotonic_ns =
		KP_MIN(KP_MAX(report->process.started_monotonic_ns, 0), LATEST_NS);

	if (report->clock)
		return kp_equal(report->clock, "realtime") ? -axis->boot_ns : 0;
	if (real_ns == KP_NONE)
		return monotonic_ns;
	if (!axis->is_set)
		*axis = (struct kp_axis){ true, real_ns - monotonic_ns };
	/* Within one boot the monotonic clock is the finer one. */
	return labs(real_ns - monotonic_ns - axis->boot_ns) < KP_SECOND ? monotonic_ns
									: real_ns - axis->boot_ns;
}

int64_t kp_axis_place(int64_t origin_ns, int64_t ns)
{
	if (ns == KP_NONE)
		return KP_NONE;
	return KP_MAX(KP_MIN(ns, LATEST_NS) + KP_MIN(origin_ns, LATEST_NS) + LATEST_NS, 0);
}

static int by_start(const void *a, const void *b)
{
	const struct kp_row *left = a, *right = b;

	return (left->start_ns > right->start_ns) - (left->start_ns < right->start_ns);
}

void kp_axis_settle(const struct kp_axis *axis, struct kp_report *merged, int64_t first_ns)
{
	struct kp_rows *const lists[] = { &merged->threads, &merged->intervals, &merged->contexts };
	int64_t zero_ns = merged->clock ? LATEST_NS : first_ns;

	for (size_t i = 0; i < KP_LENGTH(lists); i++)
		kp_each(row, lists[i])
			if (row->start_ns != KP_NONE)
				zero_ns = KP_MIN(zero_ns, row->start_ns);
	for (size_t i = 0; i < KP_LENGTH(lists); i++) {
		kp_each(row, lists[i]) {
			row->start_ns =
				row->start_ns == KP_NONE ? KP_NONE : row->start_ns - zero_ns;
			row->end_ns = row->end_ns < zero_ns ? KP_NONE : row->end_ns - zero_ns;
		}
		if (i && lists[i]->length)
			qsort(lists[i]->items, lists[i]->length, sizeof(struct kp_row), by_start);
	}
	/* A recording began first, so the merge starts there. */
	if (!merged->clock && zero_ns < first_ns && axis->is_set) {
		char text[KP_TIMESTAMP_SIZE];

		merged->process.started_monotonic_ns = KP_MAX(zero_ns - LATEST_NS, 0);
		kp_format_timestamp(KP_MAX(zero_ns - LATEST_NS + axis->boot_ns, 0), text);
		merged->process.started_at = kp_arena_copy(&merged->arena, text);
	}
}
