/* What the syscall() hook shares with the hooks of libc's wrappers. */
#pragma once

#include "core/base/base.h"

#include <sys/types.h>

/* Before a raw clone. Gives whether the child should start afresh. */
bool kp_before_clone(uint64_t flags);
/* Before the process's user changes. -1 leaves it as it is. */
void kp_before_setuid(uid_t user);
void kp_before_chroot(void);
/* Before a prctl or seccomp call. Gives whether kp_carry_on() is due if the call fails. */
bool kp_before_prctl(long option, long mode, long filter);
bool kp_before_seccomp(long operation, long filter);
