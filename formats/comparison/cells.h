/* The words and tables that every view of a comparison shares. */
#pragma once

#include "formats/comparison/comparison.h"
#include "formats/table.h"
#include "formats/units.h"

extern const char *const kp_verdict_names[];

/* "exceeded", "new" and so on; NULL without a limit. */
const char *kp_standing_name(const struct kp_comparison *comparison);
enum kp_style kp_standing_style(const struct kp_comparison *comparison);
const char *kp_benchmark_label(const struct kp_comparison *comparison);
/* Whether it is exceeded, inconclusive, failed, new or missing. */
bool kp_needs_a_look(const struct kp_comparison *comparison);
const char *kp_gate_outcome(struct kp_arena *arena, const struct kp_gate *gate,
			    enum kp_style *style);
const char *kp_gate_method(struct kp_arena *arena, const struct kp_gate *gate);

/* How one comparison's numbers came about, in a sentence or two. */
const char *kp_comparison_method(struct kp_arena *arena, const struct kp_comparison *comparison);
/* Without a limit, "higher" or "lower" if that is certain, or else NULL. */
const char *kp_finding_verdict(const struct kp_finding *finding);

/* From the base to the limit. `in_full` adds the difference of exact counts. */
void kp_finding_columns(struct kp_table *table, bool has_base);
void kp_finding_cells(struct kp_table *table, const struct kp_finding *finding, bool in_full);
void kp_fill_findings(struct kp_table *table, const struct kp_comparison *comparison);
void kp_fill_movers(struct kp_table *table, const struct kp_comparison *comparison, size_t most);
/* The row of a suite's table. */
void kp_benchmark_columns(struct kp_table *table, const struct kp_gate *gate);
void kp_benchmark_cells(struct kp_table *table, const struct kp_comparison *comparison);

void kp_put_sentence(const struct kp_terminal *terminal, bool as_markdown, enum kp_style style,
		     const char *text);
/* The failure and the advice and, in Markdown, the warnings. */
void kp_put_remarks(const struct kp_comparison *comparison, const struct kp_terminal *terminal,
		    bool as_markdown);
