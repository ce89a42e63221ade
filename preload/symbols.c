#include "preload/symbols.h"

#include "preload/meter.h"
#include "preload/shim.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>
#include <sys/auxv.h>

#define NR_BUCKETS 64
#define MAX_NAME 1024
/* Holds the headers and, as a rule, the build id. */
#define IDENTITY_SIZE 1024

struct known {
	struct known *next;
	uint64_t key;
	const char *name;
};

static struct known *buckets[NR_BUCKETS];

void kp_symbols_forget(void)
{
	kp_each_in(bucket, buckets, NR_BUCKETS)
		if (*bucket)
			*bucket = NULL;
}

/* The file is read, not mapped: its pages would show as the host's faults, or vanish. */
static bool read_at(int fd, void *bytes, size_t size, uint64_t offset)
{
	return kp_sys_long(SYS_pread64, fd, bytes, size, offset) == (long)size;
}

static bool read_section(int fd, const ElfW(Ehdr) * header, uint64_t index, ElfW(Shdr) * section)
{
	return index < header->e_shnum &&
	       read_at(fd, section, sizeof(*section), header->e_shoff + index * sizeof(*section));
}

static bool holds(const ElfW(Sym) * symbol, uint64_t offset)
{
	return ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && symbol->st_value <= offset &&
	       offset - symbol->st_value < KP_MAX(symbol->st_size, 1);
}

/* Gives the offset of the name in the table's strings, or 0. */
static uint32_t search_table(int fd, const ElfW(Shdr) * table, uint64_t offset)
{
	ElfW(Sym) symbols[512] = { 0 };
	const uint64_t nr_symbols = table->sh_size / sizeof(*symbols);

	for (uint64_t first = 0; first < nr_symbols; first += KP_LENGTH(symbols)) {
		const size_t length = KP_MIN(nr_symbols - first, KP_LENGTH(symbols));

		if (!read_at(fd, symbols, length * sizeof(*symbols),
			     table->sh_offset + first * sizeof(*symbols)))
			break;
		kp_each_in(symbol, symbols, length)
			if (holds(symbol, offset))
				return symbol->st_name;
	}
	return 0;
}

static void search_file(int fd, const void *image, uint64_t offset, char name[MAX_NAME])
{
	union {
		ElfW(Ehdr) header;
		char bytes[IDENTITY_SIZE];
	} start = { 0 };
	ElfW(Shdr) table = { 0 }, strings = { 0 };

	/* The path may lead to another file by now. */
	if (!read_at(fd, &start, sizeof(start), 0) ||
	    memcmp(start.bytes, image, sizeof(start)) != 0)
		return;
	for (uint64_t i = start.header.e_shnum;
	     !*name && i && read_section(fd, &start.header, i - 1, &table); i--) {
		const uint32_t at = table.sh_type == SHT_SYMTAB || table.sh_type == SHT_DYNSYM
					    ? search_table(fd, &table, offset)
					    : 0;

		if (at && read_section(fd, &start.header, table.sh_link, &strings))
			kp_sys_long(SYS_pread64, fd, name, MAX_NAME - 1, strings.sh_offset + at);
	}
}

static const char *look_up(const struct dl_find_object *module, uint64_t offset)
{
	const char *path = module->dlfo_link_map->l_name;
	const void *image = module->dlfo_map_start;
	const int proc = kp_task_of(0, false).proc;
	char name[MAX_NAME] = { 0 };
	KP_AUTO_CLOSE const int fd =
		*path ? kp_open_at(AT_FDCWD, path, O_RDONLY | O_NONBLOCK)
		      : kp_open_at(proc,
				   proc == AT_FDCWD ? "/proc/thread-self/exe" : "thread-self/exe",
				   O_RDONLY);
	struct dl_find_object first;

	/* The loader lists each segment of a program with gaps apart. */
	if (!*path && !_dl_find_object((void *)getauxval(AT_PHDR), &first))
		image = first.dlfo_map_start;
	search_file(fd, image, offset, name);
	if (*name)
		return kp_arena_copy(&kp.own, name);
	if (!*path)
		path = kp.process.executable ? kp.process.executable : kp.settings.program;
	return kp_arena_format(&kp.own, "%s+0x%lx", kp_basename(path), offset);
}

const char *kp_symbol_at(const void *address)
{
	struct dl_find_object module;

	if (_dl_find_object((void *)address, &module) || !module.dlfo_link_map)
		return NULL;

	/* Not by address: another library may be loaded there later. */
	const uint64_t offset = (uintptr_t)address - module.dlfo_link_map->l_addr;
	const uint64_t key =
		kp_hash(kp_hash_setting(0, module.dlfo_link_map->l_name), &offset, sizeof(offset));
	struct known **bucket = &buckets[key % NR_BUCKETS], *known = *bucket;

	while (known && known->key != key)
		known = known->next;
	if (!known && (known = kp_arena_take(&kp.own, sizeof(*known)))) {
		*known = (struct known){ *bucket, key, look_up(&module, offset) };
		*bucket = known;
	}
	return known ? known->name : NULL;
}
