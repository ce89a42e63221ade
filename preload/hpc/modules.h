/* The loaded modules and their dynamic tables. dlsym() would change dlerror(), and needs libdl. */
#pragma once

#include "preload/hpc/hpc.h"

#include <link.h>

struct kp_relocations {
	const ElfW(Rela) * items;
	size_t size; /* in bytes */
};

struct kp_tables {
	const ElfW(Sym) * symbols;
	const char *strings;
	const uint32_t *gnu_hash, *old_hash;
	struct kp_relocations calls, others;
};

struct kp_definitions {
	void *first; /* in the order of loading; NULL also if it is not a plain function */
	size_t count;
	bool is_global; /* the first precedes the loader in the list, so dlopen() did not bring it
			 */
};

struct kp_tables kp_tables_of(const struct dl_phdr_info *module);
bool kp_module_holds(const struct dl_phdr_info *module, const void *address);
struct kp_definitions kp_definitions_of(const char *symbol);
