/* A trend, for people and for programs. */
#pragma once

#include "core/trend/trend.h"
#include "formats/terminal.h"

#include <jansson.h>

/* Lists at most `top` steps. */
void kp_trend_print(const struct kp_trend *trend, const struct kp_terminal *terminal, size_t top);
/* trend_json.c */
json_t *kp_trend_json(const struct kp_trend *trend);
