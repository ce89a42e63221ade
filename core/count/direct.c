#include "core/count/direct.h"

#include "core/base/sys.h"

/* The kernel rounds a length up to one page, whatever its size. */
#define MAPPED_SIZE sizeof(struct perf_event_mmap_page)

static void unmap_pages(kp_page *pages, size_t nr_pages)
{
	kp_each_in(page, pages, nr_pages) {
		if (*page)
			kp_unmap((void *)*page, MAPPED_SIZE);
		*page = NULL;
	}
}

static bool map_page(int fd, kp_page *page)
{
	const long address = kp_sys_long(SYS_mmap, 0, MAPPED_SIZE, PROT_READ, MAP_SHARED, fd);

	*page = address < 0 ? NULL : (kp_page)address;
	return *page && (*page)->cap_user_rdpmc;
}

void kp_direct_map(const struct kp_counters *counters, bool is_counting, kp_page *pages)
{
	const struct kp_plan *plan = counters->plan;
	bool any = false;

	for (size_t i = 0; i < plan->nr_groups; i++) {
		const struct kp_group *group = &plan->groups[i];
		bool mapped =
			group->is_hardware && group->nr_legs == 1 && !counters->faults[i] &&
			!kp_plan_event(plan, plan->members[group->first_member])->leads_packed;

		for (size_t at = group->first_fd;
		     mapped && at < group->first_fd + group->nr_members; at++)
			mapped = map_page(counters->fds[at].number, &pages[at]);
		if (!mapped)
			unmap_pages(pages + group->first_fd, group->nr_members);
		any |= mapped;
	}
	/* A page mapped after a read() is off by 2^pmc_width until its counter is next started. */
	if (any && is_counting) {
		kp_counters_switch(counters, false);
		kp_counters_switch(counters, true);
	}
}

void kp_direct_unmap(const struct kp_plan *plan, kp_page *pages)
{
	unmap_pages(pages, plan->nr_fds);
}
