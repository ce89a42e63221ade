/* With -I or --sample, the counts come from outside, and the shim adds what only it can know. */
#pragma once

#include "cli/run/remainder.h"
#include "core/watch/watch.h"

/* Whether the user's own LD_PRELOAD has the shim. */
bool kp_shim_is_preloaded(void);
/* The shim's events: those that take no hardware counter or breakpoint register from the watch. */
const char *kp_events_for_inside(const struct kp_watch *watch);
/* Moves what the run's new final reports know into `outside`. Gives their files, to be removed. */
struct kp_strings kp_take_inside(struct kp_report *outside, struct kp_directory *directory);
