#include "core/sample/module.h"

#include "core/base/file.h"
#include "core/base/sys.h"
#include "core/base/text.h"

#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

static const Dwfl_Callbacks callbacks = { .find_elf = dwfl_build_id_find_elf,
					  .find_debuginfo = dwfl_standard_find_debuginfo };

/* Every process has the vDSO that we have. */
static int open_vdso(void)
{
	const Elf64_Ehdr *header = (const void *)getauxval(AT_SYSINFO_EHDR);
	const int fd = header ? memfd_create("vdso", MFD_CLOEXEC) : -1;

	if (fd >= 0)
		kp_sys_long(SYS_write, fd, header,
			    header->e_shoff + (size_t)header->e_shnum * header->e_shentsize);
	return fd;
}

/* A recording can name any path, and opening a device may have effects. */
static int open_regular(const char *path)
{
	struct stat status;

	return *path == '/' && !stat(path, &status) && S_ISREG(status.st_mode)
		       ? kp_open_at(AT_FDCWD, path, O_RDONLY | O_NONBLOCK)
		       : -1;
}

static bool is_same_build(const struct kp_module *module)
{
	uint8_t padded[KP_BUILD_ID_SIZE] = { 0 };
	const unsigned char *id;
	GElf_Addr address;
	const int size = dwfl_module_build_id(module->debug, &id, &address);

	return size > 0 && !memcmp(memcpy(padded, id, KP_MIN((size_t)size, sizeof(padded))),
				   module->build_id, sizeof(padded));
}

static bool adopt(struct kp_module *module, const char *path, int fd, struct kp_arena *arena)
{
	GElf_Phdr segment;

	if (fd < 0)
		return false;
	module->session = dwfl_begin(&callbacks);
	module->debug = dwfl_report_elf(module->session, path, path, fd, 0, true);
	if (!module->debug)
		kp_close(fd);
	dwfl_report_end(module->session, NULL, NULL);

	Elf *elf = dwfl_module_getelf(module->debug, &module->bias);

	if (!elf || !(module->is_live || is_same_build(module))) {
		kp_module_close(module);
		return false;
	}
	module->image = (const uint8_t *)elf_rawfile(elf, &module->image_size);
	for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
		*kp_push(arena, &module->segments) = segment;
	return true;
}

bool kp_module_open(struct kp_module *module, const char *cache, struct kp_arena *arena)
{
	char path[KP_PATH_SIZE];

	if (module->was_opened || !(module->is_live || module->has_build_id))
		return module->session;
	module->was_opened = true;
	if (adopt(module, module->path,
		  kp_equal(module->path, "[vdso]") ? open_vdso() : open_regular(module->path),
		  arena) ||
	    !cache)
		return module->session;
	kp_format(path, sizeof(path), "%s/.build-id/", cache);
	for (size_t i = 0; i < KP_BUILD_ID_SIZE; i++)
		kp_append(path, sizeof(path), i ? "%02x" : "%02x/", module->build_id[i]);
	kp_append(path, sizeof(path), "/elf");
	return adopt(module, path, open_regular(path), arena);
}

void kp_module_close(struct kp_module *module)
{
	dwfl_end(module->session);
	module->session = NULL;
}

bool kp_module_address(const struct kp_module *module, uint64_t offset, uint64_t *address)
{
	kp_each(segment, &module->segments) {
		if (segment->p_type == PT_LOAD && offset - segment->p_offset < segment->p_filesz) {
			*address = segment->p_vaddr + offset - segment->p_offset;
			return true;
		}
	}
	return false;
}

const uint8_t *kp_module_bytes(const struct kp_module *module, uint64_t address, size_t size)
{
	kp_each(segment, &module->segments) {
		const uint64_t offset = segment->p_offset + address - segment->p_vaddr;

		if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz &&
		    module->image && offset <= module->image_size &&
		    size <= module->image_size - offset)
			return module->image + offset;
	}
	return NULL;
}

Dwarf *kp_module_dwarf(struct kp_module *module, uint64_t *shift)
{
	Dwarf_Addr bias = 0;
	Dwarf *dwarf = dwfl_module_getdwarf(module->debug, &bias);

	*shift = module->bias - bias;
	return dwarf;
}
