#include "core/sample/module.h"

#include "core/base/file.h"
#include "core/base/sys.h"
#include "core/base/text.h"

#include <elfutils/libdwelf.h>
#include <string.h>
#include <sys/auxv.h>

#define NO_SUCH_BUILD "no file with the recorded build id is at its path or in perf's cache"
#define NO_BUILD_ID \
	"the recording has no build id to check the file by; use perf record --buildid-mmap"
#define SALVAGED "the file is deleted, and only root can read more than its exported names"

/* libdw takes the handle over. */
static int give_copy(KP_UNUSED Dwfl_Module *debug, void **user_data, KP_UNUSED const char *name,
		     KP_UNUSED Dwarf_Addr base, KP_UNUSED char **path, Elf **elf)
{
	const struct kp_module *module =
		(const void *)((char *)*user_data - offsetof(struct kp_module, debug_files));

	*elf = elf_memory(module->hold.copy, module->hold.size);
	return -1;
}

static const Dwfl_Callbacks callbacks = { .find_elf = give_copy,
					  .find_debuginfo = kp_debug_file_find };

/* Every process has the vDSO that we have. */
static int open_vdso(struct stat *status)
{
	const Elf64_Ehdr *header = (const void *)getauxval(AT_SYSINFO_EHDR);
	const int fd = header ? memfd_create("vdso", MFD_CLOEXEC) : -1;

	if (fd < 0)
		return fd;
	kp_sys_long(SYS_write, fd, header,
		    header->e_shoff + (size_t)header->e_shnum * header->e_shentsize);
	fstat(fd, status);
	return fd;
}

static bool is_same_build(const struct kp_module *module, int fd)
{
	uint8_t padded[KP_BUILD_ID_SIZE] = { 0 };
	Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
	const void *id;
	const ssize_t size = elf ? dwelf_elf_gnu_build_id(elf, &id) : 0;

	if (size > 0)
		memcpy(padded, id, KP_MIN((size_t)size, sizeof(padded)));
	elf_end(elf);
	return size > 0 && !memcmp(padded, module->build_id, sizeof(padded));
}

/* Gives NULL, or why there is no copy. */
static const char *copy_from(struct kp_module *module, const char *path)
{
	struct stat status;
	const int fd = kp_equal(path, "[vdso]") ? open_vdso(&status)
		       : *path == '/'		? kp_open_regular(AT_FDCWD, path, 0, &status)
						: -1;

	if (fd < 0 || (!module->is_live && !is_same_build(module, fd))) {
		kp_close(fd);
		return NO_SUCH_BUILD;
	}
	return kp_hold_take(&module->hold, fd, &status) ? kp_hold_copy(&module->hold, path)
							: KP_FILE_CHANGED;
}

static const char *copy_recorded(struct kp_module *module, const char *cache,
				 struct kp_arena *arena)
{
	const char *problem = copy_from(module, module->path);

	if (!problem || !cache)
		return problem;
	return copy_from(
		module, kp_build_id_path(arena, cache, module->build_id, KP_BUILD_ID_SIZE, "/elf"));
}

/* Tells libdw of the module at the file's own addresses. */
static void report_segments(struct kp_module *module, struct kp_arena *arena)
{
	Elf *elf = elf_memory(module->hold.copy, module->hold.size);
	uint64_t start = UINT64_MAX, end = 0;
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		*kp_push(arena, &module->segments) = segment;
		if (segment.p_type != PT_LOAD)
			continue;
		start = KP_MIN(start, segment.p_vaddr & -segment.p_align);
		end = KP_MAX(end, segment.p_vaddr + segment.p_memsz);
	}
	elf_end(elf);
	if (start < end && (module->session = dwfl_begin(&callbacks))) {
		module->debug = dwfl_report_module(module->session, module->path, start, end);
		dwfl_report_end(module->session, NULL, NULL);
	}
}

static const char *adopt(struct kp_module *module, struct kp_arena *arena)
{
	void **user_data;

	report_segments(module, arena);
	if (dwfl_module_info(module->debug, &user_data, NULL, NULL, NULL, NULL, NULL, NULL))
		*user_data = &module->debug_files;
	if (!dwfl_module_getelf(module->debug, &module->bias)) {
		kp_module_close(module);
		return "the file is damaged";
	}
	module->image = (const uint8_t *)module->hold.copy;
	module->image_size = module->hold.size;
	return module->is_salvaged ? SALVAGED : NULL;
}

bool kp_module_open(struct kp_module *module, const char *cache, struct kp_arena *arena)
{
	if (module->was_opened || (module->is_generated && !module->has_build_id))
		return module->session;
	/* In a pipe, the build id may yet come. */
	if (!module->is_live && !module->has_build_id) {
		module->problem = module->problem ? module->problem : NO_BUILD_ID;
		return false;
	}
	if (module->is_live && module->problem)
		return false;
	module->was_opened = true;
	elf_version(EV_CURRENT);
	module->problem = !module->is_live ? copy_recorded(module, cache, arena)
			  : kp_equal(module->path, "[vdso]")
				  ? copy_from(module, module->path)
				  : kp_hold_copy(&module->hold, module->path);
	if (!module->problem)
		module->problem = adopt(module, arena);
	return module->session;
}

void kp_module_close(struct kp_module *module)
{
	dwfl_end(module->session);
	module->session = NULL;
	module->debug = NULL;
	module->image = NULL;
	kp_debug_files_return(&module->debug_files);
	kp_hold_release(&module->hold);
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
	Dwarf *dwarf = kp_hold_copy_debug_parts(&module->hold)
			       ? dwfl_module_getdwarf(module->debug, &bias)
			       : NULL;

	*shift = module->bias - bias;
	/* libdw would look for the shared part again, and take any file of that name. */
	return module->debug_files.lacks_shared_part ? NULL : dwarf;
}
