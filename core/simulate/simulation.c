#include "core/simulate/simulation.h"

#include "core/sample/demangle.h"
#include "core/sample/identity.h"
#include "core/sample/unnamed.h"

#include <stdlib.h>
#include <string.h>

#define MAX_WARNINGS 100

struct function {
	int64_t stack;
	uint64_t quantities[KP_NR_QUANTITIES];
};

/* One ledger on its way in. */
struct input {
	struct kp_simulation *simulation;
	const struct kp_ledger *ledger;
	struct kp_arena arena;
	struct kp_module **modules;
	size_t *site_functions; /* from 1; 0 until it is looked up */
	struct kp_index keys;
	KP_LIST(struct function) functions; /* with the present thread's quantities */
	KP_LIST(size_t) touched;
	size_t next_tally;
};

void kp_simulation_init(struct kp_simulation *simulation, const char *trigger,
			const struct kp_simulated_events *events, struct kp_code_names *names)
{
	*simulation = (struct kp_simulation){ .events = events, .names = names };
	names->spaces.arena = &names->arena;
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

/* A file that could not be had from one process may be had from the next. */
static struct kp_module *find_module(struct kp_code_names *names,
				     const struct kp_image_record *image,
				     const struct kp_module_record *record)
{
	const uint64_t key[] = { record->inode, record->changed_ns,
				 record->changed_ns ? 0 : (uint64_t)image->started_ns,
				 kp_hash(0, record->path, strlen(record->path)) };
	const size_t at = kp_index_add(&names->arena, &names->files, key, sizeof(key));
	struct kp_module **module = at < names->modules.length
					    ? &names->modules.items[at]
					    : kp_push(&names->arena, &names->modules);
	/* Once the image has ended, a file of unknown time must be older than it. */
	const struct kp_mapped_file file = {
		.path = record->path,
		.pid = (uint32_t)image->pid,
		.inode = record->inode,
		.start = record->start,
		.end = record->end,
		.time = image->state == KP_IMAGE_RUNS ? 0 : (uint64_t)image->started_ns,
		.modified_ns = record->changed_ns
	};

	if (!*module || (*module)->problem)
		*module = kp_identify_live(&names->spaces, &file);
	if (!(*module)->label)
		(*module)->label = *record->path ? kp_arena_format(&names->arena, "[%s]",
								   kp_basename((*module)->path))
						 : "[generated code]";
	return *module;
}

static struct kp_jit *jit_of(struct kp_code_names *names, const struct kp_image_record *image)
{
	struct kp_space *space = kp_space_of(&names->spaces, (uint32_t)image->pid);

	if (!space->jit)
		space->jit = kp_arena_alloc(&names->arena, sizeof(*space->jit));
	if (!space->jit->is_located)
		space->jit->earliest_ns = kp_wall_time((uint64_t)image->started_ns);
	return space->jit;
}

void kp_simulation_hold(struct kp_simulation *simulation, const struct kp_ledger *ledger)
{
	kp_each(record, &ledger->modules)
		if (find_module(simulation->names, ledger->image, *record)->is_generated)
			kp_jit_hold(jit_of(simulation->names, ledger->image),
				    (uint32_t)ledger->image->pid);
}

static const char *demangled(struct kp_code_names *names, const char *symbol)
{
	const size_t at = kp_index_add(&names->arena, &names->symbols, &symbol, sizeof(symbol));

	if (at == names->demangled.length)
		kp_strings_add(&names->arena, &names->demangled,
			       kp_function_name(&names->arena, symbol));
	return names->demangled.items[at];
}

static struct kp_module *module_of(const struct input *in, struct kp_spot spot)
{
	static struct kp_module unknown = { .label = "[unknown]", .path = "", .was_opened = true };

	return spot.module < in->ledger->modules.length ? in->modules[spot.module] : &unknown;
}

/* The offset of code that is in no file is its address. */
static const char *symbol_of(const struct input *in, struct kp_module *module, uint64_t offset)
{
	struct kp_code_names *names = in->simulation->names;
	const char *symbol = kp_spaces_symbol(&names->spaces, module, offset);

	return module->is_generated && !*module->path
		       ? kp_jit_name(jit_of(names, in->ledger->image),
				     (uint32_t)in->ledger->image->pid, offset, &names->arena)
		       : symbol;
}

static struct function *function_of(struct input *in, size_t site)
{
	if (in->site_functions[site])
		return &in->functions.items[in->site_functions[site] - 1];

	struct kp_simulation *simulation = in->simulation;
	const struct kp_spot spot = in->ledger->sites.items[site]->spot;
	struct kp_module *module = module_of(in, spot);
	const char *symbol = symbol_of(in, module, spot.offset);
	const size_t at = kp_index_add(&in->arena, &in->keys, (const void *[]){ module, symbol },
				       2 * sizeof(void *));

	if (at == in->functions.length) {
		const char *names[] = {
			keep(simulation, module->label),
			symbol ? keep(simulation, demangled(simulation->names, symbol)) : NULL
		};

		kp_push(&in->arena, &in->functions)->stack = kp_report_add_stack(
			&simulation->report, &simulation->stacks, names, symbol ? 2 : 1);
	}
	in->site_functions[site] = at + 1;
	return &in->functions.items[at];
}

static void add_site(struct input *in, size_t site, const uint64_t *slots)
{
	const size_t nr_slots = in->ledger->image->nr_slots;

	if (!memcmp(slots, (uint64_t[1 + KP_NR_MISSES]){ 0 }, nr_slots * sizeof(*slots)))
		return;

	struct function *function = function_of(in, site);

	*kp_push(&in->arena, &in->touched) = (size_t)(function - in->functions.items);
	for (size_t i = 0; i < KP_NR_FIXED; i++)
		function->quantities[i] += slots[0] * in->ledger->sites.items[site]->amounts[i];
	for (size_t i = 1; i < nr_slots; i++)
		function->quantities[KP_FETCH_MISSES + i - 1] += slots[i];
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

	kp_each(at, &in->touched) {
		struct function *function = &in->functions.items[*at];

		for (size_t i = 0; i < events->length; i++) {
			const uint64_t value = sum_of(&events->items[i], function->quantities);

			if (value)
				*kp_push(&in->simulation->report.arena, &row->profile) =
					(struct kp_weight){ function->stack, (int64_t)i, 0,
							    (int64_t)value };
		}
		for (size_t i = 0; i < KP_NR_QUANTITIES; i++)
			totals[i] += function->quantities[i];
		memset(function->quantities, 0, sizeof(function->quantities));
	}
	in->touched.length = 0;
}

static const char *routine_of(const struct input *in, const struct kp_thread_record *thread)
{
	struct kp_simulation *simulation = in->simulation;
	struct kp_module *module = module_of(in, thread->routine);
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
		add_site(in, site, chunk->slots + site * ledger->image->nr_slots);
	for (; in->next_tally < ledger->tallies.length &&
	       ledger->tallies.items[in->next_tally]->thread == number;
	     in->next_tally++) {
		const struct kp_tally_record *tally = ledger->tallies.items[in->next_tally];

		if (!chunk && tally->site < ledger->sites.length)
			add_site(in, tally->site, tally->slots);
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

	in.modules = kp_arena_alloc(&in.arena, ledger->modules.length * sizeof(struct kp_module *));
	in.site_functions = kp_arena_alloc(&in.arena, ledger->sites.length * sizeof(size_t));
	for (size_t i = 0; i < ledger->modules.length; i++)
		in.modules[i] = find_module(simulation->names, ledger->image, ledger->modules.items[i]);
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
	/* A map grows, so each ledger reads it anew. */
	struct kp_jit *jit = kp_space_of(&simulation->names->spaces, (uint32_t)ledger->image->pid)->jit;

	if (jit)
		kp_jit_close(jit);
	kp_arena_deinit(&in.arena);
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
