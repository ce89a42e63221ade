#include "formats/rates.h"

/* Accounts move by ticks and samples by periods, so over less than this a rate is mostly noise. */
#define SHORT_SPAN_NS 10e6
#define SHORT_SPAN_PART 0.1

static const char *unit_of(struct kp_arena *arena, const struct kp_column *event)
{
	if (kp_equal(event->unit, "ns"))
		return kp_after(event->name, "task-clock") || kp_after(event->name, "cpu-clock")
			       ? "CPUs"
			       : "s/s";
	return kp_arena_format(arena, "%s/s",
			       !event->unit || kp_equal(event->unit, "count") ? "events"
									      : event->unit);
}

static struct kp_track *track_of(struct kp_rates *rates, int64_t pid, const char *suffix,
				 const struct kp_column *event)
{
	char key[1024];

	kp_format(key, sizeof(key), "%ld %s%s", pid, event->name, suffix);

	const size_t at = kp_index_add_text(&rates->arena, &rates->keys, key);

	if (at == rates->tracks.length)
		*kp_push(&rates->arena, &rates->tracks) =
			(struct kp_track){ .pid = pid,
					   .name = kp_arena_format(&rates->arena, "%s%s",
								   event->name, suffix),
					   .unit = unit_of(&rates->arena, event),
					   .factor = kp_equal(event->unit, "ns") ? 1 : 1e9 };
	return &rates->tracks.items[at];
}

static double length_of(struct kp_span span)
{
	return span.end_ns - span.start_ns;
}

static void put_span(const struct kp_rates *rates, const struct kp_track *track, bool is_last)
{
	if (!track->is_open || length_of(track->span) <= 0)
		return;
	rates->put(rates->context, track, track->span.start_ns,
		   track->amount * track->factor / length_of(track->span));
	if (is_last)
		rates->put(rates->context, track, track->span.end_ns, 0);
}

bool kp_is_sliver(struct kp_span span, struct kp_span neighbour)
{
	return length_of(span) <= 0 || (!span.is_exact && length_of(span) < SHORT_SPAN_NS &&
					length_of(span) < SHORT_SPAN_PART * length_of(neighbour));
}

static void add_span(const struct kp_rates *rates, struct kp_track *track, struct kp_span span,
		     double amount)
{
	const bool follows = track->is_open && span.start_ns <= track->span.end_ns;

	if (follows && (kp_is_sliver(span, track->span) || kp_is_sliver(track->span, span))) {
		track->span.end_ns = KP_MAX(track->span.end_ns, span.end_ns);
		track->amount += amount;
		return;
	}
	put_span(rates, track, !follows);
	track->is_open = true;
	track->span = span;
	track->amount = amount;
}

void kp_rates_add(struct kp_rates *rates, int64_t pid, const char *suffix, struct kp_span span,
		  const struct kp_columns *events, const struct kp_count *counts)
{
	for (size_t i = 0; i < events->length; i++)
		if (counts[i].known)
			add_span(rates, track_of(rates, pid, suffix, &events->items[i]), span,
				 kp_count_real(&events->items[i], &counts[i]));
}

void kp_rates_flush(struct kp_rates *rates)
{
	kp_each(track, &rates->tracks)
		put_span(rates, track, true);
	kp_arena_deinit(&rates->arena);
	*rates = (struct kp_rates){ .put = rates->put, .context = rates->context };
}
