#include "preload/table/symbols.h"

#include "preload/fds/aside.h"

#include <string.h>

#define PROGRAM "/proc/thread-self/exe"
#define NR_BUCKETS 64
#define MAX_NAME 1024
/* Holds the headers and, as a rule, the build id. */
#define IDENTITY_SIZE 1024

struct known {
	struct known *next;
	uint64_t key;
	const char *name;
};

KP_PER_PROCESS static struct known **buckets;
static struct {
	const char *bytes;
	uint64_t size;
} held_program;

/* A file is read, not mapped: its pages would show as the host's faults, or vanish. */
static bool read_at(int fd, void *bytes, size_t size, uint64_t offset)
{
	if (fd >= 0)
		return kp_sys_long(SYS_pread64, fd, bytes, size, offset) == (long)size;
	if (offset >= held_program.size)
		return false;
	memcpy(bytes, held_program.bytes + offset, KP_MIN(size, held_program.size - offset));
	return size <= held_program.size - offset;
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
			read_at(fd, name, MAX_NAME - 1, strings.sh_offset + at);
	}
}

struct search {
	const struct kp_module *module;
	uint64_t offset;
	char name[MAX_NAME];
};

static void search_module(void *context)
{
	struct search *search = context;
	const char *path = search->module->path;
	const int fd = kp_open_at(AT_FDCWD, *path ? path : PROGRAM, O_RDONLY | O_NONBLOCK);

	if (search->module->image && (fd >= 0 || !*path))
		search_file(fd, search->module->image, search->offset, search->name);
	kp_close_sparing_locks(fd);
}

static const char *look_up(struct kp_arena *arena, const struct kp_module *module, uint64_t offset)
{
	struct search search = { module, offset, "" };
	const char *path = module->path;

	kp_aside(search_module, &search, KP_NO_SPAN);
	if (*search.name)
		return kp_arena_copy(arena, search.name);
	if (!*path)
		path = kp_config.process.executable;
	return kp_arena_format(arena, "%s+0x%lx",
			       path ? kp_basename(path) : kp_config.settings.program, offset);
}

const char *kp_symbol_of(const struct kp_locked *locked, const struct kp_code *code)
{
	struct kp_arena *arena = kp_own_memory(locked);

	if (!code->module.path ||
	    (!buckets && !(buckets = kp_arena_alloc(arena, NR_BUCKETS * sizeof(struct known *)))))
		return NULL;

	/* Not by address: another library may be loaded there later. */
	const uint64_t offset = (uintptr_t)code->address - code->module.bias;
	const uint64_t key =
		kp_hash(kp_hash_setting(0, code->module.path), &offset, sizeof(offset));
	struct known **bucket = &buckets[key % NR_BUCKETS], *known = *bucket;

	while (known && known->key != key)
		known = known->next;
	if (!known && (known = kp_arena_take(arena, sizeof(*known)))) {
		*known = (struct known){ *bucket, key, look_up(arena, &code->module, offset) };
		*bucket = known;
	}
	return known ? known->name : NULL;
}

static void map_program(KP_UNUSED void *unused)
{
	const int fd = kp_open_at(AT_FDCWD, PROGRAM, O_RDONLY);
	const long size = kp_sys_long(SYS_lseek, fd, 0, SEEK_END);
	const long address = kp_sys_long(SYS_mmap, 0, size, PROT_READ, MAP_PRIVATE, fd);

	if (address > 0) {
		held_program.bytes = (const char *)address;
		held_program.size = (uint64_t)size;
	}
	kp_close_sparing_locks(fd);
}

void kp_symbols_hold_program(KP_UNUSED const struct kp_locked *locked)
{
	if (!held_program.bytes)
		kp_aside(map_program, NULL, KP_NO_SPAN);
}
