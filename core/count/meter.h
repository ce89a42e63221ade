/* Calls each source of counts in turn. Safe in a signal handler. */
#pragma once

#include "core/count/source.h"

void kp_meter_open(struct kp_meter *meter);
/* From its own thread. */
void kp_meter_start(struct kp_meter *meter, bool is_new, bool paused);
void kp_meter_pause(struct kp_meter *meter, bool is_caller, bool paused);
void kp_meter_read(const struct kp_meter *meter, bool is_caller, uint64_t *reading);
void kp_meter_close(struct kp_meter *meter);
