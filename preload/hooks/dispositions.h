/* The dispositions that the host believes it has, where the kernel has our handler. */
#pragma once

#include "preload/process/process.h"

typedef void kp_handler(int number, siginfo_t *info, void *context);

enum kp_arming {
	KP_DISARMED,
	KP_ARMED_TO_LIVE, /* fatal signals are left to the kernel */
	KP_ARMED,
};

/* Installs the handler, in a new image. All that follows is safe in a signal handler. */
void kp_dispositions_start(kp_handler *handler);
/* Installs the handler wherever it belongs now, and removes it elsewhere. */
void kp_dispositions_arm(enum kp_arming arming);
bool kp_dispositions_are_armed(void);

/* A change of the host's goes between these two. It may call the hooks again. */
struct kp_change {
	uint64_t mask;
	bool is_held;
};

struct kp_change kp_change_begin(void);
void kp_change_end(const struct kp_change *change, int number);
/* After siginterrupt(), which has changed our flags in place of the host's. */
void kp_change_restart_flag(int number);

/* What the host set, if `handler` is ours; else NULL. */
const struct kp_action *kp_action_behind(int number, sighandler_t handler);
/* For the handler: what the host set. A one-shot handler is given once. */
struct kp_action kp_action_take(int number);
bool kp_kills_by_default(int number);
/* Go finds our alternate stacks by a raw call, and its handler must run on them. */
bool kp_is_go_handler(const struct kp_action *action);
