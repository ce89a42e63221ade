/*
 * libdw opens and maps a .dwo file itself, and takes no copy in its place. So the file gets a net
 * under it for that moment, and then a copy is moved over the mapping.
 */
#include "core/sample/split_unit.h"

#include "core/base/file.h"
#include "core/base/sys.h"
#include "core/base/text.h"
#include "core/sample/hold.h"

#include <dwarf.h>
#include <signal.h>
#include <unistd.h>

static volatile sig_atomic_t was_truncated;
static uintptr_t page_size;

static void put_zeros(KP_UNUSED int signal, siginfo_t *info, KP_UNUSED void *context)
{
	was_truncated = true;
	kp_sys_long(SYS_mmap, (uintptr_t)info->si_addr & -page_size, page_size,
		    PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1);
}

static const char *text_of(Dwarf_Die *unit, unsigned int name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr(unit, name, &attribute));
}

static int open_file(Dwarf_Die *unit, struct stat *status)
{
	const char *name = text_of(unit, DW_AT_dwo_name), *folder = text_of(unit, DW_AT_comp_dir);
	char path[KP_PATH_SIZE];

	name = name ? name : text_of(unit, DW_AT_GNU_dwo_name);
	if (!name)
		return -1;
	kp_format(path, sizeof(path), "%s/%s", folder && *name != '/' ? folder : "", name);
	return kp_open_regular(AT_FDCWD, path, 0, status);
}

/* libelf unmaps the copy in the end, as it would have the file. */
static bool move_copy_over(Elf *elf, int fd, const struct stat *before)
{
	size_t size = 0;
	char *mapping = elf_rawfile(elf, &size);
	char *copy = size == (size_t)before->st_size ? kp_map(size, MAP_PRIVATE) : NULL;
	struct stat after;

	if (!copy)
		return false;
	if (pread(fd, copy, size, 0) == (ssize_t)size && !fstat(fd, &after) &&
	    kp_time_ns(after.st_ctim) == kp_time_ns(before->st_ctim) &&
	    mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, mapping) != MAP_FAILED)
		return true;
	kp_unmap(copy, size);
	return false;
}

static bool read_split_unit(Dwarf_Die *unit, Dwarf_Die *whole)
{
	struct stat status;
	KP_AUTO_CLOSE const int fd = open_file(unit, &status);
	struct sigaction before;

	if (fd < 0)
		return false;
	page_size = (uintptr_t)getpagesize();
	was_truncated = false;
	sigaction(SIGBUS, &(struct sigaction){ .sa_sigaction = put_zeros, .sa_flags = SA_SIGINFO },
		  &before);

	const bool is_held =
		!dwarf_cu_info(unit->cu, NULL, NULL, NULL, whole, NULL, NULL, NULL) &&
		whole->addr &&
		move_copy_over(dwarf_getelf(dwarf_cu_getdwarf(whole->cu)), fd, &status);

	sigaction(SIGBUS, &before, NULL);
	return is_held && !was_truncated;
}

bool kp_whole_unit(Dwarf_Die *unit, Dwarf_Die *whole)
{
	uint8_t kind;

	*whole = *unit;
	return !dwarf_cu_info(unit->cu, NULL, &kind, NULL, NULL, NULL, NULL, NULL) &&
	       (kind != DW_UT_skeleton || read_split_unit(unit, whole));
}
