/* KPSHIM_STACKS: the stack from which a thread is created. Both may enter the loader. */
#pragma once

#include "core/base/base.h"

void kp_unwinder_load(void);
/* Stores the frames from `caller` outwards. Gives their index in the report, or KP_NONE. */
int32_t kp_unwind(const void *caller);
