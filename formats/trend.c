/* A trend in the terminal: a row for each course, then the steps, then the drifts. */
#include "formats/trend.h"

#include "core/gate/statistics.h"
#include "formats/table.h"
#include "formats/units.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define WIDEST 100
#define SPARK_WIDTH 24
/* A sparkline spans at least this many deviations, so that noise looks flat. */
#define SPARK_NOISES 16
/* More noise may hide a step that matters, so such a course is not called steady. */
#define NOTABLE_NOISE 0.01
#define FEWEST_TO_TELL 4
#define SHORTEST_HASH 32
#define SHOWN_OF_HASH 10

struct event {
	const struct kp_track *track;
	const struct kp_step *step;
};

struct events {
	struct event *items;
	size_t length, capacity;
};

static const char *short_tag(struct kp_arena *arena, const struct kp_track *track, size_t at)
{
	const char *tag = track->points.items[at].tag;

	return strlen(tag) >= SHORTEST_HASH && !tag[strspn(tag, "0123456789abcdef")]
		       ? kp_print(arena, "%.*s", SHOWN_OF_HASH, tag)
		       : tag;
}

static const char *amount(struct kp_arena *arena, const struct kp_track *track, double value)
{
	return kp_show_amount(arena, value, track->unit);
}

static void add_change(struct kp_table *table, double change)
{
	const enum kp_style style = change > 0 ? KP_BAD : KP_GOOD;

	if (isfinite(change))
		kp_table_cellf(table, style, "%+.*f%%", fabs(change) < 0.1 ? 2 : 1, 100 * change);
	else
		kp_table_cell(table, style, "from 0");
}

static void add_key_columns(struct kp_table *table)
{
	kp_table_column(table, "benchmark", KP_KEY | KP_SHRINKS);
	kp_table_column(table, "event", KP_KEY | KP_SHRINKS);
}

static void add_keys(struct kp_table *table, const struct kp_track *track)
{
	kp_table_cell(table, KP_NORMAL, track->benchmark);
	if (track->has_twins)
		kp_table_cellf(table, KP_NORMAL, "%s (%s)", track->event, track->basis);
	else
		kp_table_cell(table, KP_NORMAL, track->event);
}

/* From the lowest value to the highest: from 0, a step of 5% would not show. */
static const char *sparkline(const struct kp_terminal *terminal, struct kp_arena *arena,
			     const struct kp_track *track)
{
	const size_t length = track->points.length, width = KP_MIN(length, SPARK_WIDTH);
	double *values = kp_arena_take(arena, length * sizeof(*values));
	double cells[SPARK_WIDTH + 1], lowest = INFINITY;

	for (size_t i = 0; i < length; i++)
		values[i] = track->points.items[i].value;
	for (size_t i = 0; i < width; i++) {
		const size_t first = i * length / width, end = (i + 1) * length / width;

		cells[i] = kp_median(arena, (struct kp_values){ values + first, end - first });
	}
	/* The latest step must show, however few commits have followed it. */
	if (track->course.is_exact || track->course.suspect.at)
		cells[width - 1] = values[length - 1];
	else if (track->course.steps.length)
		cells[width - 1] =
			track->course.stretches.items[track->course.stretches.length - 1].to;
	kp_each_in(cell, cells, width)
		lowest = fmin(lowest, *cell);
	kp_each_in(cell, cells, width)
		*cell -= lowest;
	/* One more cell sets the least scale, and is cut off. */
	cells[width] =
		lowest * fmax(KP_SMALLEST_DRIFT,
			      kp_track_has_moved(track) ? 0 : SPARK_NOISES * track->course.noise);

	const char *line = kp_sparkline(terminal, arena, cells, width + 1);

	return kp_print(arena, "%.*s", (int)(strlen(line) / (width + 1) * width), line);
}

static const char *summary_of(struct kp_arena *arena, const struct kp_track *track)
{
	const struct kp_course *course = &track->course;
	const char *steps = kp_show_number_of(arena, course->steps.length, "step");

	if (course->drift != 0)
		return course->steps.length ? kp_print(arena, "%s, drift", steps) : "drift";
	if (course->steps.length)
		return steps;
	if (course->suspect.at)
		return "unconfirmed";
	if (track->points.length < (course->is_exact ? 2 : FEWEST_TO_TELL))
		return "too few points";
	return course->noise < NOTABLE_NOISE
		       ? "steady"
		       : kp_print(arena, "noise of %.0f%%", 100 * course->noise);
}

static void print_courses(const struct kp_trend *trend, const struct kp_terminal *terminal)
{
	KP_AUTO_TABLE table = { 0 };

	add_key_columns(&table);
	kp_table_column(&table, "points", KP_RIGHT | KP_SPARE);
	kp_table_column(&table, "first", KP_RIGHT | KP_SPARE);
	kp_table_column(&table, "course", KP_LEFT);
	kp_table_column(&table, "latest", KP_RIGHT);
	kp_table_column(&table, "found", KP_LEFT);
	kp_each(track, &trend->tracks) {
		const struct kp_point *points = track->points.items;

		if (!track->is_lead && !kp_track_has_moved(track))
			continue;
		add_keys(&table, track);
		kp_table_cell(&table, KP_DIM, kp_show_exact(&table.arena, track->points.length));
		kp_table_cell(&table, KP_NORMAL, amount(&table.arena, track, points->value));
		kp_table_cell(&table, KP_ACCENT, sparkline(terminal, &table.arena, track));
		kp_table_cell(&table, KP_NORMAL,
			      amount(&table.arena, track, points[track->points.length - 1].value));
		kp_table_cell(&table, kp_track_has_moved(track) ? KP_UNSURE : KP_DIM,
			      summary_of(&table.arena, track));
	}
	kp_table_print(&table, terminal);
}

static int by_place(const void *a, const void *b)
{
	const struct event *left = a, *right = b;

	if (left->track != right->track)
		return left->track > right->track ? 1 : -1;
	return (left->step->at > right->step->at) - (left->step->at < right->step->at);
}

static int by_weight(const void *a, const void *b)
{
	const struct event *left = a, *right = b;
	const double sizes[] = { fabs(kp_step_change(left->step)),
				 fabs(kp_step_change(right->step)) };

	if (left->track->is_lead != right->track->is_lead)
		return left->track->is_lead ? -1 : 1;
	return sizes[0] == sizes[1] ? by_place(a, b) : sizes[0] > sizes[1] ? -1 : 1;
}

static struct events steps_of(struct kp_arena *arena, const struct kp_trend *trend)
{
	struct events events = { 0 };

	kp_each(track, &trend->tracks) {
		kp_each(step, &track->course.steps)
			*kp_push(arena, &events) = (struct event){ track, step };
		if (track->course.suspect.at)
			*kp_push(arena, &events) = (struct event){ track, &track->course.suspect };
	}
	return events;
}

static void add_step(struct kp_table *table, const struct kp_track *track,
		     const struct kp_step *step)
{
	add_keys(table, track);
	kp_table_cell(table, KP_BOLD, short_tag(&table->arena, track, step->at));
	add_change(table, kp_step_change(step));
	kp_table_cell(table, KP_NORMAL, amount(&table->arena, track, step->before));
	kp_table_cell(table, KP_NORMAL, amount(&table->arena, track, step->after));
	kp_table_cell(table, KP_UNSURE,
		      kp_step_machine(track, step)
			      ? (track->is_simulated ? "another simulator" : "another CPU")
		      : step == &track->course.suspect ? "unconfirmed"
						       : NULL);
}

static void print_steps(const struct kp_trend *trend, const struct kp_terminal *terminal,
			size_t top)
{
	KP_AUTO_TABLE table = { 0 };
	const struct events events = steps_of(&table.arena, trend);
	const size_t nr_shown = KP_MIN(events.length, top);

	if (!events.length)
		return;
	qsort(events.items, events.length, sizeof(*events.items), by_weight);
	qsort(events.items, nr_shown, sizeof(*events.items), by_place);
	add_key_columns(&table);
	kp_table_column(&table, trend->tag, KP_SHRINKS | KP_LONG);
	kp_table_column(&table, "step", KP_RIGHT);
	kp_table_column(&table, "before", KP_RIGHT | KP_SPARE);
	kp_table_column(&table, "after", KP_RIGHT | KP_SPARE);
	kp_table_column(&table, "note", KP_LEFT);
	kp_each_in(event, events.items, nr_shown)
		add_step(&table, event->track, event->step);
	kp_table_print(&table, terminal);
	if (nr_shown < events.length)
		kp_put_line(terminal, KP_DIM,
			    "%zu more, smaller or in other events; --top all lists them",
			    events.length - nr_shown);
}

static void print_drifts(const struct kp_trend *trend, const struct kp_terminal *terminal)
{
	KP_AUTO_TABLE table = { 0 };

	add_key_columns(&table);
	kp_table_column(&table, "drift", KP_RIGHT);
	kp_table_column(&table, "from", KP_SHRINKS);
	kp_table_column(&table, "to", KP_SHRINKS);
	kp_each(track, &trend->tracks) {
		const struct kp_course *course = &track->course;

		if (course->drift == 0)
			continue;
		add_keys(&table, track);
		add_change(&table, course->drift);
		kp_table_cell(&table, KP_NORMAL,
			      short_tag(&table.arena, track, course->drift_first));
		kp_table_cell(&table, KP_NORMAL,
			      short_tag(&table.arena, track, course->drift_last));
	}
	kp_table_print(&table, terminal);
}

void kp_trend_print(const struct kp_trend *trend, const struct kp_terminal *terminal, size_t top)
{
	KP_CLEANUP(kp_arena_deinit) struct kp_arena arena = { 0 };
	struct kp_terminal fitted = *terminal;

	/* A log has no width, but its reader's window has. */
	fitted.width = terminal->width == SIZE_MAX ? WIDEST : terminal->width;
	kp_put_line(&fitted, KP_BOLD, "%s at %s, by %s, oldest first",
		    kp_show_number_of(&arena, trend->nr_benchmarks, "benchmark"),
		    kp_show_number_of(&arena, trend->nr_tags, "point"), trend->tag);
	print_courses(trend, &fitted);
	print_steps(trend, &fitted, top);
	print_drifts(trend, &fitted);
}
