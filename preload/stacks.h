/* KPSHIM_STACKS: the stack from which each thread was created. */
#pragma once

#include "core/report/report.h"

#define KP_MAX_FRAMES 64

struct kp_frames {
	void *addresses[KP_MAX_FRAMES]; /* innermost first */
	int length;
};

extern struct kp_stacks kp_creation_stacks;

/* These two may enter the loader: never under the lock, nor in a handler. */
void kp_stacks_load(void);
/* Keeps the frames from `caller` outwards. */
void kp_stacks_capture(const void *caller, struct kp_frames *frames);

/* Locked. Gives the index in kp_creation_stacks, or KP_NONE. */
int32_t kp_stacks_store(const struct kp_frames *frames);
void kp_stacks_forget(void);
