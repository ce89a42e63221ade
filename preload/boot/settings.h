/* Reads the KPSHIM_ variables. */
#pragma once

#include "preload/process/process.h"

/* Copies what it keeps. A bad value gives the default and a warning. */
void kp_settings_read(struct kp_settings *settings, char *const *envp, struct kp_arena *arena,
		      struct kp_strings *warnings);
/* Whether KPSHIM_ONLY lets a program of this path or name be counted. */
bool kp_settings_select(const struct kp_settings *settings, const char *path,
			struct kp_arena *arena);
