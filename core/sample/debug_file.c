#include "core/sample/debug_file.h"

#include "core/base/file.h"
#include "core/base/sys.h"
#include "core/base/text.h"
#include "core/sample/hold.h"

#include <elfutils/libdwelf.h>
#include <string.h>
#include <sys/sendfile.h>
#include <unistd.h>

#define DEBUG_ROOT "/usr/lib/debug"
#define MOST_ID_BYTES 64

struct wanted {
	const void *id;
	ssize_t id_size;
	bool is_shared_part;
	uint32_t checksum; /* counts where there is no build id */
};

/* The CRC-32 of .gnu_debuglink. */
static uint32_t checksum_of(int fd)
{
	uint32_t table[256], sum = UINT32_MAX;
	uint8_t block[16 << 10];
	off_t at = 0;

	for (uint32_t i = 0; i < KP_LENGTH(table); i++) {
		table[i] = i;
		for (int bit = 0; bit < 8; bit++)
			table[i] = table[i] >> 1 ^ (table[i] & 1 ? 0xedb88320 : 0);
	}
	for (ssize_t size; (size = pread(fd, block, sizeof(block), at)) > 0; at += size)
		kp_each_in(byte, block, (size_t)size)
			sum = sum >> 8 ^ table[(sum ^ *byte) & 0xff];
	return ~sum;
}

static bool matches(int fd, const struct wanted *wanted)
{
	if (wanted->id_size <= 0)
		return wanted->checksum && checksum_of(fd) == wanted->checksum;

	Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
	const void *id;
	const bool is_same = elf && dwelf_elf_gnu_build_id(elf, &id) == wanted->id_size &&
			     !memcmp(id, wanted->id, (size_t)wanted->id_size);

	elf_end(elf);
	return is_same;
}

static bool copy_extent(int copy, int fd, const struct kp_extent *extent)
{
	off_t at = lseek(copy, (off_t)extent->start, SEEK_SET);

	while (at < (off_t)extent->end)
		if (sendfile(copy, fd, &at, extent->end - (size_t)at) <= 0)
			return false;
	return true;
}

static int copy_unchanged(int fd, const struct kp_extents *extents, const struct stat *before)
{
	const int copy = memfd_create("debug", MFD_CLOEXEC);
	bool is_whole = !ftruncate(copy, before->st_size);
	struct stat after;

	kp_each(extent, extents)
		is_whole = is_whole &&
			   (extent->need == KP_NEEDED_NEVER || copy_extent(copy, fd, extent));
	if (is_whole && !fstat(fd, &after) &&
	    kp_time_ns(after.st_ctim) == kp_time_ns(before->st_ctim))
		return copy;
	kp_close(copy);
	return -1;
}

static int try_path(struct kp_debug_files *files, const char *path, const struct wanted *wanted)
{
	struct stat status;
	KP_AUTO_CLOSE const int fd = kp_open_regular(AT_FDCWD, path, 0, &status);

	if (fd < 0 || !matches(fd, wanted))
		return -1;

	const struct kp_extents extents = kp_extents_of(fd, (size_t)status.st_size);
	const size_t size = kp_extents_size(&extents, KP_NEEDED_FOR_INLINES);

	if (!kp_memory_borrow(size))
		return -1;

	const int copy = copy_unchanged(fd, &extents, &status);

	if (copy >= 0 && kp_descriptor_borrow()) {
		files->nr_files++;
		files->size += size;
		files->is_from_system |= kp_after(path, DEBUG_ROOT "/") != NULL;
		return copy;
	}
	kp_close(copy);
	kp_memory_return(size);
	return -1;
}

const char *kp_build_id_path(struct kp_arena *arena, const char *root, const uint8_t *id,
			     ssize_t id_size, const char *suffix)
{
	char digits[KP_PATH_SIZE] = "";

	for (ssize_t i = 0; i < KP_MIN(id_size, MOST_ID_BYTES); i++)
		kp_append(digits, sizeof(digits), i ? "%02x" : "%02x/", id[i]);
	return kp_arena_format(arena, "%s/.build-id/%s%s", root, digits, suffix);
}

/* Once libdw has the DWARF, it asks again for the part that dwz moved to a shared file. */
static struct wanted wanted_by(Dwfl_Module *module, uint32_t checksum, const char **beside)
{
	struct wanted wanted = { .checksum = checksum };
	const unsigned char *id = NULL;
	const char *debug_path = NULL, *link;
	Dwarf_Addr bias;

	dwfl_module_info(module, NULL, NULL, NULL, &bias, NULL, NULL, &debug_path);
	if (bias == (Dwarf_Addr)-1) {
		wanted.id_size = dwfl_module_build_id(module, &id, &bias);
		wanted.id = id;
	} else {
		wanted.id_size = dwelf_dwarf_gnu_debugaltlink(dwfl_module_getdwarf(module, &bias),
							      &link, &wanted.id);
		wanted.is_shared_part = true;
		*beside = debug_path ? debug_path : *beside;
	}
	return wanted;
}

int kp_debug_file_find(Dwfl_Module *module, void **user_data, const char *name,
		       KP_UNUSED Dwarf_Addr base, KP_UNUSED const char *path, const char *link,
		       GElf_Word checksum, char **found_path)
{
	KP_CLEANUP(kp_arena_deinit) struct kp_arena arena = { 0 };
	const struct wanted wanted = wanted_by(module, checksum, &name);
	struct kp_debug_files *files = *user_data;
	const int folder = (int)(kp_basename(name) - name);

	link = link ? link : kp_arena_format(&arena, "%s.debug", name + folder);

	const char *const paths[] = {
		kp_build_id_path(&arena, DEBUG_ROOT, wanted.id, wanted.id_size, ".debug"),
		*link == '/' ? link : kp_arena_format(&arena, "%.*s%s", folder, name, link),
		kp_arena_format(&arena, "%.*s.debug/%s", folder, name, link),
		kp_arena_format(&arena, DEBUG_ROOT "%.*s%s", folder, name, link),
		kp_arena_format(&arena, DEBUG_ROOT "/%s", link),
	};

	kp_each_in(candidate, paths, KP_LENGTH(paths)) {
		const int fd = **candidate == '/' && !kp_equal(*candidate, name)
				       ? try_path(files, *candidate, &wanted)
				       : -1;

		if (fd >= 0) {
			*found_path = strdup(*candidate);
			return fd;
		}
	}
	files->lacks_shared_part = wanted.is_shared_part;
	return -1;
}

void kp_debug_files_return(struct kp_debug_files *files)
{
	for (; files->nr_files; files->nr_files--)
		kp_descriptor_return();
	kp_memory_return(files->size);
	files->size = 0;
}
