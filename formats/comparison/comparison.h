/* The outcome of `kpshim compare` and `kpshim bench`, as text, Markdown or JSON. */
#pragma once

#include "core/gate/gate.h"
#include "formats/terminal.h"

#include <jansson.h>

/* All the events of one benchmark. */
void kp_comparison_print(const struct kp_comparison *comparison, const struct kp_terminal *terminal,
			 bool as_markdown);
/* suite.c: a row for each benchmark, and then more of those that need a look. */
void kp_suite_print(const struct kp_gate *gate, const struct kp_terminal *terminal);
/* markdown.c: the same, to fit a pull request's comment. */
void kp_suite_markdown(const struct kp_gate *gate, FILE *file);
/* json.c */
json_t *kp_gate_json(const struct kp_gate *gate);
/* One line, for a log. */
const char *kp_comparison_line(struct kp_arena *arena, const struct kp_comparison *comparison);
