/* GCC gives no symbol to a C++ function that is local to its file, so its name is put together. */
#include "core/sample/spelling.h"

#include "core/base/text.h"

#include <dwarf.h>

/* Damaged entries may refer to each other in a circle. */
#define MOST_STEPS 32

static bool follow(Dwarf_Die *entry, unsigned int name)
{
	Dwarf_Attribute attribute;

	return dwarf_formref_die(dwarf_attr(entry, name, &attribute), entry);
}

static const char *own_name(Dwarf_Die *entry)
{
	const char *name = dwarf_diename(entry);

	return name				      ? name
	       : dwarf_tag(entry) == DW_TAG_namespace ? "(anonymous namespace)"
						      : "{unnamed}";
}

/* Entries do not know their parents, but each lies between its parent and that one's sibling. */
static const char *with_scopes(struct kp_arena *arena, Dwarf_Die *entry)
{
	const char *scopes = "";
	Dwarf_Die at, next;

	for (bool goes_on = dwarf_diecu(entry, &at, NULL, NULL);
	     goes_on && !dwarf_child(&at, &at);) {
		while (!dwarf_siblingof(&at, &next) && next.addr <= entry->addr)
			at = next;
		goes_on = at.addr < entry->addr;
		if (goes_on && dwarf_tag(&at) != DW_TAG_lexical_block)
			scopes = kp_arena_format(arena, "%s%s::", scopes, own_name(&at));
	}
	return kp_arena_format(arena, "%s%s", scopes, own_name(entry));
}

static const char *modifier_of(int tag)
{
	static const char *const modifiers[] = { [DW_TAG_pointer_type] = "*",
						 [DW_TAG_reference_type] = "&",
						 [DW_TAG_rvalue_reference_type] = "&&",
						 [DW_TAG_const_type] = " const",
						 [DW_TAG_volatile_type] = " volatile",
						 [DW_TAG_array_type] = "[]",
						 [DW_TAG_subroutine_type] = "()",
						 [DW_TAG_typedef] = "",
						 [DW_TAG_restrict_type] = "" };

	return (size_t)tag < KP_LENGTH(modifiers) ? modifiers[tag] : NULL;
}

/* In the demangler's order: "char const*". A parameter's own const is no part of its type. */
static const char *type_of(struct kp_arena *arena, Dwarf_Die at)
{
	const char *modifiers = "";

	for (int i = 0; i < MOST_STEPS && follow(&at, DW_AT_type); i++) {
		const char *modifier = modifier_of(dwarf_tag(&at));

		if (!modifier)
			return kp_arena_format(arena, "%s%s", with_scopes(arena, &at), modifiers);
		if (*modifiers || *modifier != ' ')
			modifiers = kp_arena_format(arena, "%s%s", modifier, modifiers);
	}
	return kp_arena_format(arena, "void%s", modifiers);
}

static const char *parameters_of(struct kp_arena *arena, Dwarf_Die *function)
{
	const char *list = "", *qualifier = "";
	Dwarf_Die at;

	for (int ended = dwarf_child(function, &at); !ended; ended = dwarf_siblingof(&at, &at)) {
		if (dwarf_tag(&at) != DW_TAG_formal_parameter)
			continue;

		const char *type = type_of(arena, at);

		if (!dwarf_hasattr(&at, DW_AT_artificial))
			list = kp_arena_format(arena, "%s%s%s", list, *list ? ", " : "", type);
		else if (kp_ends_with(type, " const*"))
			qualifier = " const";
	}
	return *list || *qualifier ? kp_arena_format(arena, "(%s)%s", list, qualifier) : "";
}

static bool is_cpp(Dwarf_Die *entry)
{
	Dwarf_Die unit;
	const int language = dwarf_srclang(dwarf_diecu(entry, &unit, NULL, NULL));

	return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_11 ||
	       language == DW_LANG_C_plus_plus_14;
}

const char *kp_spell_function(struct kp_arena *arena, Dwarf_Die *function, Dwarf_Die *call)
{
	Dwarf_Attribute attribute;
	Dwarf_Die declared = *function;
	const char *symbol = dwarf_formstring(
		dwarf_attr_integrate(function, DW_AT_linkage_name, &attribute)
			? &attribute
			: dwarf_attr_integrate(function, DW_AT_MIPS_linkage_name, &attribute));

	/* In C it would be an alias, such as __GI_memcpy. */
	if (symbol && symbol[0] == '_' && (symbol[1] == 'Z' || symbol[1] == 'R'))
		return symbol;
	if (!dwarf_diename(function) || !is_cpp(call))
		return dwarf_diename(function);
	for (int i = 0; i < MOST_STEPS; i++)
		if (!follow(&declared, DW_AT_abstract_origin) &&
		    !follow(&declared, DW_AT_specification))
			break;
	return kp_arena_format(arena, "%s%s", with_scopes(arena, &declared),
			       parameters_of(arena, &declared));
}
