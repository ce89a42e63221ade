/* One HTML page that works offline. docs/page.md says what it shows. */
#pragma once

#include "core/gate/gate.h"
#include "formats/exports.h"

#include <jansson.h>

/* The results are merged by thread. The page opens as `by` says, unless that is KP_NR_GROUPINGS. */
void kp_write_report_page(const struct kp_export *export);
/* A suite has a row for each benchmark. Otherwise, both runs of the only one are shown too. */
void kp_write_gate_page(FILE *file, const struct kp_gate *gate, bool is_suite);
/* Consumes `trend`. */
void kp_write_trend_page(FILE *file, json_t *trend);
