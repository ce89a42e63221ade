/* The outcome of `kpshim compare`, as text, Markdown or JSON. */
#pragma once

#include "core/report/compare.h"
#include "formats/terminal.h"

#include <jansson.h>

void kp_comparison_print(const struct kp_comparison *comparison, const struct kp_terminal *terminal,
			 bool as_markdown);
json_t *kp_comparison_json(const struct kp_comparison *comparison);
