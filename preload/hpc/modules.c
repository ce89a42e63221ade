#include "preload/hpc/modules.h"

#include "preload/hpc/text.h"

#include <sys/auxv.h>

static void take_entry(struct kp_tables *tables, const ElfW(Dyn) * entry, uintptr_t bias)
{
	/* Only glibc relocates these in place, and only where they are writable. */
	const uintptr_t value = entry->d_un.d_ptr;
	const void *address = (const void *)(value < bias ? value + bias : value);

	if (entry->d_tag == DT_SYMTAB)
		tables->symbols = address;
	else if (entry->d_tag == DT_STRTAB)
		tables->strings = address;
	else if (entry->d_tag == DT_GNU_HASH)
		tables->gnu_hash = address;
	else if (entry->d_tag == DT_HASH)
		tables->old_hash = address;
	else if (entry->d_tag == DT_JMPREL)
		tables->calls.items = address;
	else if (entry->d_tag == DT_PLTRELSZ)
		tables->calls.size = value;
	else if (entry->d_tag == DT_RELA)
		tables->others.items = address;
	else if (entry->d_tag == DT_RELASZ)
		tables->others.size = value;
}

struct kp_tables kp_tables_of(const struct dl_phdr_info *module)
{
	struct kp_tables tables = { 0 };
	const ElfW(Dyn) *entry = NULL;

	for (size_t i = 0; i < module->dlpi_phnum; i++)
		if (module->dlpi_phdr[i].p_type == PT_DYNAMIC)
			entry = (const void *)(module->dlpi_addr + module->dlpi_phdr[i].p_vaddr);
	for (; entry && entry->d_tag != DT_NULL; entry++)
		take_entry(&tables, entry, module->dlpi_addr);
	return tables.symbols && tables.strings ? tables : (struct kp_tables){ 0 };
}

bool kp_module_holds(const struct dl_phdr_info *module, const void *address)
{
	for (size_t i = 0; i < module->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &module->dlpi_phdr[i];

		if (segment->p_type == PT_LOAD &&
		    (uintptr_t)address - module->dlpi_addr - segment->p_vaddr < segment->p_memsz)
			return true;
	}
	return false;
}

static bool defines(const struct kp_tables *tables, uint32_t index, const char *name)
{
	return tables->symbols[index].st_shndx != SHN_UNDEF &&
	       kp_equal(tables->strings + tables->symbols[index].st_name, name);
}

/* Four words (buckets, first symbol, filter size, shift), the filter, buckets, then chains. */
static uint32_t find_by_hash(const struct kp_tables *tables, const char *name)
{
	const uint32_t *head = tables->gnu_hash, *buckets = head + 4 + 2 * (size_t)head[2];
	uint32_t hash = 5381;

	for (const char *c = name; *c; c++)
		hash = hash * 33 + (uint8_t)*c;
	for (uint32_t index = head[0] ? buckets[hash % head[0]] : 0; index; index++) {
		if (defines(tables, index, name))
			return index;
		if (buckets[head[0] + index - head[1]] & 1)
			break;
	}
	return 0;
}

static uint32_t find_by_walk(const struct kp_tables *tables, const char *name)
{
	for (uint32_t index = 1; tables->old_hash && index < tables->old_hash[1]; index++)
		if (defines(tables, index, name))
			return index;
	return 0;
}

struct search {
	const char *symbol;
	struct kp_definitions found;
};

static int search_module(struct dl_phdr_info *module, KP_UNUSED size_t size, void *context)
{
	struct search *search = context;
	const struct kp_tables tables = kp_tables_of(module);
	const uint32_t index =
		(tables.gnu_hash ? find_by_hash : find_by_walk)(&tables, search->symbol);

	if (module->dlpi_addr == getauxval(AT_BASE))
		search->found.is_global = search->found.count;
	if (tables.symbols && index && !search->found.count++ &&
	    ELF64_ST_TYPE(tables.symbols[index].st_info) == STT_FUNC)
		search->found.first = (void *)(module->dlpi_addr + tables.symbols[index].st_value);
	return 0;
}

struct kp_definitions kp_definitions_of(const char *symbol)
{
	struct search search = { .symbol = symbol };

	dl_iterate_phdr(search_module, &search);
	return search.found;
}
