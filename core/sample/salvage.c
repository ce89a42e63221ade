#include "core/sample/salvage.h"

#include "core/base/sys.h"
#include "core/base/text.h"
#include "core/sample/maps.h"

#include <string.h>
#include <unistd.h>

#define MOST_SEGMENTS 32
#define MOST_SIZE ((uint64_t)1 << 32)

struct remains {
	int memory;
	uint64_t bias;
	Elf64_Ehdr header;
	Elf64_Phdr segments[MOST_SEGMENTS];
};

/* The address of the file's first byte, or 0 unless it is still mapped, and deleted. */
static uint64_t find_header(const struct kp_mapped_file *file)
{
	KP_CLEANUP(kp_maps_close) struct kp_maps maps;
	struct kp_maps_line line;
	uint64_t header = 0, end_of_start = 0;

	kp_maps_open(&maps, file->pid);
	while (kp_maps_next(&maps, &line) && line.start <= file->start) {
		const char *rest = kp_after(line.path, file->path);

		if (line.inode != file->inode || !kp_equal(rest, KP_DELETED))
			continue;
		/* With lld, a small file's first page is in each segment. */
		if (!line.offset && line.start != end_of_start)
			header = line.start;
		end_of_start = line.offset ? 0 : line.end;
		if (file->start < line.end)
			return header;
	}
	return 0;
}

static bool fetch(const struct remains *remains, void *to, uint64_t address, size_t size)
{
	return pread(remains->memory, to, size, (off_t)address) == (ssize_t)size;
}

/* Gives the size of the file up to the end of its last segment, or 0. */
static size_t fetch_headers(struct remains *remains, uint64_t address)
{
	const Elf64_Ehdr *header = &remains->header;
	uint64_t size = 0;

	if (!fetch(remains, &remains->header, address, sizeof(*header)) ||
	    memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
	    header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_phnum > MOST_SEGMENTS ||
	    !fetch(remains, remains->segments, address + header->e_phoff,
		   header->e_phnum * sizeof(Elf64_Phdr)))
		return 0;
	kp_each_in(segment, remains->segments, header->e_phnum) {
		if (segment->p_offset > MOST_SIZE || segment->p_filesz > MOST_SIZE)
			return 0;
		if (segment->p_type == PT_LOAD && !segment->p_offset)
			remains->bias = address - segment->p_vaddr;
		size = KP_MAX(size, segment->p_offset + segment->p_filesz);
	}
	return size < sizeof(*header) ? 0 : size;
}

/* glibc's loader adds the bias to these. */
static void restore_addresses(char *entries, size_t size, uint64_t bias)
{
	Elf64_Dyn entry;

	for (; size >= sizeof(entry); size -= sizeof(entry), entries += sizeof(entry)) {
		memcpy(&entry, entries, sizeof(entry));
		if ((entry.d_tag == DT_SYMTAB || entry.d_tag == DT_STRTAB ||
		     entry.d_tag == DT_HASH || entry.d_tag == DT_GNU_HASH) &&
		    entry.d_un.d_ptr >= bias)
			entry.d_un.d_ptr -= bias;
		memcpy(entries, &entry, sizeof(entry));
	}
}

/* Reading makes pages resident in the process, so pure code and variables are left alone. */
static bool is_telling(const Elf64_Phdr *segment)
{
	return segment->p_type == PT_DYNAMIC ||
	       (segment->p_type == PT_LOAD && (!segment->p_offset || segment->p_flags == PF_R));
}

static bool fetch_segments(const struct remains *remains, char *copy)
{
	Elf64_Ehdr header = remains->header;

	kp_each_in(segment, remains->segments, header.e_phnum) {
		char *to = copy + segment->p_offset;

		if (is_telling(segment) &&
		    !fetch(remains, to, remains->bias + segment->p_vaddr, segment->p_filesz))
			return false;
		if (segment->p_type == PT_DYNAMIC)
			restore_addresses(to, segment->p_filesz, remains->bias);
	}
	header.e_shoff = header.e_shnum = header.e_shstrndx = 0;
	memcpy(copy, &header, sizeof(header));
	return true;
}

/* A server's processes share the module. The number of a deleted inode is soon used again. */
static uint64_t identity_of(const struct remains *remains, const struct kp_mapped_file *file,
			    uint64_t address)
{
	char start[KP_START_SIZE] = { 0 };

	fetch(remains, start, address, sizeof(start));
	return kp_hash(file->inode, start, sizeof(start));
}

struct kp_module *kp_salvage(struct kp_spaces *spaces, const struct kp_mapped_file *file)
{
	const uint64_t address = find_header(file);
	char path[32];

	kp_format(path, sizeof(path), "/proc/%u/mem", file->pid);

	KP_AUTO_CLOSE const int memory = address ? kp_open_at(AT_FDCWD, path, O_RDONLY) : -1;
	struct remains remains = { .memory = memory };
	const size_t size = fetch_headers(&remains, address);

	if (!size)
		return NULL;

	struct kp_module *module =
		kp_spaces_module(spaces, file->path, identity_of(&remains, file, address));

	if (module->is_salvaged)
		return module;
	module->is_salvaged = kp_hold_make_room(&module->hold, size, size) &&
			      fetch_segments(&remains, module->hold.copy) &&
			      find_header(file) == address;
	if (!module->is_salvaged) {
		kp_hold_release(&module->hold);
		return NULL;
	}
	module->is_generated = false;
	return module;
}
