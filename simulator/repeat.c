#include "simulator/repeat.h"

#define AT_RANDOM 25
#define AT_RANDOM_SIZE 16
#define MAX_RANDOM_FD 1024
/* /dev/random and /dev/urandom */
#define IS_RANDOM_DEVICE(number) ((number) == 0x108 || (number) == 0x109)

static uint64_t seed;
static bool may_be_random[MAX_RANDOM_FD];

/* SplitMix64. It goes on, so a program that draws until it gets something new still ends. */
static uint64_t draw(void)
{
	uint64_t bits = seed += UINT64_C(0x9e3779b97f4a7c15);

	bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
	return bits ^ bits >> 31;
}

static void overwrite(Addr bytes, size_t size)
{
	for (size_t done = 0; done < size; done += sizeof(uint64_t))
		VG_(memcpy)
	((char *)bytes + done, &(uint64_t){ draw() }, KP_MIN(size - done, sizeof(uint64_t)));
}

/*
 * String functions take other paths at other alignments, and the stack's would follow from the
 * length of every path and variable. So what is on it moves down to the start of its page.
 */
static void align_stack(ThreadId first)
{
	const Addr old = VG_(get_SP)(first), aligned = VG_PGROUNDDN(old);
	const UWord *end = VG_(client_auxv);

	while (*end)
		end += 2;
	VG_(memmove)((void *)aligned, (const void *)old, (Addr)(end + 2) - old);
	VG_(set_shadow_regs_area)
	(first, 0, KP_STACK_POINTER, sizeof(aligned), (const UChar *)&aligned);
	VG_(client_envp) = (HChar **)((Addr)VG_(client_envp) - (old - aligned));
	VG_(client_auxv) = (UWord *)((Addr)VG_(client_auxv) - (old - aligned));
}

void kp_fix_start(ThreadId first)
{
	align_stack(first);
	for (const UWord *entry = VG_(client_auxv); kp_options.fixes_randomness && *entry;
	     entry += 2)
		if (*entry == AT_RANDOM)
			overwrite(entry[1], AT_RANDOM_SIZE);
}

void kp_fix_child(uint32_t nr_siblings)
{
	seed ^= (uint64_t)(nr_siblings + 1) << 32;
	seed = draw();
}

static bool is_random(UWord fd)
{
	struct vg_stat status;

	return fd < MAX_RANDOM_FD && may_be_random[fd] &&
	       (may_be_random[fd] = !VG_(fstat)((Int)fd, &status) && VKI_S_ISCHR(status.mode) &&
				    IS_RANDOM_DEVICE(status.rdev));
}

void kp_fix_result(uint32_t call, const UWord *arguments, UWord result)
{
	if (!kp_options.fixes_randomness)
		return;
	switch (call) {
	case __NR_getrandom:
		overwrite(arguments[0], result);
		break;
#ifdef __NR_open
	case __NR_open:
#endif
	case __NR_openat:
		if (result < MAX_RANDOM_FD)
			may_be_random[result] = true;
		break;
	case __NR_read:
		if (is_random(arguments[0]))
			overwrite(arguments[1], result);
		break;
	default:
		break;
	}
}
