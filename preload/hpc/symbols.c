#include "preload/hpc/symbols.h"

#include "preload/hpc/modules.h"
#include "preload/hpc/text.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Holds the headers and, as a rule, the build id. */
#define IDENTITY_SIZE 1024
/* F_OFD_GETLK, which old headers lack. It sees this process's locks too. */
#define FIND_ANY_LOCK 36

struct place {
	const void *address;
	size_t index; /* of the module; the program's is 0 */
	const char *path, *image;
	uint64_t offset;
};

static int find_module(struct dl_phdr_info *module, KP_UNUSED size_t size, void *context)
{
	struct place *place = context;

	if (!kp_module_holds(module, place->address)) {
		place->index++;
		return 0;
	}
	place->path = module->dlpi_name;
	place->offset = (uintptr_t)place->address - module->dlpi_addr;
	for (size_t i = 0; i < module->dlpi_phnum; i++)
		if (module->dlpi_phdr[i].p_type == PT_LOAD && !module->dlpi_phdr[i].p_offset)
			place->image = (char *)(module->dlpi_addr + module->dlpi_phdr[i].p_vaddr);
	return 1;
}

/* Through syscall(), which is no cancellation point. */
static bool read_at(long fd, void *bytes, size_t size, uint64_t offset)
{
	return syscall(SYS_pread64, fd, bytes, size, offset) == (long)size;
}

/* The path may lead to another file by now. */
static bool is_file_of(long fd, const char *image)
{
	char start[IDENTITY_SIZE];
	bool is_same = image && read_at(fd, start, sizeof(start), 0);

	for (size_t i = 0; is_same && i < sizeof(start); i++)
		is_same = start[i] == image[i];
	return is_same;
}

static bool read_section(long fd, const ElfW(Ehdr) * header, uint64_t index, ElfW(Shdr) * section)
{
	return index < header->e_shnum &&
	       read_at(fd, section, sizeof(*section), header->e_shoff + index * sizeof(*section));
}

/* Gives the offset of the name in the table's strings, or 0. */
static uint32_t search_table(long fd, const ElfW(Shdr) * table, uint64_t offset)
{
	ElfW(Sym) symbols[170];

	for (uint64_t done = 0; done < table->sh_size; done += sizeof(symbols)) {
		const uint64_t left = table->sh_size - done;
		const size_t size = left < sizeof(symbols) ? left : sizeof(symbols);

		if (!read_at(fd, symbols, size, table->sh_offset + done))
			break;
		for (size_t i = 0; i < size / sizeof(*symbols); i++)
			if (ELF64_ST_TYPE(symbols[i].st_info) == STT_FUNC &&
			    offset - symbols[i].st_value < symbols[i].st_size)
				return symbols[i].st_name;
	}
	return 0;
}

static void search_file(long fd, const struct place *place, char symbol[KP_SYMBOL_SIZE])
{
	const ElfW(Ehdr) *header = (const void *)place->image;
	ElfW(Shdr) table, strings;

	for (uint64_t i = header->e_shnum; !*symbol && read_section(fd, header, i - 1, &table);
	     i--) {
		const uint32_t at = table.sh_type == SHT_SYMTAB || table.sh_type == SHT_DYNSYM
					    ? search_table(fd, &table, place->offset)
					    : 0;

		if (at && read_section(fd, header, table.sh_link, &strings))
			read_at(fd, symbol, KP_SYMBOL_SIZE - 1, strings.sh_offset + at);
	}
	symbol[KP_SYMBOL_SIZE - 1] = '\0';
}

/* Closing any descriptor of a file drops the host's locks on it. */
static void close_sparing_locks(long fd)
{
	struct flock lock = { .l_type = F_WRLCK };

	if (syscall(SYS_fcntl, fd, FIND_ANY_LOCK, &lock) || lock.l_type == F_UNLCK ||
	    lock.l_pid != getpid())
		syscall(SYS_close, fd);
}

static void describe(const struct place *place, char symbol[KP_SYMBOL_SIZE])
{
	const char *path = place->index ? place->path : program_invocation_short_name;
	char digits[17] = "", *first = digits + 16;

	while (*kp_until(path, '/'))
		path = kp_until(path, '/') + 1;
	for (uint64_t rest = place->offset; rest; rest /= 16)
		*--first = "0123456789abcdef"[rest % 16];
	kp_append(symbol, KP_NAME_SIZE / 2, path, '\0');
	kp_append(symbol, KP_SYMBOL_SIZE, "+0x", '\0');
	kp_append(symbol, KP_SYMBOL_SIZE, first, '\0');
}

bool kp_symbol_at(const void *address, char symbol[KP_SYMBOL_SIZE])
{
	struct place place = { .address = address, .path = "", .offset = (uintptr_t)address };
	long fd = -1;

	*symbol = '\0';
	if (dl_iterate_phdr(find_module, &place))
		fd = syscall(SYS_openat, AT_FDCWD, place.index ? place.path : "/proc/self/exe",
			     O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd >= 0 && is_file_of(fd, place.image))
		search_file(fd, &place, symbol);
	if (fd >= 0)
		close_sparing_locks(fd);
	if (*symbol)
		return true;
	describe(&place, symbol);
	return false;
}
