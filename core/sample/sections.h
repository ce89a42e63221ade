#pragma once

#include "core/base/text.h"

#include <gelf.h>

/* The first section of that name, or NULL. `elf` may be NULL. */
static inline Elf_Scn *kp_find_section(Elf *elf, const char *name, GElf_Shdr *header)
{
	size_t names = 0;

	elf_getshdrstrndx(elf, &names);
	for (Elf_Scn *at = NULL; (at = elf_nextscn(elf, at)) && gelf_getshdr(at, header);)
		if (kp_equal(elf_strptr(elf, names, header->sh_name), name))
			return at;
	return NULL;
}
