/* Prometheus' label names and values: as plain as can be, while distinct texts stay distinct. */
#pragma once

#include "core/report/model.h"

/* A value for each text, of which one may be NULL. They still need their quotes. */
const char **kp_label_values(struct kp_arena *arena, const struct kp_strings *texts);
/* A label name for each tag. */
const char **kp_tag_labels(struct kp_arena *arena, const struct kp_tags *tags);
/* With U+FFFD for each stray byte, and each control character but a newline. */
const char *kp_label_value(struct kp_arena *arena, const char *text);
