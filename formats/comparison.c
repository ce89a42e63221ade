#include "formats/comparison.h"

#include "formats/json/json.h"
#include "formats/table.h"
#include "formats/units.h"

#include <math.h>

static const char *const verdicts[] = { "within the limit", "inconclusive", "exceeded" };
static const enum kp_style verdict_styles[] = { KP_GOOD, KP_UNSURE, KP_BAD };

static const char *show_value(struct kp_arena *arena, double amount, const char *unit,
			      bool is_exact)
{
	if (!is_exact || fabs(amount) >= 0x1p63)
		return kp_show_amount(arena, amount, unit);
	return kp_print(arena, "%s%s", amount <= -0.5 ? "-" : "",
			kp_show_exact(arena, (uint64_t)round(fabs(amount))));
}

static const char *show_change(struct kp_arena *arena, double change, double base, const char *unit,
			       bool is_exact)
{
	if (base > 0)
		return kp_print(arena, "%+.*f%%", is_exact ? 3 : 1, 100 * change / base);
	return kp_print(arena, "%s%s", change > 0 ? "+" : "",
			show_value(arena, change, unit, is_exact));
}

/* Changes are absolute beside an absolute limit, and for a handful of events. */
static double reference_of(const struct kp_finding *finding)
{
	return (finding->limit ? finding->limit->is_relative : finding->shift.base >= 100)
		       ? finding->shift.base
		       : 0;
}

static const char *show_interval(struct kp_arena *arena, const struct kp_finding *finding,
				 bool is_exact)
{
	const struct kp_shift *shift = &finding->shift;

	if (shift->method == KP_PLAIN || (is_exact && shift->low == shift->high))
		return NULL;
	return kp_print(
		arena, "%s .. %s",
		show_change(arena, shift->low, reference_of(finding), finding->unit, is_exact),
		show_change(arena, shift->high, reference_of(finding), finding->unit, is_exact));
}

static const char *show_verdict(const struct kp_finding *finding, bool is_exact)
{
	if (finding->limit)
		return verdicts[finding->verdict];
	if (finding->shift.method == KP_PLAIN && !is_exact)
		return NULL;
	return finding->shift.low > 0 ? "higher" : finding->shift.high < 0 ? "lower" : NULL;
}

/* Exact counts get the difference in full, and its percentage beside it. */
static void add_amounts(struct kp_table *table, const struct kp_finding *finding,
			const struct kp_shift *shift, double reference, bool is_exact)
{
	struct kp_arena *arena = &table->arena;
	const char *unit = finding->unit;
	const char *fate = isnan(shift->base) ? "new" : isnan(shift->changed) ? "gone" : NULL;

	kp_table_cell(table, KP_NORMAL,
		      isnan(shift->base) ? "-" : show_value(arena, shift->base, unit, is_exact));
	kp_table_cell(table, KP_NORMAL,
		      isnan(shift->changed) ? "-"
					    : show_value(arena, shift->changed, unit, is_exact));
	kp_table_cell(table, KP_BOLD,
		      is_exact ? show_change(arena, shift->estimate, 0, unit, true) : NULL);
	if (fate || (is_exact && shift->base == 0))
		kp_table_cell(table, KP_BOLD, fate);
	else
		kp_table_cell(table, KP_BOLD,
			      show_change(arena, shift->estimate,
					  is_exact ? shift->base : reference, unit, is_exact));
}

static void add_amount_columns(struct kp_table *table)
{
	static const char *const titles[] = { "base", "new", "difference", "change" };

	kp_each_in(title, titles, KP_LENGTH(titles))
		kp_table_column(table, *title, KP_RIGHT);
}

static void fill_findings(struct kp_table *table, const struct kp_comparison *comparison)
{
	const bool is_exact = comparison->is_exact;

	kp_table_column(table, "event", KP_KEY | KP_SHRINKS);
	add_amount_columns(table);
	kp_table_column(table, "99% interval", KP_RIGHT);
	kp_table_column(table, "limit", KP_RIGHT);
	kp_table_column(table, "verdict", KP_LEFT);
	kp_each(finding, &comparison->findings) {
		kp_table_cell(table, KP_NORMAL, finding->event);
		add_amounts(table, finding, &finding->shift, reference_of(finding), is_exact);
		kp_table_cell(table, KP_DIM, show_interval(&table->arena, finding, is_exact));
		kp_table_cell(table, KP_NORMAL, finding->limit ? finding->limit->text : NULL);
		kp_table_cell(table, finding->limit ? verdict_styles[finding->verdict] : KP_DIM,
			      show_verdict(finding, is_exact));
	}
}

static void fill_movers(struct kp_table *table, const struct kp_comparison *comparison)
{
	kp_table_column(table, "what moved",
			KP_KEY | KP_SHRINKS | (comparison->is_exact ? KP_LONG : 0));
	kp_table_column(table, "module", KP_SHRINKS);
	kp_table_column(table, "event", KP_SHRINKS);
	add_amount_columns(table);
	kp_each(mover, &comparison->movers) {
		const struct kp_shift shift = { .base = mover->base,
						.changed = mover->changed,
						.estimate = fmax(mover->changed, 0) -
							    fmax(mover->base, 0) };

		kp_table_cellf(table, KP_NORMAL, "%s %s", kp_mover_kind_names[mover->kind],
			       mover->module && !mover->has_symbol ? KP_NO_SYMBOL : mover->name);
		kp_table_cell(table, KP_DIM, mover->module);
		kp_table_cell(table, KP_DIM, mover->finding->event);
		add_amounts(table, mover->finding, &shift, mover->base, comparison->is_exact);
	}
}

static const char *show_method(struct kp_arena *arena, const struct kp_comparison *comparison)
{
	const size_t nr_base = comparison->sides[0].catalog->nr_rounds,
		     nr_new = comparison->sides[1].catalog->nr_rounds;
	const char *simulator = comparison->sides[1].report->host.simulator;

	if (comparison->is_exact)
		return kp_print(
			arena, "Simulated counts of user space%s%s.%s", simulator ? ", from " : "",
			simulator ? simulator : "",
			KP_MAX(nr_base, nr_new) > 1
				? kp_print(arena, " Medians of %zu and %zu runs.", nr_base, nr_new)
				: "");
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
	if (comparison->nr_unlisted)
		put_sentence(terminal, as_markdown, KP_DIM,
			     kp_print(arena, "%zu more moved by less; --top all lists them.",
				      comparison->nr_unlisted));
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
	return json_pack("{sosIsIso}", "path", kp_json_text(side->path), "nr_runs",
			 (json_int_t)side->catalog->nr_runs, "nr_processes",
			 (json_int_t)side->catalog->nr_processes, "simulator",
			 kp_json_text(side->report->host.simulator));
}

static json_t *mover_json(const struct kp_mover *mover)
{
	return json_pack("{sssoso*sosososf}", "kind", kp_mover_kind_names[mover->kind], "name",
			 kp_json_text(mover->name), "module",
			 mover->kind == KP_FUNCTION_MOVER ? kp_json_text(mover->module) : NULL,
			 "event", kp_json_text(mover->finding->event), "base",
			 real_or_null(mover->base), "new", real_or_null(mover->changed), "change",
			 fmax(mover->changed, 0) - fmax(mover->base, 0));
}

json_t *kp_comparison_json(const struct kp_comparison *comparison)
{
	json_t *findings = json_array(), *movers = json_array(), *warnings = json_array();

	kp_each(finding, &comparison->findings)
		json_array_append_new(findings, finding_json(finding));
	kp_each(mover, &comparison->movers)
		json_array_append_new(movers, mover_json(mover));
	kp_each(warning, &comparison->warnings)
		json_array_append_new(warnings, kp_json_text(*warning));
	return json_pack("{sssiss?sbsososososIso}", "format", "kpshim-comparison", "version", 1,
			 "verdict", comparison->has_limits ? verdicts[comparison->verdict] : NULL,
			 "simulated", comparison->is_exact, "base",
			 side_json(&comparison->sides[0]), "new", side_json(&comparison->sides[1]),
			 "events", findings, "moved", movers, "nr_unlisted",
			 (json_int_t)comparison->nr_unlisted, "warnings", warnings);
}
