#include "formats/peaks.h"

#include "formats/rates.h"

#include <math.h>
#include <stdlib.h>

/* Where a span begins or ends. */
struct edge {
	int64_t at_ns;
	double rate;
	bool is_start;
};

struct edges {
	struct edge *items;
	size_t length, capacity;
};

static struct kp_span span_of(const struct kp_row *interval)
{
	return (struct kp_span){ (double)interval->start_ns, (double)interval->end_ns, false };
}

bool kp_joins_previous(const struct kp_rows *intervals, size_t at)
{
	const struct kp_row *rows = intervals->items;

	if (!at || rows[at].start_ns != rows[at - 1].end_ns)
		return false;
	return kp_is_sliver(span_of(&rows[at]), span_of(&rows[at - 1])) ||
	       (at == 1 && kp_is_sliver(span_of(&rows[0]), span_of(&rows[1])));
}

static struct edges edges_of(struct kp_arena *arena, const struct kp_report *report, size_t event)
{
	const struct kp_rows *intervals = &report->intervals;
	struct edges edges = { 0 };

	for (size_t at = 0; at < intervals->length;) {
		const int64_t start_ns = intervals->items[at].start_ns;
		double amount = 0, known_ns = 0;

		do {
			const struct kp_row *row = &intervals->items[at];

			if (!row->counts[event].known)
				continue;
			amount += kp_count_real(&report->events.items[event], &row->counts[event]);
			known_ns += (double)row->end_ns - (double)row->start_ns;
		} while (++at < intervals->length && kp_joins_previous(intervals, at));
		if (known_ns <= 0)
			continue;
		*kp_push(arena, &edges) = (struct edge){ start_ns, 1e9 * amount / known_ns, true };
		*kp_push(arena, &edges) = (struct edge){ intervals->items[at - 1].end_ns,
							 1e9 * amount / known_ns, false };
	}
	return edges;
}

static int in_order(const void *a, const void *b)
{
	const struct edge *left = a, *right = b;

	if (left->at_ns != right->at_ns)
		return left->at_ns < right->at_ns ? -1 : 1;
	return left->is_start - right->is_start;
}

struct kp_peak kp_peak_of(const struct kp_report *report, size_t event)
{
	KP_CLEANUP(kp_arena_deinit) struct kp_arena arena = { 0 };
	const struct edges edges = edges_of(&arena, report, event);
	struct kp_peak peak = { .rate = NAN };
	int64_t nr_open = 0;
	double rate = 0;

	if (!edges.length)
		return peak;
	qsort(edges.items, edges.length, sizeof(struct edge), in_order);
	kp_each_in(edge, edges.items, edges.length - 1) {
		nr_open += edge->is_start ? 1 : -1;
		/* Starting afresh keeps rounding from building up. */
		rate = nr_open ? rate + (edge->is_start ? edge->rate : -edge->rate) : 0;
		if (nr_open > 0 && edge[1].at_ns > edge->at_ns && !(rate <= peak.rate))
			peak = (struct kp_peak){ rate, edge->at_ns, edge[1].at_ns, 0, 0 };
	}
	for (size_t i = 0; i < report->intervals.length; i++) {
		const struct kp_row *row = &report->intervals.items[i];

		if (row->start_ns >= peak.end_ns || row->end_ns <= peak.start_ns)
			continue;
		peak.first = peak.end ? peak.first : i;
		peak.end = i + 1;
	}
	return peak;
}
