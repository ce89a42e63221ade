#include "formats/comparison/cells.h"

/* With these at their longest, the Markdown still fits a comment. */
#define MOST_MARKDOWN_MOVERS 100

const char *kp_comparison_method(struct kp_arena *arena, const struct kp_comparison *comparison)
{
	const struct kp_finding *finding = kp_deciding_finding(comparison);
	const size_t nr_base = kp_comparison_rounds(comparison, 0, NULL),
		     nr_new = kp_comparison_rounds(comparison, 1, NULL);
	const char *simulator = comparison->reports[1]->host.simulator;
	const char *medians =
		kp_print(arena, "Medians of %zu and %zu runs.%s", nr_base, nr_new,
			 finding && finding->shift.nr_outliers
				 ? " The interval leaves out a run that was far above the rest."
				 : "");

	if (comparison->is_exact)
		return kp_print(arena, "Simulated counts of user space%s%s.%s%s",
				simulator ? ", from " : "", simulator ? simulator : "",
				KP_MAX(nr_base, nr_new) > 1 ? " " : "",
				KP_MAX(nr_base, nr_new) > 1 ? medians : "");
	if (finding && finding->shift.method == KP_PAIRS)
		return kp_print(arena,
				"Means of %zu pairs of runs, less the fifth that rose most and the "
				"fifth that fell most.",
				finding->shift.nr_runs);
	if (KP_MIN(nr_base, nr_new) > 1)
		return medians;
	if (finding && finding->shift.method != KP_PLAIN)
		return "A side is a merge that kept only its median run, so it is given the other "
		       "side's spread.";
	return "A side has a single run, so this is a plain comparison that cannot tell noise from "
	       "change.";
}

void kp_comparison_print(const struct kp_comparison *comparison, const struct kp_terminal *terminal,
			 bool as_markdown)
{
	KP_AUTO_TABLE findings = { 0 };
	KP_AUTO_TABLE movers = { 0 };
	struct kp_arena *arena = &findings.arena;
	const char *outcome = !comparison->has_limits ? "no limit was set"
			      : comparison->verdict == KP_EXCEEDED
				      ? "a limit was exceeded"
				      : kp_verdict_names[comparison->verdict];

	if (comparison->name)
		outcome = kp_printable(arena,
				       kp_print(arena, "%s (%.200s)", outcome, comparison->name));
	kp_fill_findings(&findings, comparison);
	kp_fill_movers(&movers, comparison,
		       as_markdown && !comparison->terms->top ? MOST_MARKDOWN_MOVERS : SIZE_MAX);
	if (as_markdown) {
		fputs("### kpshim: ", terminal->file);
		kp_put_markdown(terminal->file, outcome);
		fputc('\n', terminal->file);
		kp_table_markdown(&findings, terminal->file);
		kp_table_markdown(&movers, terminal->file);
	} else {
		kp_put_line(terminal, kp_standing_style(comparison), "Result: %s", outcome);
		kp_table_print(&findings, terminal);
		kp_table_print(&movers, terminal);
	}
	fputc('\n', terminal->file);
	kp_put_sentence(terminal, as_markdown, KP_DIM, kp_comparison_method(arena, comparison));
	kp_put_remarks(comparison, terminal, as_markdown);
}
