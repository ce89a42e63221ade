#include "core/simulate/sites.h"

#include "core/sample/demangle.h"
#include "core/sample/identity.h"

#include <string.h>

/* Positions among the functions. */
struct kp_named_site {
	bool was_named;
	size_t function; /* the innermost that holds all of it */
	size_t *steps;	 /* NULL if they are all in that one */
};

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
	const struct kp_mapped_file file = { .path = record->path,
					     .pid = (uint32_t)image->pid,
					     .inode = record->inode,
					     .start = record->start,
					     .end = record->end,
					     .time = image->state == KP_IMAGE_RUNS
							     ? 0
							     : (uint64_t)image->started_ns,
					     .modified_ns = record->changed_ns };

	if (!*module || ((*module)->problem && !(*module)->session))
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

struct kp_module *kp_sites_module(const struct kp_sites *sites, struct kp_spot spot)
{
	static struct kp_module unknown = { .label = "[unknown]", .path = "", .was_opened = true };

	return spot.module < sites->ledger->modules.length ? sites->modules[spot.module] : &unknown;
}

/* The offset of code that is in no file is its address. */
static const char *symbol_of(const struct kp_sites *sites, struct kp_module *module,
			     uint64_t offset)
{
	struct kp_code_names *names = sites->simulation->names;
	const char *symbol = kp_spaces_symbol(&names->spaces, module, offset);

	return module->is_generated && !*module->path
		       ? kp_jit_name(jit_of(names, sites->ledger->image),
				     (uint32_t)sites->ledger->image->pid, offset, &names->arena)
		       : symbol;
}

static size_t function_at(struct kp_sites *sites, struct kp_module *module, size_t outer,
			  const char *symbol)
{
	const uintptr_t key[] = { (uintptr_t)module, outer, (uintptr_t)symbol };
	const size_t at = kp_index_add(&sites->arena, &sites->keys, key, sizeof(key));

	if (at == sites->functions.length) {
		const size_t depth =
			outer == KP_NOT_FOUND ? 0 : sites->functions.items[outer].depth + 1;

		*kp_push(&sites->arena, &sites->functions) =
			(struct kp_exact_function){ .module = module,
						    .symbol = symbol,
						    .outer = outer,
						    .depth = depth,
						    .stack = KP_NONE };
	}
	return at;
}

static size_t innermost_at(struct kp_sites *sites, size_t at, uint64_t address)
{
	struct kp_module *module = sites->functions.items[at].module;
	const struct kp_strings inlined =
		kp_inlined_at(&sites->simulation->names->inlines, module, address, &sites->arena);

	for (size_t i = inlined.length; i--;)
		at = function_at(sites, module, at, inlined.items[i]);
	return at;
}

static size_t common_function(const struct kp_exact_function *functions, size_t a, size_t b)
{
	while (a != b) {
		if (functions[a].depth > functions[b].depth)
			a = functions[a].outer;
		else
			b = functions[b].outer;
	}
	return a;
}

/* Unpacking libc's debug package would take as long as a short run does. */
static bool has_inlines(struct kp_module *module)
{
	return module->session && !module->debug_files.is_from_system &&
	       kp_module_dwarf(module, &(uint64_t){ 0 });
}

static void name_site(struct kp_sites *sites, const struct kp_site_record *record,
		      struct kp_named_site *site)
{
	struct kp_module *module = kp_sites_module(sites, record->spot);
	const char *symbol = symbol_of(sites, module, record->spot.offset);
	const size_t outermost = function_at(sites, module, KP_NOT_FOUND, symbol);
	uint64_t address;

	*site = (struct kp_named_site){ .was_named = true, .function = outermost };
	if (!symbol || !has_inlines(module) ||
	    !kp_module_address(module, record->spot.offset, &address))
		return;
	site->steps = kp_arena_take(&sites->arena, record->nr_steps * sizeof(*site->steps));
	for (size_t i = 0; i < record->nr_steps; i++) {
		site->steps[i] = innermost_at(sites, outermost, address + record->steps[i].offset);
		site->function = common_function(sites->functions.items, site->steps[i],
						 i ? site->function : *site->steps);
	}
}

static uint64_t *touch(struct kp_sites *sites, size_t function)
{
	*kp_push(&sites->arena, &sites->touched) = function;
	return sites->functions.items[function].quantities;
}

void kp_sites_add(struct kp_sites *sites, size_t number, const uint64_t *slots)
{
	const size_t nr_slots = sites->ledger->image->nr_slots;
	const struct kp_site_record *record = sites->ledger->sites.items[number];
	struct kp_named_site *site = &sites->named[number];

	if (!memcmp(slots, (uint64_t[1 + KP_NR_MISSES]){ 0 }, nr_slots * sizeof(*slots)))
		return;
	if (!site->was_named)
		name_site(sites, record, site);

	uint64_t *whole = touch(sites, site->function);

	for (size_t i = 1; i < nr_slots; i++)
		whole[KP_FETCH_MISSES + i - 1] += slots[i];
	for (size_t step = 0; step < record->nr_steps; step++) {
		uint64_t *quantities = site->steps ? touch(sites, site->steps[step]) : whole;

		for (size_t i = 0; i < KP_NR_FIXED; i++)
			quantities[i] += slots[0] * record->steps[step].amounts[i];
	}
}

int64_t kp_sites_stack(struct kp_sites *sites, struct kp_exact_function *function)
{
	if (function->stack != KP_NONE)
		return function->stack;

	struct kp_simulation *simulation = sites->simulation;
	const size_t length = function->symbol ? function->depth + 2 : 1;
	const char **names = kp_arena_take(&sites->arena, length * sizeof(*names));
	size_t at = (size_t)(function - sites->functions.items);

	names[0] =
		kp_intern(&simulation->report.arena, &simulation->texts, function->module->label);
	for (size_t i = length; --i; at = sites->functions.items[at].outer)
		names[i] =
			kp_intern(&simulation->report.arena, &simulation->texts,
				  demangled(simulation->names, sites->functions.items[at].symbol));
	return function->stack =
		       kp_report_add_stack(&simulation->report, &simulation->stacks, names, length);
}

void kp_sites_open(struct kp_sites *sites, struct kp_simulation *simulation,
		   const struct kp_ledger *ledger)
{
	*sites = (struct kp_sites){ .simulation = simulation, .ledger = ledger };
	sites->modules =
		kp_arena_alloc(&sites->arena, ledger->modules.length * sizeof(struct kp_module *));
	sites->named = kp_arena_alloc(&sites->arena, ledger->sites.length * sizeof(*sites->named));
	for (size_t i = 0; i < ledger->modules.length; i++)
		sites->modules[i] =
			find_module(simulation->names, ledger->image, ledger->modules.items[i]);
}

void kp_sites_close(struct kp_sites *sites)
{
	const struct kp_space *space =
		kp_space_of(&sites->simulation->names->spaces, (uint32_t)sites->ledger->image->pid);

	/* A map grows, so each ledger reads it anew. */
	if (space->jit)
		kp_jit_close(space->jit);
	kp_arena_deinit(&sites->arena);
}
