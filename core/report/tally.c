/* Adds a report's totals, and maybe its rows, to the terms of its run. */
#include "core/report/catalog.h"
#include "core/report/functions.h"

#include <string.h>

struct input {
	struct kp_catalog *catalog;
	uint32_t launch;
	const struct kp_report *report;
	const char **events, **bases; /* interned, for each of the report's events */
};

static const char *keep(struct kp_catalog *catalog, const char *text)
{
	return kp_intern(&catalog->arena, &catalog->texts, text);
}

static const char *basis_of(struct kp_catalog *catalog, const char *source, const char *scope)
{
	char basis[128];

	kp_format(basis, sizeof(basis), "%s%s%s", source ? source : "", scope ? ", " : "",
		  scope ? scope : "");
	return keep(catalog, basis);
}

/* Reports of one run mostly come together, so most parts join the term before them. */
static struct kp_term *term_for(const struct input *in, enum kp_grouping kind, const char *name,
				const char *event, const char *unit, const char *basis)
{
	struct kp_catalog *catalog = in->catalog;
	struct kp_launch *launch = &catalog->launches.items[in->launch];
	const intptr_t key[] = { kind, (intptr_t)name, (intptr_t)event };
	const size_t at = kp_index_add(&catalog->arena, &catalog->series_keys, key, sizeof(key));

	if (at == catalog->tallies.length)
		*kp_push(&catalog->arena, &catalog->tallies) =
			(struct kp_tally){ { .kind = kind, .name = name, .event = event },
					   .launch = UINT32_MAX };

	struct kp_tally *tally = &catalog->tallies.items[at];

	if (!tally->series.unit)
		tally->series.unit = keep(catalog, unit);
	if (tally->launch != in->launch || launch->terms.items[tally->term].basis != basis) {
		tally->launch = in->launch;
		tally->term = (uint32_t)launch->terms.length;
		*kp_push(&catalog->arena, &launch->terms) = (struct kp_term){
			.series = (uint32_t)at, .basis = basis, .sum = KP_EMPTY_SUM
		};
	}
	return &launch->terms.items[tally->term];
}

static void add_counts(const struct input *in, enum kp_grouping kind, const char *name,
		       const struct kp_count *counts)
{
	name = keep(in->catalog, name);
	for (size_t i = 0; i < in->report->events.length; i++) {
		const struct kp_column *event = &in->report->events.items[i];
		const struct kp_count *count = &counts[i];
		const struct kp_count *total = &in->report->totals[i];

		if (count->absent || (kind != KP_TOTAL && !total->known && !total->starved_ns))
			continue;

		struct kp_term *term = term_for(
			in, kind, name, in->events[i], event->unit,
			!count->known	? NULL
			: count->source ? basis_of(in->catalog, count->source, event->scope)
					: in->bases[i]);

		kp_count_add(&term->sum, count);
		term->scale = kp_count_real(event, &(struct kp_count){ .value = 1, .known = true });
		term->value += count->known ? kp_count_real(event, count) : 0;
	}
}

static void add_region(const struct input *in, const struct kp_row *region)
{
	const char *name = keep(in->catalog, region->name ? region->name : "");

	add_counts(in, KP_BY_REGION, name, region->counts);
	if (region->elapsed_ns == KP_NONE)
		return;

	struct kp_term *term = term_for(in, KP_BY_REGION, name, keep(in->catalog, KP_ELAPSED), "ns",
					keep(in->catalog, "wall time"));
	const struct kp_count elapsed = kp_count_exact((uint64_t)region->elapsed_ns);

	kp_count_add(&term->sum, &elapsed);
	term->value += (double)region->elapsed_ns;
}

/* module+0x1234 changes with every build, so such threads go by their name. */
static const char *name_of(const struct kp_row *row)
{
	const char *routine = row->start_routine;

	if (routine && (!row->name || !strstr(routine, "+0x")))
		return routine;
	return row->name ? row->name : "(unnamed)";
}

static void add_rows(const struct input *in, struct kp_arena *scratch)
{
	const struct kp_report *report = in->report;
	const bool is_alone = kp_report_is_one_process(report);
	const char *own_command = is_alone && report->process.command.length
					  ? kp_row_command(&report->process.command,
							   kp_arena_take(scratch, KP_COMMAND_SIZE))
					  : NULL;
	const char *previous = NULL, *lasting = NULL;

	kp_each(row, &report->threads) {
		const char *program = row->program ? row->program
				      : is_alone   ? kp_report_program(report)
						   : NULL;
		const char *command = row->command ? row->command : own_command;

		add_counts(in, KP_BY_THREAD, name_of(row), row->counts);
		kp_each(region, &row->regions)
			add_region(in, region);
		if (program)
			add_counts(in, KP_BY_PROGRAM, program, row->counts);
		if (command && !kp_equal(command, previous))
			lasting = kp_lasting_command(scratch, previous = command);
		if (command)
			add_counts(in, KP_BY_COMMAND, lasting, row->counts);
	}
}

void kp_catalog_tally(struct kp_catalog *catalog, uint32_t launch, const struct kp_report *report)
{
	char memory[8192] __attribute__((aligned(16)));
	KP_CLEANUP(kp_arena_deinit) struct kp_arena scratch;

	kp_arena_init(&scratch, memory, sizeof(memory));

	struct kp_launch *own = &catalog->launches.items[launch];
	const size_t size = report->events.length * sizeof(char *);
	const struct input in = { catalog, launch, report, kp_arena_take(&scratch, size),
				  kp_arena_take(&scratch, size) };

	for (size_t i = 0; i < report->events.length; i++) {
		const struct kp_column *event = &report->events.items[i];

		in.events[i] = keep(catalog, event->name);
		in.bases[i] = basis_of(catalog, event->source, event->scope);
	}
	/* A run's terms would otherwise leave a shorter copy behind at each doubling. */
	if (!own->terms.capacity) {
		own->terms.capacity = report->events.length;
		own->terms.items = kp_arena_take(&catalog->arena,
						 own->terms.capacity * sizeof(struct kp_term));
	}
	add_counts(&in, KP_TOTAL, NULL, report->totals);
	if (catalog->keeps_rows)
		add_rows(&in, &scratch);
}
