/* The loaded modules and their dynamic symbols. dlsym() would call malloc, and change dlerror(). */
#include "preload/libc/libc.h"

#include <string.h>
#include <sys/auxv.h>

#define HIDDEN_VERSION 0x8000

/* Weak, so that the shim needs neither loader by name. The first is musl's. */
extern struct r_debug *_dl_debug_addr __attribute__((weak));
extern struct r_debug glibc_debug __asm__("_r_debug") __attribute__((weak));
extern KP_HIDDEN ElfW(Dyn) own_dynamic[] __asm__("_DYNAMIC");

struct tables {
	const ElfW(Sym) * symbols;
	const char *strings;
	const uint16_t *versions;
	const uint32_t *gnu_hash, *old_hash;
};

const ElfW(Phdr) * kp_program_segments(size_t *length, uintptr_t *bias)
{
	const ElfW(Phdr) *segments = (const void *)getauxval(AT_PHDR);

	*length = getauxval(AT_PHNUM);
	*bias = 0;
	kp_each_in(segment, segments, *length)
		if (segment->p_type == PT_PHDR) {
			*bias = (uintptr_t)segments - segment->p_vaddr;
			return segments;
		}
	/* musl's loader, run as a program, has no such entry. Its table is in its first page. */
	kp_each_in(segment, segments, *length)
		if (segment->p_type == PT_LOAD && !segment->p_offset)
			*bias = ((uintptr_t)segments & ~(uintptr_t)0xfff) - segment->p_vaddr;
	return segments;
}

bool kp_is_constant(const void *address)
{
	size_t length;
	uintptr_t bias;
	const ElfW(Phdr) *segments = kp_program_segments(&length, &bias);

	kp_each_in(segment, segments, length)
		if (segment->p_type == PT_LOAD &&
		    (uintptr_t)address - bias - segment->p_vaddr < segment->p_memsz)
			return !(segment->p_flags & PF_W);
	return false;
}

struct link_map *kp_first_module(void)
{
	return &_dl_debug_addr ? _dl_debug_addr->r_map : &glibc_debug ? glibc_debug.r_map : NULL;
}

struct link_map *kp_own_module(void)
{
	struct link_map *module = kp_first_module();

	while (module && module->l_ld != own_dynamic)
		module = module->l_next;
	return module;
}

struct link_map *kp_module_named(const char *part)
{
	struct link_map *module = kp_first_module();

	while (module && !(module->l_name && strstr(module->l_name, part)))
		module = module->l_next;
	return module;
}

static struct tables tables_of(const struct link_map *module)
{
	struct tables tables = { 0 };

	for (const ElfW(Dyn) *entry = module->l_ld; entry && entry->d_tag != DT_NULL; entry++) {
		/* The loader relocates these in place only where they are writable. */
		const uintptr_t value = entry->d_un.d_ptr;
		const void *address =
			(const void *)(value < module->l_addr ? value + module->l_addr : value);

		if (entry->d_tag == DT_SYMTAB)
			tables.symbols = address;
		else if (entry->d_tag == DT_STRTAB)
			tables.strings = address;
		else if (entry->d_tag == DT_VERSYM)
			tables.versions = address;
		else if (entry->d_tag == DT_GNU_HASH)
			tables.gnu_hash = address;
		else if (entry->d_tag == DT_HASH)
			tables.old_hash = address;
	}
	return tables;
}

static bool defines(const struct tables *tables, uint32_t index, const char *name)
{
	const ElfW(Sym) *symbol = &tables->symbols[index];

	return symbol->st_shndx != SHN_UNDEF &&
	       !(tables->versions && tables->versions[index] & HIDDEN_VERSION) &&
	       !strcmp(tables->strings + symbol->st_name, name);
}

/* Four words (buckets, first symbol, filter size, shift), the filter, buckets, then chains. */
static uint32_t find_by_hash(const struct tables *tables, const char *name)
{
	const uint32_t *head = tables->gnu_hash, *buckets = head + 4 + 2 * (size_t)head[2];
	const uint32_t *chains = buckets + head[0];
	uint32_t hash = 5381;

	for (const char *c = name; *c; c++)
		hash = hash * 33 + (uint8_t)*c;
	for (uint32_t index = head[0] ? buckets[hash % head[0]] : 0; index; index++) {
		const uint32_t link = chains[index - head[1]];

		if ((link | 1) == (hash | 1) && defines(tables, index, name))
			return index;
		if (link & 1)
			break;
	}
	return 0;
}

static uint32_t find_by_walk(const struct tables *tables, const char *name)
{
	for (uint32_t index = 1; tables->old_hash && index < tables->old_hash[1]; index++)
		if (defines(tables, index, name))
			return index;
	return 0;
}

void *kp_module_symbol(const struct link_map *module, const char *name)
{
	const struct tables tables = tables_of(module);

	if (!tables.symbols || !tables.strings)
		return NULL;

	const uint32_t index =
		tables.gnu_hash ? find_by_hash(&tables, name) : find_by_walk(&tables, name);
	const ElfW(Sym) *symbol = &tables.symbols[index];
	void *address = index ? (void *)(module->l_addr + symbol->st_value) : NULL;

	if (address && ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC)
		return ((void *(*)(unsigned long))address)(getauxval(AT_HWCAP));
	return address;
}

void *kp_first_symbol(const struct link_map *module, const char *name)
{
	void *address = NULL;

	for (; module && !address; module = module->l_next)
		address = kp_module_symbol(module, name);
	return address;
}
