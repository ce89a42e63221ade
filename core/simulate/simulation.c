#include "core/simulate/simulation.h"

#include "core/sample/unnamed.h"
#include "core/simulate/sites.h"

#include <stdlib.h>
#include <string.h>

#define MAX_WARNINGS 100

/* One ledger on its way in. */
struct input {
	struct kp_simulation *simulation;
	const struct kp_ledger *ledger;
	struct kp_sites sites;
	size_t next_tally;
};

void kp_simulation_init(struct kp_simulation *simulation, const char *trigger,
			const struct kp_simulated_events *events, struct kp_code_names *names)
{
	*simulation = (struct kp_simulation){ .events = events, .names = names };
	names->spaces.arena = names->inlines.arena = &names->arena;
	names->spaces.is_live = true;
	kp_report_init(&simulation->report, trigger);
	simulation->report.totals = kp_counts_new(&simulation->report);
	kp_each(event, events)
		kp_report_add_event(&simulation->report, &event->column);
}

static const char *keep(struct kp_simulation *simulation, const char *text)
{
	return kp_intern(&simulation->report.arena, &simulation->texts, text);
}

static void warn(struct kp_simulation *simulation, const char *text)
{
	struct kp_report *report = &simulation->report;

	if (report->warnings.length < MAX_WARNINGS && !kp_strings_have(&report->warnings, text))
		kp_strings_add(&report->arena, &report->warnings, keep(simulation, text));
}

void kp_simulation_note_gap(struct kp_simulation *simulation, const char *why)
{
	simulation->has_gap = true;
	warn(simulation,
	     kp_arena_format(&simulation->report.arena, "the totals are partial: %s", why));
}

static uint64_t sum_of(const struct kp_simulated_event *event, const uint64_t *quantities)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < KP_NR_QUANTITIES; i++)
		sum += event->quantities >> i & 1 ? quantities[i] : 0;
	return KP_MIN(sum, INT64_MAX);
}

static void fill_counts(const struct kp_simulation *simulation, struct kp_count *counts,
			const uint64_t *quantities)
{
	kp_each(event, simulation->events)
		*counts++ = event->quantities ? kp_count_exact(sum_of(event, quantities))
					      : (struct kp_count){ 0 };
}

/* Moves the functions' quantities to the row. */
static void take_profile(struct input *in, struct kp_row *row, uint64_t *totals)
{
	const struct kp_simulated_events *events = in->simulation->events;

	kp_each(at, &in->sites.touched) {
		struct kp_exact_function *function = &in->sites.functions.items[*at];

		for (size_t i = 0; i < events->length; i++) {
			const uint64_t value = sum_of(&events->items[i], function->quantities);

			if (value)
				*kp_push(&in->simulation->report.arena, &row->profile) =
					(struct kp_weight){ kp_sites_stack(&in->sites, function),
							    (int64_t)i, 0, (int64_t)value };
		}
		for (size_t i = 0; i < KP_NR_QUANTITIES; i++)
			totals[i] += function->quantities[i];
		memset(function->quantities, 0, sizeof(function->quantities));
	}
	in->sites.touched.length = 0;
}

static const char *routine_of(const struct input *in, const struct kp_thread_record *thread)
{
	struct kp_simulation *simulation = in->simulation;
	struct kp_module *module = kp_sites_module(&in->sites, thread->routine);
	uint64_t address = thread->routine.offset;

	if (!thread->has_routine)
		return thread == *in->ledger->threads.items ? "main" : NULL;

	const char *symbol = kp_spaces_symbol(&simulation->names->spaces, module, address);

	kp_module_address(module, address, &address);
	return keep(simulation, symbol ? symbol
				       : kp_arena_format(&simulation->report.arena, "%s+0x%lx",
							 kp_basename(module->path), address));
}

static int by_thread(const void *a, const void *b)
{
	const struct kp_tally_record *const *left = a, *const *right = b;

	return ((*left)->thread > (*right)->thread) - ((*left)->thread < (*right)->thread);
}

static void count_thread(struct input *in, size_t number, struct kp_row *row)
{
	const struct kp_ledger *ledger = in->ledger;
	const struct kp_thread_record *thread = ledger->threads.items[number];
	uint64_t totals[KP_NR_QUANTITIES] = { [KP_SYSTEM_CALLS] = thread->nr_system_calls };
	size_t nr_sites;
	const struct kp_counts_chunk *chunk = kp_ledger_counts(ledger, thread, &nr_sites);

	for (size_t site = 0; site < nr_sites; site++)
		kp_sites_add(&in->sites, site, chunk->slots + site * ledger->image->nr_slots);
	for (; in->next_tally < ledger->tallies.length &&
	       ledger->tallies.items[in->next_tally]->thread == number;
	     in->next_tally++) {
		const struct kp_tally_record *tally = ledger->tallies.items[in->next_tally];

		if (!chunk && tally->site < ledger->sites.length)
			kp_sites_add(&in->sites, tally->site, tally->slots);
	}
	take_profile(in, row, totals);
	fill_counts(in->simulation, row->counts, totals);
}

static void add_thread(struct input *in, size_t number, int64_t end_ns)
{
	struct kp_simulation *simulation = in->simulation;
	const struct kp_ledger *ledger = in->ledger;
	const struct kp_thread_record *thread = ledger->threads.items[number];
	const int64_t origin_ns = simulation->report.process.started_monotonic_ns;
	struct kp_row *row = kp_row_add(&simulation->report, &simulation->report.threads);
	char name[sizeof(thread->name) + 1] = "", command[KP_COMMAND_SIZE];

	row->pid = ledger->image->pid;
	row->tid = thread->tid ? thread->tid : KP_NONE;
	row->name = keep(simulation, memcpy(name, thread->name, sizeof(thread->name)));
	row->program =
		keep(simulation, kp_basename(ledger->arguments.length ? *ledger->arguments.items
								      : ledger->image->executable));
	if (simulation->keeps_arguments && ledger->arguments.length)
		row->command = keep(simulation, kp_row_command(&ledger->arguments, command));
	row->start_routine = routine_of(in, thread);
	row->state = thread->ended_ns || simulation->report.final ? "exited" : "running";
	row->start_ns = KP_MAX(thread->started_ns - origin_ns, 0);
	row->end_ns =
		KP_MAX((thread->ended_ns ? thread->ended_ns : end_ns) - origin_ns, row->start_ns);
	count_thread(in, number, row);
}

static void add_region(const struct input *in, const struct kp_region_record *region,
		       struct kp_row *thread)
{
	struct kp_row *row = kp_row_add(&in->simulation->report, &thread->regions);
	uint64_t quantities[KP_NR_QUANTITIES];
	size_t nr_sites;
	const struct kp_counts_chunk *chunk =
		kp_ledger_counts(in->ledger, in->ledger->threads.items[region->thread], &nr_sites);

	for (size_t i = 0; i < KP_NR_QUANTITIES; i++)
		quantities[i] =
			region->sum[i] +
			(region->is_open && chunk ? chunk->running[i] - region->entered[i] : 0);
	row->name = keep(in->simulation, region->path);
	row->calls = (int64_t)KP_MIN(region->calls, INT64_MAX);
	fill_counts(in->simulation, row->counts, quantities);
}

void kp_simulation_add(struct kp_simulation *simulation, const struct kp_ledger *ledger,
		       int64_t end_ns)
{
	struct kp_report *report = &simulation->report;
	struct input in = { .simulation = simulation, .ledger = ledger };
	const size_t first_row = report->threads.length;

	kp_sites_open(&in.sites, simulation, ledger);
	if (ledger->tallies.length)
		qsort(ledger->tallies.items, ledger->tallies.length, sizeof(void *), by_thread);
	for (size_t i = 0; i < ledger->threads.length; i++)
		add_thread(&in, i, ledger->image->ended_ns ? ledger->image->ended_ns : end_ns);
	kp_each(region, &ledger->regions)
		if ((*region)->thread < ledger->threads.length)
			add_region(&in, *region,
				   &report->threads.items[first_row + (*region)->thread]);
	kp_each(note, &ledger->notes)
		warn(simulation, *note);
	kp_each(gap, &ledger->gaps)
		kp_simulation_note_gap(simulation, *gap);
	report->host.simulator = kp_arena_format(
		&report->arena, "Valgrind %.*s; caches %dK/%d + %dK/%d, %dM/%d, %d B lines",
		(int)sizeof(ledger->image->engine), ledger->image->engine,
		KP_FIRST_LEVEL_SIZE >> 10, KP_FIRST_LEVEL_WAYS, KP_FIRST_LEVEL_SIZE >> 10,
		KP_FIRST_LEVEL_WAYS, KP_LAST_LEVEL_SIZE >> 20, KP_LAST_LEVEL_WAYS,
		1 << KP_LINE_BITS);
	kp_sites_close(&in.sites);
}

static int by_start(const void *a, const void *b)
{
	const struct kp_row *left = a, *right = b;

	return (left->start_ns > right->start_ns) - (left->start_ns < right->start_ns);
}

void kp_simulation_settle(struct kp_simulation *simulation)
{
	struct kp_report *report = &simulation->report;

	if (report->threads.length)
		qsort(report->threads.items, report->threads.length, sizeof(struct kp_row),
		      by_start);
	kp_report_balance(report, NULL);
	kp_warn_of_unnamed(&simulation->names->spaces, report);
	kp_each_in(total, report->totals, report->events.length)
		total->partial |= total->known && simulation->has_gap;
}
