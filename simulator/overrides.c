/* The linker sends these calls of the engine's here. */
#include "simulator/books.h"

#define HUGE_PAGE_SIZE (2 << 20)
#define ADVICE_HUGE_PAGES 14

#define OVERRIDE(result, name, parameters) \
	result __real_##name parameters;   \
	result __wrap_##name parameters;   \
	result __wrap_##name parameters

/* Reading symbols would take 0.2 s in every process. `kpshim run` finds the names, once. */
OVERRIDE(ULong, vgPlain_di_notify_mmap,
	 (KP_UNUSED Addr address, KP_UNUSED Bool may_be_ours, KP_UNUSED Int fd))
{
	return 0;
}

/* It checks the engine's own work, many times for each block. */
OVERRIDE(void, sanityCheckIRSB, (void))
{
}

/* With this the tool starts itself after an exec, and needs no launcher. */
OVERRIDE(HChar *, vgPlain_getenv, (const HChar *name))
{
	static char own_path[VKI_PATH_MAX];

	if (VG_(strcmp)(name, "VALGRIND_LAUNCHER"))
		return __real_vgPlain_getenv(name);
	VG_(readlink)("/proc/self/exe", own_path, sizeof(own_path) - 1);
	return own_path;
}

/* The engine clears a record for every thread that it allows: 60 ms of faults in small pages. */
OVERRIDE(void *, vgPlain_arena_memalign,
	 (Int arena, const HChar *purpose, SizeT alignment, SizeT size))
{
	void *memory = __real_vgPlain_arena_memalign(arena, purpose, alignment, size);

	if (size > HUGE_PAGE_SIZE)
		kp_system_call(__NR_madvise, VG_PGROUNDDN((Addr)memory), size, ADVICE_HUGE_PAGES,
			       0);
	return memory;
}

OVERRIDE(void, vgPlain_kill_self, (Int number))
{
	if (kp_image) {
		kp_image->exit_code = -1;
		kp_image->signal = number;
		kp_image->ended_ns = kp_now_ns();
		kp_image->state = KP_IMAGE_ENDED;
	}
	__real_vgPlain_kill_self(number);
}
