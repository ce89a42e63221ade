/* Points a module's imports at thunks. */
#pragma once

#include "preload/hpc/modules.h"

typedef const struct kp_hook *kp_hook_finder(const char *symbol);

/* The loader must have done with the module. `is_early`: it was there when we started. */
void kp_redirect(const struct dl_phdr_info *module, bool is_early, kp_hook_finder *find);
