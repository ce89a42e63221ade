#include "core/gate/gate.h"

struct kp_comparison *kp_gate_add(struct kp_gate *gate, const char *name, struct kp_limits limits)
{
	struct kp_comparison *comparison = kp_push(&gate->arena, &gate->benchmarks);

	*comparison =
		(struct kp_comparison){ .terms = &gate->terms, .name = name, .limits = limits };
	return comparison;
}

struct kp_report *kp_find_benchmark(const struct kp_reports *reports, const char *name,
				    bool is_only)
{
	kp_each(report, reports) {
		const char *own = (*report)->benchmark;

		if (own && name ? kp_equal_any_case(own, name)
				: own == name || (is_only && reports->length == 1))
			return *report;
	}
	return NULL;
}

static void add_alone(struct kp_gate *gate, const struct kp_report *report, size_t side)
{
	struct kp_comparison *comparison =
		kp_gate_add(gate, report->benchmark, (struct kp_limits){ 0 });

	comparison->reports[side] = report;
	comparison->standing = !report->benchmark ? KP_FAILED : side ? KP_NEW : KP_REMOVED;
	if (!report->benchmark)
		comparison->failure =
			kp_arena_format(&gate->arena,
					"only %s has commands without a name, so the sides are not "
					"the same work; give each benchmark a --name",
					gate->terms.paths[side]);
}

void kp_gate_match(struct kp_gate *gate, const struct kp_reports sides[2], struct kp_limits limits)
{
	kp_each(limit, &limits)
		limit->is_shared = sides[0].length > 1 || sides[1].length > 1;
	kp_each(changed, &sides[1]) {
		const struct kp_report *base =
			kp_find_benchmark(&sides[0], (*changed)->benchmark, sides[1].length == 1);

		if (!base) {
			add_alone(gate, *changed, 1);
			continue;
		}

		struct kp_comparison *comparison = kp_gate_add(
			gate, (*changed)->benchmark ? (*changed)->benchmark : base->benchmark,
			limits);

		comparison->reports[0] = base;
		comparison->reports[1] = *changed;
	}
	kp_each(base, &sides[0])
		if (!kp_find_benchmark(&sides[1], (*base)->benchmark, sides[0].length == 1))
			add_alone(gate, *base, 0);
}

static bool is_subject_anywhere(const struct kp_gate *gate, const char *subject)
{
	kp_each(comparison, &gate->benchmarks) {
		if (comparison->standing == KP_FAILED || comparison->standing == KP_NOT_RUN)
			return true;
		kp_each_in(report, comparison->reports, 2) {
			const struct kp_series *series =
				*report ? kp_find_subject(*report, subject) : NULL;

			if (series && series->basis)
				return true;
		}
	}
	return false;
}

void kp_gate_judge(struct kp_gate *gate, bool has_all)
{
	kp_each(comparison, &gate->benchmarks) {
		const bool is_missing =
			comparison->standing == KP_REMOVED || comparison->standing == KP_NOT_RUN;

		kp_compare(comparison);
		kp_find_movers(comparison);
		gate->nr_failed += comparison->standing == KP_FAILED;
		gate->has_verdict |= comparison->has_limits || is_missing;
		if (comparison->standing != KP_FAILED)
			gate->verdict = KP_MAX(gate->verdict,
					       is_missing ? KP_INCONCLUSIVE : comparison->verdict);
	}
	kp_each_in(comparison, gate->benchmarks.items, (has_all ? gate->benchmarks.length : 0))
		kp_each(limit, &comparison->limits)
			if (comparison->standing == KP_COMPARED && !gate->failure &&
			    !is_subject_anywhere(gate, limit->subject))
				gate->failure = kp_arena_format(
					&gate->arena,
					"no benchmark has a count of '%s', which has a limit",
					limit->subject);
}
