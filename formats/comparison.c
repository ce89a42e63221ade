#include "formats/comparison.h"

#include "formats/json/json.h"
#include "formats/table.h"
#include "formats/units.h"

#include <math.h>

static const char *const verdicts[] = { "within the limit", "inconclusive", "exceeded" };
static const enum kp_style verdict_styles[] = { KP_GOOD, KP_UNSURE, KP_BAD };

static const char *show_change(struct kp_arena *arena, double change, double base, const char *unit)
{
	if (base > 0)
		return kp_print(arena, "%+.1f%%", 100 * change / base);
	return kp_print(arena, "%s%s", change > 0 ? "+" : "", kp_show_amount(arena, change, unit));
}

/* Changes are absolute beside an absolute limit, and for a handful of events. */
static double reference_of(const struct kp_finding *finding)
{
	return (finding->limit ? finding->limit->is_relative : finding->shift.base >= 100)
		       ? finding->shift.base
		       : 0;
}

static const char *show_interval(struct kp_arena *arena, const struct kp_finding *finding)
{
	if (finding->shift.method == KP_PLAIN)
		return NULL;
	return kp_print(
		arena, "%s .. %s",
		show_change(arena, finding->shift.low, reference_of(finding), finding->unit),
		show_change(arena, finding->shift.high, reference_of(finding), finding->unit));
}

static const char *show_verdict(const struct kp_finding *finding)
{
	if (finding->limit)
		return verdicts[finding->verdict];
	if (finding->shift.method == KP_PLAIN)
		return NULL;
	return finding->shift.low > 0 ? "higher" : finding->shift.high < 0 ? "lower" : NULL;
}

static void fill_findings(struct kp_table *table, const struct kp_comparison *comparison)
{
	static const char *const titles[] = { "base", "new", "change", "99% interval", "limit" };
	struct kp_arena *arena = &table->arena;

	kp_table_column(table, "event", KP_KEY | KP_SHRINKS);
	kp_each_in(title, titles, KP_LENGTH(titles))
		kp_table_column(table, *title, KP_RIGHT);
	kp_table_column(table, "verdict", KP_LEFT);
	kp_each(finding, &comparison->findings) {
		kp_table_cell(table, KP_NORMAL, finding->event);
		kp_table_cell(table, KP_NORMAL,
			      kp_show_amount(arena, finding->shift.base, finding->unit));
		kp_table_cell(table, KP_NORMAL,
			      kp_show_amount(arena, finding->shift.changed, finding->unit));
		kp_table_cell(table, KP_BOLD,
			      show_change(arena, finding->shift.estimate, reference_of(finding),
					  finding->unit));
		kp_table_cell(table, KP_DIM, show_interval(arena, finding));
		kp_table_cell(table, KP_NORMAL, finding->limit ? finding->limit->text : NULL);
		kp_table_cell(table, finding->limit ? verdict_styles[finding->verdict] : KP_DIM,
			      show_verdict(finding));
	}
}

static void fill_movers(struct kp_table *table, const struct kp_comparison *comparison)
{
	struct kp_arena *arena = &table->arena;

	kp_table_column(table, "what moved", KP_KEY | KP_SHRINKS);
	kp_table_column(table, "event", KP_SHRINKS);
	kp_table_column(table, "base", KP_RIGHT);
	kp_table_column(table, "new", KP_RIGHT);
	kp_table_column(table, "change", KP_RIGHT);
	kp_each(mover, &comparison->movers) {
		const char *unit = mover->finding->unit;

		kp_table_cellf(table, KP_NORMAL, "%s %s", mover->is_region ? "region" : "thread",
			       mover->name);
		kp_table_cell(table, KP_DIM, mover->finding->event);
		kp_table_cell(table, KP_NORMAL,
			      isnan(mover->base) ? "-" : kp_show_amount(arena, mover->base, unit));
		kp_table_cell(table, KP_NORMAL,
			      isnan(mover->changed) ? "-"
						    : kp_show_amount(arena, mover->changed, unit));
		kp_table_cell(table, KP_BOLD,
			      isnan(mover->base) ? "new"
			      : isnan(mover->changed)
				      ? "gone"
				      : show_change(arena, mover->changed - mover->base,
						    mover->base, unit));
	}
}

static const char *show_method(struct kp_arena *arena, const struct kp_comparison *comparison)
{
	const size_t nr_base = comparison->sides[0].catalog->nr_rounds,
		     nr_new = comparison->sides[1].catalog->nr_rounds;

	if (KP_MIN(nr_base, nr_new) == 1)
		return "A side has a single run, so this is a plain comparison that cannot tell "
		       "noise from change.";
	return kp_print(arena, "Medians of %zu and %zu runs.", nr_base, nr_new);
}

static void put_sentence(const struct kp_terminal *terminal, bool as_markdown, enum kp_style style,
			 const char *text)
{
	KP_CLEANUP(kp_arena_deinit) struct kp_arena arena = { 0 };

	if (!as_markdown) {
		kp_put_line(terminal, style, "%s", text);
		return;
	}
	fputs("- ", terminal->file);
	kp_put_markdown(terminal->file, kp_printable(&arena, text));
	fputc('\n', terminal->file);
}

void kp_comparison_print(const struct kp_comparison *comparison, const struct kp_terminal *terminal,
			 bool as_markdown)
{
	KP_AUTO_TABLE findings = { 0 };
	KP_AUTO_TABLE movers = { 0 };
	struct kp_arena *arena = &findings.arena;
	const char *outcome = !comparison->has_limits		   ? "no limit was set"
			      : comparison->verdict == KP_EXCEEDED ? "a limit was exceeded"
								   : verdicts[comparison->verdict];

	fill_findings(&findings, comparison);
	fill_movers(&movers, comparison);
	if (as_markdown) {
		fprintf(terminal->file, "### kpshim: %s\n", outcome);
		kp_table_markdown(&findings, terminal->file);
		kp_table_markdown(&movers, terminal->file);
	} else {
		kp_put_line(terminal,
			    comparison->has_limits ? verdict_styles[comparison->verdict] : KP_BOLD,
			    "Result: %s", outcome);
		kp_table_print(&findings, terminal);
		kp_table_print(&movers, terminal);
	}
	fputc('\n', terminal->file);
	put_sentence(terminal, as_markdown, KP_DIM, show_method(arena, comparison));
	kp_each(finding, &comparison->findings)
		if (finding->advice)
			put_sentence(terminal, as_markdown, KP_UNSURE,
				     kp_print(arena, "%s: %s", finding->event, finding->advice));
	kp_each_in(warning, comparison->warnings.items,
		   as_markdown ? comparison->warnings.length : 0)
		put_sentence(terminal, true, KP_UNSURE, kp_print(arena, "Warning: %s", *warning));
}

static json_t *real_or_null(double number)
{
	return isfinite(number) ? json_real(number) : json_null();
}

static json_t *finding_json(const struct kp_finding *finding)
{
	static const char *const methods[] = { "plain", "welch", "ranks" };
	const struct kp_shift *shift = &finding->shift;
	const struct kp_limit *limit = finding->limit;

	return json_pack("{soss?sfsfsfsosssososs?soss?}", "event", kp_json_text(finding->event),
			 "unit", finding->unit, "base", shift->base, "new", shift->changed,
			 "change", shift->estimate, "change_percent",
			 real_or_null(100 * shift->estimate / shift->base), "method",
			 methods[shift->method], "interval",
			 shift->method == KP_PLAIN ? json_null()
						   : json_pack("[ff]", shift->low, shift->high),
			 "limit", kp_json_text(limit ? limit->text : NULL), "verdict",
			 limit ? verdicts[finding->verdict] : NULL, "runs_needed",
			 finding->runs_needed ? json_integer((json_int_t)finding->runs_needed)
					      : json_null(),
			 "advice", finding->advice);
}

static json_t *side_json(const struct kp_side *side)
{
	return json_pack("{sosIsI}", "path", kp_json_text(side->path), "nr_runs",
			 (json_int_t)side->catalog->nr_runs, "nr_processes",
			 (json_int_t)side->catalog->nr_processes);
}

json_t *kp_comparison_json(const struct kp_comparison *comparison)
{
	json_t *findings = json_array(), *movers = json_array(), *warnings = json_array();

	kp_each(finding, &comparison->findings)
		json_array_append_new(findings, finding_json(finding));
	kp_each(mover, &comparison->movers)
		json_array_append_new(movers, json_pack("{sssosososo}", "kind",
							mover->is_region ? "region" : "thread",
							"name", kp_json_text(mover->name), "event",
							kp_json_text(mover->finding->event), "base",
							real_or_null(mover->base), "new",
							real_or_null(mover->changed)));
	kp_each(warning, &comparison->warnings)
		json_array_append_new(warnings, kp_json_text(*warning));
	return json_pack("{sssiss?sososososo}", "format", "kpshim-comparison", "version", 1,
			 "verdict", comparison->has_limits ? verdicts[comparison->verdict] : NULL,
			 "base", side_json(&comparison->sides[0]), "new",
			 side_json(&comparison->sides[1]), "events", findings, "moved", movers,
			 "warnings", warnings);
}
