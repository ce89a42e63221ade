#include "preload/hpc/slots.h"

#include "preload/hpc/bindings.h"

#include <errno.h>
#include <linux/futex.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

struct job {
	const struct dl_phdr_info *module;
	struct kp_tables tables;
	bool is_early;
	kp_hook_finder *find;
};

/* The kernel adds 0 to it. The headers cannot tell: another tool may have unprotected the page. */
static bool is_writable(void **slot)
{
	uint32_t nobody = 0;

	return syscall(SYS_futex, &nobody, FUTEX_WAKE_OP | FUTEX_PRIVATE_FLAG, 0L, 0L, slot,
		       (long)FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_EQ, 0)) >= 0;
}

static void store(void **slot, void *value)
{
	const uintptr_t size = getauxval(AT_PAGESZ), page = (uintptr_t)slot & -size;

	if (is_writable(slot)) {
		__atomic_store_n(slot, value, __ATOMIC_RELEASE);
	} else if (errno == EFAULT && !syscall(SYS_mprotect, page, size, PROT_READ | PROT_WRITE)) {
		__atomic_store_n(slot, value, __ATOMIC_RELEASE);
		syscall(SYS_mprotect, page, size, PROT_READ);
	}
}

/* What the loader will choose at the first call. NULL if that depends on scopes that it hides. */
static void *lazy_target(const struct job *job, const char *symbol)
{
	const struct kp_definitions found = kp_definitions_of(symbol);

	return found.count == 1 || (job->is_early && found.is_global) ? found.first : NULL;
}

static void redirect_slot(const struct job *job, const ElfW(Rela) * relocation)
{
	const uint64_t type = ELF64_R_TYPE(relocation->r_info);
	const ElfW(Sym) *symbol = &job->tables.symbols[ELF64_R_SYM(relocation->r_info)];

	/* A runtime's calls to itself are not the program's. */
	if ((type != KP_CALL_SLOT && type != KP_ADDRESS_SLOT) || symbol->st_shndx != SHN_UNDEF)
		return;

	const char *name = job->tables.strings + symbol->st_name;
	const struct kp_hook *hook = job->find(name);

	if (!hook)
		return;

	void **slot = (void **)(job->module->dlpi_addr + relocation->r_offset), *target = *slot;

	if (kp_module_holds(job->module, target))
		target = type == KP_CALL_SLOT ? lazy_target(job, name) : NULL;

	const struct kp_binding *binding =
		target && !kp_is_thunk(target) ? kp_bind(hook, target, hook->nr_arguments) : NULL;

	if (binding)
		store(slot, kp_thunk_of(binding));
}

static void redirect_all(const struct job *job, const struct kp_relocations *relocations)
{
	for (size_t i = 0; relocations->items && i < relocations->size / sizeof(ElfW(Rela)); i++)
		redirect_slot(job, &relocations->items[i]);
}

void kp_redirect(const struct dl_phdr_info *module, bool is_early, kp_hook_finder *find)
{
	const struct job job = { module, kp_tables_of(module), is_early, find };

	redirect_all(&job, &job.tables.calls);
	redirect_all(&job, &job.tables.others);
}
