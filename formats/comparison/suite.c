/* A suite's outcome in a terminal. */
#include "formats/comparison/cells.h"

static bool has_details(const struct kp_comparison *comparison)
{
	const struct kp_terms *terms = comparison->terms;

	if (comparison->standing != KP_COMPARED)
		return comparison->failure;
	if (terms->has_by && terms->by == KP_BY_BENCHMARK)
		return false;
	return comparison->verdict != KP_WITHIN ||
	       (comparison->movers.length && (terms->has_by || !comparison->has_limits));
}

static void print_details(const struct kp_comparison *comparison,
			  const struct kp_terminal *terminal)
{
	KP_AUTO_TABLE findings = { 0 };
	KP_AUTO_TABLE movers = { 0 };
	const char *standing = kp_standing_name(comparison);

	fputc('\n', terminal->file);
	kp_put_line(terminal, kp_standing_style(comparison), "%s%s%s",
		    kp_benchmark_label(comparison), standing ? ": " : "", standing ? standing : "");
	kp_put_remarks(comparison, terminal, false);
	kp_fill_findings(&findings, comparison);
	kp_fill_movers(&movers, comparison, SIZE_MAX);
	kp_table_print(&findings, terminal);
	kp_table_print(&movers, terminal);
}

void kp_suite_print(const struct kp_gate *gate, const struct kp_terminal *terminal)
{
	KP_AUTO_TABLE table = { 0 };
	enum kp_style style;
	const char *outcome = kp_gate_outcome(&table.arena, gate, &style);

	kp_put_line(terminal, style, "Result: %s", outcome);
	kp_benchmark_columns(&table, gate);
	kp_each(comparison, &gate->benchmarks)
		kp_benchmark_cells(&table, comparison);
	kp_table_print(&table, terminal);
	fputc('\n', terminal->file);
	kp_put_line(terminal, KP_DIM, "%s", kp_gate_method(&table.arena, gate));
	kp_each(comparison, &gate->benchmarks)
		if (has_details(comparison))
			print_details(comparison, terminal);
}
