/* Reads a thread's own hardware counters in user space, with no system call. */
#pragma once

#include "core/count/counters.h"

typedef const volatile struct perf_event_mmap_page *kp_page;

/* Fills `pages`, one for each descriptor. A group that cannot be read this way gets NULL first. */
void kp_direct_map(const struct kp_counters *counters, bool is_counting, kp_page *pages);
void kp_direct_unmap(const struct kp_plan *plan, kp_page *pages);

#if defined(__x86_64__)
/* Bit 29 selects Intel's top-down register, which holds packed fractions and no count. */
static inline bool kp_is_cpu_counter(uint32_t index)
{
	return !(index & 1U << 29);
}

static inline uint64_t kp_cpu_counter(uint32_t index)
{
	uint32_t low, high;

	__asm__ volatile("rdpmc" : "=a"(low), "=d"(high) : "c"(index));
	return (uint64_t)high << 32 | low;
}

static inline uint64_t kp_cpu_ticks(void)
{
	return __builtin_ia32_rdtsc();
}
#else
/* 31 general ones, cycles, and instructions. */
static inline bool kp_is_cpu_counter(uint32_t index)
{
	return index < 33;
}

/* With BTI, a jump must land on "bti j", which makes an entry of the table twice as long. */
#ifdef __ARM_FEATURE_BTI_DEFAULT
#define KP_ENTRY_SHIFT "4"
#define KP_ENTRY(name) "hint #36\nmrs %0, " name "\nb 2f\nnop\n"
#else
#define KP_ENTRY_SHIFT "3"
#define KP_ENTRY(name) "mrs %0, " name "\nb 2f\n"
#endif

static inline uint64_t kp_cpu_counter(uint32_t index)
{
	uint64_t value = 0;

	/* The register is part of the instruction, so this jumps into a table of them. */
	/* clang-format off */
	__asm__ volatile("adr %0, 1f\n"
			 "add %0, %0, %w1, uxtw #" KP_ENTRY_SHIFT "\n"
			 "br %0\n"
			 "1:\n"
			 ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,"
			 "24,25,26,27,28,29,30\n"
			 KP_ENTRY("pmevcntr\\n\\()_el0")
			 ".endr\n"
			 KP_ENTRY("pmccntr_el0")
			 KP_ENTRY("s3_3_c9_c4_0")
			 "2:"
			 : "=&r"(value)
			 : "r"(index));
	/* clang-format on */

	return value;
}

static inline uint64_t kp_cpu_ticks(void)
{
	uint64_t ticks;

	__asm__ volatile("isb\nmrs %0, cntvct_el0" : "=r"(ticks));
	return ticks;
}
#endif

/* The count, given what its register holds. */
static inline uint64_t kp_page_count(kp_page page, uint64_t counter)
{
	const uint32_t unused_bits = 64 - (uint32_t)page->pmc_width;

	return (uint64_t)page->offset +
	       (uint64_t)((int64_t)(counter << unused_bits) >> unused_bits);
}

/* Nanoseconds since the kernel wrote the page's times, given the CPU's clock. */
static inline uint64_t kp_page_elapsed_ns(kp_page page, uint64_t ticks)
{
	/* Older headers have no names for cap_user_time_short, time_cycles and time_mask. */
	if (page->capabilities & 1 << 5) {
		const volatile __u64 *clock =
			(const volatile __u64 *)((const volatile char *)page + 80);
		const uint64_t start = clock[0];

		ticks = start + ((ticks - start) & clock[1]);
	}
	const uint64_t factor = page->time_mult, shift = page->time_shift, high = ticks >> shift;

	return page->time_offset + high * factor + ((ticks - (high << shift)) * factor >> shift);
}

/* Fills a group's block. False if read() must do it: the group is off the PMU, or was moved. */
static inline __attribute__((always_inline)) bool
kp_direct_read(const kp_page *pages, uint32_t nr_members, uint64_t *block)
{
	const kp_page leader = pages[0];
	const uint32_t sequence = leader->lock;

	if (!leader->cap_user_time)
		return false;

	const uint64_t elapsed_ns = kp_page_elapsed_ns(leader, kp_cpu_ticks());

	block[KP_WORD_FAULT] = KP_NO_FAULT;
	block[KP_WORD_ENABLED] = leader->time_enabled + elapsed_ns;
	block[KP_WORD_RUNNING] = leader->time_running + elapsed_ns;
	block += KP_WORD_VALUES;
	do {
		const kp_page page = *pages++;
		/* The page's index counts from 1, and is 0 whenever user space may not read. */
		const uint32_t own_sequence = page->lock, index = page->index - 1;

		if (!kp_is_cpu_counter(index))
			return false;
		*block++ = kp_page_count(page, kp_cpu_counter(index));
		if (page->lock != own_sequence)
			return false;
	} while (--nr_members);
	return leader->lock == sequence;
}
