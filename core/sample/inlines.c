/*
 * A tree of scopes: a module, its units, their functions, and the calls inlined in those. Each is
 * read when an address first falls in it. libdw's own look-up walks a whole unit each time, and
 * needs .debug_aranges, which clang leaves out.
 */
#include "core/sample/inlines.h"

#include "core/base/sorted.h"
#include "core/sample/spelling.h"
#include "core/sample/split_unit.h"

#include <dwarf.h>
#include <stdlib.h>

#define DEEPEST 256

struct range {
	uint64_t start, end;
	struct kp_scope *scope;
};

struct kp_scope {
	Dwarf_Die entry;
	bool was_read;
	KP_LIST(struct range) ranges; /* of the scopes directly within */
};

static int by_start(const void *a, const void *b)
{
	const struct range *left = a, *right = b;

	return (left->start > right->start) - (left->start < right->start);
}

static void add_scope(struct kp_arena *arena, struct kp_scope *outer, Dwarf_Die *entry)
{
	struct kp_scope *scope = NULL;
	Dwarf_Addr base, start, end;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(entry, at, &base, &start, &end)) > 0;) {
		/* The linker leaves the code that it dropped at 0. */
		if (!start || start >= end)
			continue;
		if (!scope) {
			scope = kp_arena_alloc(arena, sizeof(*scope));
			scope->entry = *entry;
		}
		*kp_push(arena, &outer->ranges) = (struct range){ start, end, scope };
	}
}

/* A function may be anywhere in its unit: a lambda's is in a class, within another function. */
static void add_scopes(struct kp_arena *arena, struct kp_scope *outer, Dwarf_Die *entry, int tag)
{
	Dwarf_Die path[DEEPEST];

	for (size_t depth = !dwarf_child(entry, path); depth;) {
		Dwarf_Die *at = &path[depth - 1];
		const int found = dwarf_tag(at);

		if (found == tag)
			add_scope(arena, outer, at);
		if (depth < DEEPEST &&
		    (tag == DW_TAG_subprogram ? found != DW_TAG_inlined_subroutine
					      : found != tag && found != DW_TAG_subprogram) &&
		    !dwarf_child(at, at + 1)) {
			depth++;
			continue;
		}
		while (depth && dwarf_siblingof(&path[depth - 1], &path[depth - 1]))
			depth--;
	}
}

static void sort(struct kp_scope *scope)
{
	if (scope->ranges.length)
		qsort(scope->ranges.items, scope->ranges.length, sizeof(struct range), by_start);
	scope->was_read = true;
}

static void read_scope(struct kp_arena *arena, struct kp_scope *scope)
{
	Dwarf_Die *entry = &scope->entry, whole;
	const int tag = dwarf_tag(entry);

	if (tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine)
		add_scopes(arena, scope, entry, DW_TAG_inlined_subroutine);
	else if (kp_whole_unit(entry, &whole))
		add_scopes(arena, scope, &whole, DW_TAG_subprogram);
	sort(scope);
}

static struct kp_scope *scope_within(const struct kp_scope *scope, uint64_t address)
{
	const struct range *range = kp_last_up_to(&scope->ranges, address);

	return range && address < range->end ? range->scope : NULL;
}

static struct kp_scope *scope_of_module(struct kp_inlines *inlines, Dwarf *dwarf)
{
	const size_t at = kp_index_add(inlines->arena, &inlines->modules, &dwarf, sizeof(void *));
	Dwarf_Die entry;

	if (at < inlines->by_module.length)
		return inlines->by_module.items[at];

	struct kp_scope *scope = kp_arena_alloc(inlines->arena, sizeof(*scope));

	for (Dwarf_CU *unit = NULL; !dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &entry, NULL);)
		if (entry.addr)
			add_scope(inlines->arena, scope, &entry);
	sort(scope);
	return *kp_push(inlines->arena, &inlines->by_module) = scope;
}

static const char *name_of_call(struct kp_inlines *inlines, Dwarf_Die *call)
{
	Dwarf_Attribute attribute;
	Dwarf_Die origin;

	if (!dwarf_formref_die(dwarf_attr(call, DW_AT_abstract_origin, &attribute), &origin))
		return NULL;

	const size_t at =
		kp_index_add(inlines->arena, &inlines->origins, &origin.addr, sizeof(void *));

	if (at == inlines->by_origin.length)
		*kp_push(inlines->arena, &inlines->by_origin) =
			kp_spell_function(inlines->arena, &origin, call);
	return inlines->by_origin.items[at];
}

struct kp_strings kp_inlined_at(struct kp_inlines *inlines, struct kp_module *module,
				uint64_t address, struct kp_arena *arena)
{
	struct kp_strings names = { 0 };
	const char *found[DEEPEST];
	size_t depth = 0;
	uint64_t shift;
	Dwarf *dwarf = kp_module_dwarf(module, &shift);

	for (struct kp_scope *scope = dwarf ? scope_of_module(inlines, dwarf) : NULL;
	     scope && depth < DEEPEST && (scope = scope_within(scope, address + shift));) {
		if (!scope->was_read)
			read_scope(inlines->arena, scope);
		if (dwarf_tag(&scope->entry) == DW_TAG_inlined_subroutine &&
		    (found[depth] = name_of_call(inlines, &scope->entry)))
			depth++;
	}
	while (depth)
		kp_strings_add(arena, &names, found[--depth]);
	return names;
}
