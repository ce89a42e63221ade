/* One HTML page that works offline. */
#pragma once

#include "core/report/report.h"

#include <jansson.h>
#include <stdio.h>

/* One report, or two side by side with their `comparison`, which this consumes. */
void kp_write_page(FILE *file, const struct kp_report *const *reports, size_t nr_reports,
		   json_t *comparison);
