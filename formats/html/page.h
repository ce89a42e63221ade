/* One HTML page that works offline. */
#pragma once

#include "core/report/report.h"

#include <jansson.h>
#include <stdio.h>

/* Reports side by side. `more` is NULL, or an object with a `comparison` or a `trend`; it is
 * consumed. */
void kp_write_page(FILE *file, const struct kp_report *const *reports, size_t nr_reports,
		   json_t *more);
