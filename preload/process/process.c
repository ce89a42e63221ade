#include "preload/process/process.h"

#include <string.h>

struct kp_config kp_config;
KP_PER_PROCESS struct kp_life kp_life;
struct kp_memory *kp_memory;

extern KP_HIDDEN char __start_kp_per_process[], __stop_kp_per_process[];

/* glibc gives each of its threads such a list. A vfork child has none, whatever its pid. */
static bool has_robust_list(void)
{
	void *head = NULL;
	size_t size;

	kp_sys_long(SYS_get_robust_list, 0, &head, &size);
	return head;
}

void kp_life_begin(bool is_forked)
{
	if (is_forked)
		memset(__start_kp_per_process, 0,
		       (uintptr_t)__stop_kp_per_process - (uintptr_t)__start_kp_per_process);
	kp_life.is_forked = is_forked;
	kp_life.pid = kp_sys(SYS_getpid);
	kp_life.has_robust_list = !kp_is_musl() && has_robust_list();
}

bool kp_is_owner(void)
{
	return kp_life.active && kp_sys(SYS_getpid) == kp_life.pid &&
	       (!kp_life.has_robust_list || has_robust_list());
}
