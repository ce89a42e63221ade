#include "core/report/topdown.h"

#include "core/base/text.h"

#include <math.h>
#include <string.h>

#define PREFIX "topdown-"
#define NR_SHARES 4

static const struct {
	const char *label, *metric;
} shares[NR_SHARES] = {
	{ "retiring", "retiring_percent" },
	{ "bad speculation", "bad_speculation_percent" },
	{ "front end", "front_end_percent" },
	{ "back end", "back_end_percent" },
};

/* A kind of CPU. Share N stands beside input N; an input after those may be missing. */
static const struct input {
	const char *name;
	int8_t above[NR_SHARES], below;
} kinds[][KP_MAX_SHARE_TERMS] = {
	{
		{ "retiring", { 1, 0, 0, 0 }, 1 },
		{ "bad-spec", { 0, 1, 0, 0 }, 1 },
		{ "fe-bound", { 0, 0, 1, 0 }, 1 },
		{ "be-bound", { 0, 0, 0, 1 }, 1 },
	},
	{
		{ "slots-retired", { 1, -1, 0, 0 }, 0 },
		{ "slots-issued", { 0, 1, 0, -1 }, 0 },
		{ "fetch-bubbles", { 0, 0, 1, -1 }, 0 },
		{ "total-slots", { 0, 0, 0, 1 }, 1 },
		{ "recovery-bubbles", { 0, 1, 0, -1 }, 0 },
	},
};

/* The event that is spelt as `name`, with its PMU and modifiers, but for `own` at `at`. */
static size_t find_sibling(const struct kp_report *report, const char *name, const char *at,
			   const char *own, const char *other)
{
	char wanted[300];

	kp_format(wanted, sizeof(wanted), "%.*s%s%s", (int)(at - name), name, other,
		  at + strlen(own));
	for (size_t i = 0; i < report->events.length; i++)
		if (kp_equal_any_case(report->events.items[i].name, wanted))
			return i;
	return KP_NOT_FOUND;
}

static bool gather(const struct kp_report *report, size_t event, const char *at,
		   const struct input *inputs, size_t which, struct kp_share *share)
{
	const struct kp_column *events = report->events.items;
	struct kp_share found = { .label = shares[which].label, .metric = shares[which].metric };

	for (size_t i = 0; i < KP_MAX_SHARE_TERMS && inputs[i].name; i++) {
		const size_t other = find_sibling(report, events[event].name, at,
						  inputs[which].name, inputs[i].name);

		if (other == KP_NOT_FOUND && i >= NR_SHARES)
			break;
		if (other == KP_NOT_FOUND || !kp_equal(events[other].scope, events[event].scope))
			return false;

		const struct kp_count one = kp_count_exact(1);
		const double scale = kp_count_real(&events[other], &one);

		found.terms[found.nr_terms++] =
			(struct kp_share_term){ other, scale * inputs[i].above[which],
						scale * inputs[i].below };
	}
	*share = found;
	return true;
}

bool kp_share_for(const struct kp_report *report, size_t event, struct kp_share *share)
{
	const char *at = strcasestr(report->events.items[event].name, PREFIX);

	*share = (struct kp_share){ 0 };
	if (!at || !report->totals[event].known)
		return false;
	at += strlen(PREFIX);
	for (size_t kind = 0; kind < KP_LENGTH(kinds); kind++)
		for (size_t which = 0; which < NR_SHARES; which++)
			if (kp_after(at, kinds[kind][which].name))
				return gather(report, event, at, kinds[kind], which, share);
	return false;
}

double kp_share_value(const struct kp_share *share, const struct kp_count *counts)
{
	double above = 0, below = 0;

	kp_each_in(term, share->terms, share->nr_terms) {
		const struct kp_count *count = &counts[term->event];

		if (!count->known || count->partial)
			return NAN;
		above += term->above * (double)count->value;
		below += term->below * (double)count->value;
	}
	/* A difference of counts can fall just outside. */
	return below > 0 ? fmin(fmax(100 * above / below, 0), 100) : NAN;
}

static void add_metric(struct kp_report *report, const struct kp_share *share, struct kp_rows *rows)
{
	kp_each(row, rows) {
		const double value = kp_share_value(share, row->counts);

		if (!isnan(value))
			*kp_push(&report->arena, &row->metrics) =
				(struct kp_metric){ .name = share->metric, .real = value };
	}
}

void kp_shares_to_metrics(struct kp_report *report)
{
	struct kp_strings taken = { 0 };
	struct kp_share share;

	for (size_t i = 0; i < report->events.length; i++) {
		if (!kp_share_for(report, i, &share))
			continue;
		/* A second set, of another core type or scope, is told apart by its event. */
		if (kp_strings_have(&taken, share.metric))
			share.metric = kp_arena_format(&report->arena, "%s:%s", share.metric,
						       report->events.items[i].name);
		kp_strings_add(&report->arena, &taken, share.metric);
		add_metric(report, &share, &report->threads);
		add_metric(report, &share, &report->cpus);
		kp_each(thread, &report->threads)
			add_metric(report, &share, &thread->regions);
	}
}

bool kp_is_share_metric(const char *name)
{
	kp_each_in(share, shares, NR_SHARES)
		if (kp_after(name, share->metric))
			return true;
	return false;
}
