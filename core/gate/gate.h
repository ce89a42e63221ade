/* The comparisons of all benchmarks, and their one verdict. */
#pragma once

#include "core/gate/compare.h"

/* Zero it, and set `terms`. */
struct kp_gate {
	struct kp_terms terms;
	struct kp_arena arena;
	KP_LIST(struct kp_comparison) benchmarks;
	/* Set by kp_gate_judge(): */
	enum kp_verdict verdict; /* a benchmark that is removed or did not run is inconclusive */
	bool has_verdict;
	size_t nr_failed;
	const char *failure; /* of the whole, or NULL */
};

/* Earlier ones may move. */
struct kp_comparison *kp_gate_add(struct kp_gate *gate, const char *name, struct kp_limits limits);
/* The report of this name, in any letter case. One without a name serves for an only benchmark. */
struct kp_report *kp_find_benchmark(const struct kp_reports *reports, const char *name,
				    bool is_only);
/* Adds the benchmarks of both sides, matched by name. */
void kp_gate_match(struct kp_gate *gate, const struct kp_reports sides[2], struct kp_limits limits);
/* `has_all`: no benchmark was left out, so a shared limit that none has is a mistake. */
void kp_gate_judge(struct kp_gate *gate, bool has_all);
