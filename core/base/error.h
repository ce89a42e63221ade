/* Errors carry their subject and never allocate. Safe in a signal handler. */
#pragma once

#include "core/base/base.h"

struct kp_error {
	char text[512];
};

void kp_describe(struct kp_error *err, const char *format, ...) KP_PRINTF(2, 3);
/* Describes a failure and gives `code`, a negative errno. */
#define kp_fail(err, code, ...) (kp_describe(err, __VA_ARGS__), (code))
/* Takes an errno of either sign. */
const char *kp_strerror(int code);
