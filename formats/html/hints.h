/* What the page's script would otherwise have to work out a second way. */
#pragma once

#include "core/gate/gate.h"

#include <jansson.h>

/* hints.c: of a report that is merged by thread, or whose rows are groups as `rows_by` says. */
json_t *kp_report_hints(const struct kp_report *report, enum kp_grouping rows_by);

/* groups.c: adds the rows' labels, their groups, and the regions' sums and spreads. */
void kp_add_group_hints(json_t *hints, const struct kp_report *report, enum kp_grouping rows_by);

/* verdicts.c: the JSON of `compare`, with the words of its tables and the stacks of both sides. */
json_t *kp_gate_hints(const struct kp_gate *gate);

/* stacks.c: for each event, both sides' amounts in the `most` stacks that matter most. */
json_t *kp_stack_differences(const struct kp_comparison *comparison, size_t most);
