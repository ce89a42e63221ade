#include "formats/comparison/cells.h"

#include "core/gate/movers.h"
#include "formats/shorten.h"

#include <math.h>

const char *const kp_verdict_names[] = { "within the limit", "inconclusive", "exceeded" };
static const enum kp_style verdict_styles[] = { KP_GOOD, KP_UNSURE, KP_BAD };

const char *kp_standing_name(const struct kp_comparison *comparison)
{
	static const char *const names[] = { [KP_NEW] = "new",
					     [KP_REMOVED] = "removed",
					     [KP_NOT_RUN] = "not run",
					     [KP_FAILED] = "failed" };

	return comparison->has_limits ? kp_verdict_names[comparison->verdict]
				      : names[comparison->standing];
}

enum kp_style kp_standing_style(const struct kp_comparison *comparison)
{
	static const enum kp_style styles[] = {
		[KP_COMPARED] = KP_BOLD,  [KP_MEASURED] = KP_BOLD,  [KP_NEW] = KP_ACCENT,
		[KP_REMOVED] = KP_UNSURE, [KP_NOT_RUN] = KP_UNSURE, [KP_FAILED] = KP_BAD
	};

	return comparison->has_limits ? verdict_styles[comparison->verdict]
				      : styles[comparison->standing];
}

const char *kp_benchmark_label(const struct kp_comparison *comparison)
{
	return comparison->name ? comparison->name : "(unnamed)";
}

bool kp_needs_a_look(const struct kp_comparison *comparison)
{
	return comparison->standing > KP_MEASURED || comparison->verdict != KP_WITHIN;
}

const char *kp_gate_outcome(struct kp_arena *arena, const struct kp_gate *gate,
			    enum kp_style *style)
{
	static const char *const order[] = { "failed",	"exceeded", "inconclusive",    "not run",
					     "removed", "new",	    "within the limit" };
	const char *text = "";

	*style = gate->nr_failed || gate->failure ? KP_BAD
		 : gate->has_verdict		  ? verdict_styles[gate->verdict]
						  : KP_BOLD;
	kp_each_in(name, order, KP_LENGTH(order)) {
		size_t number = 0;

		kp_each(comparison, &gate->benchmarks)
			number += kp_equal(kp_standing_name(comparison), *name);
		if (number)
			text = kp_print(arena, "%s, %s %s", text,
					*text ? kp_print(arena, "%zu", number)
					      : kp_show_number_of(arena, number, "benchmark"),
					*name);
	}
	if (gate->failure)
		return kp_print(arena, "a limit could not be applied%s", text);
	return *text ? text + 2
		     : kp_print(arena, "%s %s",
				kp_show_number_of(arena, gate->benchmarks.length, "benchmark"),
				gate->terms.paths[0] ? "compared, with no limit" : "measured");
}

const char *kp_gate_method(struct kp_arena *arena, const struct kp_gate *gate)
{
	const char *simulated = "", *timed = "";

	kp_each(comparison, &gate->benchmarks) {
		kp_each(finding, &comparison->findings) {
			if (finding->is_exact)
				simulated = " Simulated counts are of user space.";
			else if (finding->shift.method == KP_PAIRS)
				timed = " Timed runs were made and judged in pairs.";
			else if (finding->shift.method == KP_PLAIN &&
				 comparison->standing == KP_COMPARED)
				timed = " Where a side has a single timed run, noise cannot be "
					"told from change.";
		}
	}
	return kp_print(arena, "Each row has the event that %s.%s%s",
			gate->has_verdict || gate->nr_failed ? "decides it" : "best shows its work",
			simulated, timed);
}

static const char *show_value(struct kp_arena *arena, double amount, const char *unit,
			      bool is_exact)
{
	if (isnan(amount))
		return "-";
	if (!is_exact || fabs(amount) >= 0x1p63)
		return kp_show_amount(arena, amount, unit);
	return kp_print(arena, "%s%s", amount <= -0.5 ? "-" : "",
			kp_show_exact(arena, (uint64_t)round(fabs(amount))));
}

static const char *show_change(struct kp_arena *arena, double change, double base, const char *unit,
			       bool is_exact)
{
	const double steps = is_exact ? 1000 : 10;

	/* Adding 0 turns -0 into +0. */
	if (base > 0)
		return kp_print(arena, "%+.*f%%", is_exact ? 3 : 1,
				round(100 * change / base * steps) / steps + 0.0);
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

static const char *show_interval(struct kp_arena *arena, const struct kp_finding *finding)
{
	const struct kp_shift *shift = &finding->shift;

	if (shift->method == KP_PLAIN || shift->method == KP_RANGE || !isfinite(shift->high))
		return NULL;
	return kp_print(arena, "%s .. %s",
			show_change(arena, shift->low, reference_of(finding), finding->unit,
				    finding->is_exact),
			show_change(arena, shift->high, reference_of(finding), finding->unit,
				    finding->is_exact));
}

const char *kp_finding_verdict(const struct kp_finding *finding)
{
	if (finding->limit)
		return kp_verdict_names[finding->verdict];
	if (finding->shift.method == KP_PLAIN && !finding->is_exact)
		return NULL;
	return finding->shift.low > 0 ? "higher" : finding->shift.high < 0 ? "lower" : NULL;
}

/* A count of 0.4 would read 0, beside a change that it cannot explain. */
static const char *show_level(struct kp_arena *arena, const struct kp_finding *finding,
			      double amount)
{
	return kp_equal(finding->unit, "count") && amount < 100 && amount != floor(amount)
		       ? kp_print(arena, "%.1f", amount)
		       : show_value(arena, amount, finding->unit, finding->is_exact);
}

static const char *show_own_change(struct kp_arena *arena, const struct kp_finding *finding,
				   bool in_full)
{
	const struct kp_shift *shift = &finding->shift;
	const double reference = finding->is_exact && in_full ? shift->base : reference_of(finding);

	if (isnan(shift->estimate) || (finding->is_exact && in_full && shift->base == 0))
		return NULL;
	if (reference == 0 && kp_equal(finding->unit, "count") && fabs(shift->estimate) < 100 &&
	    shift->estimate != floor(shift->estimate))
		return kp_print(arena, "%+.1f", shift->estimate);
	return show_change(arena, shift->estimate, reference, finding->unit, finding->is_exact);
}

void kp_finding_columns(struct kp_table *table, bool has_base)
{
	const char *const titles[] = { "base",	       has_base ? "new" : "median",
				       "difference",   "change",
				       "99% interval", "limit" };

	kp_each_in(title, titles, KP_LENGTH(titles))
		kp_table_column(table, *title, KP_RIGHT);
}

void kp_finding_cells(struct kp_table *table, const struct kp_finding *finding, bool in_full)
{
	struct kp_arena *arena = &table->arena;
	const struct kp_shift *shift = &finding->shift;

	kp_table_cell(table, KP_NORMAL,
		      isnan(shift->base) ? NULL : show_level(arena, finding, shift->base));
	kp_table_cell(table, KP_NORMAL,
		      isnan(shift->changed) ? NULL : show_level(arena, finding, shift->changed));
	kp_table_cell(table, KP_BOLD,
		      finding->is_exact && in_full && !isnan(shift->estimate)
			      ? show_change(arena, shift->estimate, 0, finding->unit, true)
			      : NULL);
	kp_table_cell(table, KP_BOLD, show_own_change(arena, finding, in_full));
	kp_table_cell(table, KP_DIM, show_interval(arena, finding));
	kp_table_cell(table, KP_NORMAL, finding->limit ? finding->limit->text : NULL);
}

void kp_fill_findings(struct kp_table *table, const struct kp_comparison *comparison)
{
	kp_table_column(table, "event", KP_KEY | KP_SHRINKS);
	kp_finding_columns(table, comparison->standing != KP_MEASURED);
	kp_table_column(table, "verdict", KP_LEFT);
	kp_each(finding, &comparison->findings) {
		kp_table_cell(table, KP_NORMAL, finding->label);
		kp_finding_cells(table, finding, true);
		kp_table_cell(table, finding->limit ? verdict_styles[finding->verdict] : KP_DIM,
			      kp_finding_verdict(finding));
	}
}

static void add_mover(struct kp_table *table, const struct kp_mover *mover)
{
	struct kp_arena *arena = &table->arena;
	const struct kp_finding *total = mover->total;
	const double change = kp_mover_change(mover), values[] = { mover->base, mover->changed };

	if (mover->kind == KP_BY_FUNCTION && mover->has_symbol)
		kp_table_function(
			table, KP_NORMAL, "function ",
			kp_shorten_function(arena, kp_printable(arena, mover->name), 300));
	else
		kp_table_cellf(table, KP_NORMAL, "%s %.300s", kp_grouping_names[mover->kind],
			       mover->module && !mover->has_symbol ? KP_NO_SYMBOL : mover->name);
	kp_table_cell(table, KP_DIM, mover->module);
	kp_table_cell(table, KP_DIM, total->event);
	kp_each_in(value, values, 2)
		kp_table_cell(
			table, KP_NORMAL,
			isnan(*value) && mover->at_most > 0
				? kp_print(arena, "<=%s",
					   show_value(arena, mover->at_most, total->unit, true))
				: show_level(arena, total, *value));
	kp_table_cell(table, KP_BOLD,
		      total->is_exact && mover->at_most == 0
			      ? show_change(arena, change, 0, total->unit, true)
			      : NULL);
	if (isnan(mover->base) || isnan(mover->changed))
		kp_table_cell(table, KP_BOLD,
			      mover->at_most > 0   ? (change > 0 ? "grew" : "shrank")
			      : isnan(mover->base) ? "new"
						   : "gone");
	else
		kp_table_cell(table, KP_BOLD,
			      total->is_exact && mover->base == 0
				      ? NULL
				      : show_change(arena, change, mover->base, total->unit,
						    total->is_exact));
}

void kp_fill_movers(struct kp_table *table, const struct kp_comparison *comparison, size_t most)
{
	static const char *const titles[] = { "base", "new", "difference", "change" };

	kp_table_column(table, "what moved", KP_KEY | KP_SHRINKS | KP_LONG);
	kp_table_column(table, "module", KP_SHRINKS);
	kp_table_column(table, "event", KP_SHRINKS);
	kp_each_in(title, titles, KP_LENGTH(titles))
		kp_table_column(table, *title, KP_RIGHT);
	kp_each_in(mover, comparison->movers.items, KP_MIN(comparison->movers.length, most))
		add_mover(table, mover);
}

void kp_benchmark_columns(struct kp_table *table, const struct kp_gate *gate)
{
	kp_table_column(table, "benchmark", KP_KEY | KP_SHRINKS);
	kp_table_column(table, "event", KP_SHRINKS);
	kp_finding_columns(table, gate->terms.paths[0]);
	kp_table_column(table, "runs", KP_RIGHT | KP_SPARE);
	kp_table_column(table, "verdict", KP_LEFT);
}

void kp_benchmark_cells(struct kp_table *table, const struct kp_comparison *comparison)
{
	static const struct kp_finding nothing = {
		.shift = { .base = NAN, .changed = NAN, .estimate = NAN }
	};
	const struct kp_finding *finding = kp_deciding_finding(comparison);
	const char *standing = kp_standing_name(comparison);

	finding = finding ? finding : &nothing;
	kp_table_cellf(table, KP_NORMAL, "%.200s", kp_benchmark_label(comparison));
	kp_table_cell(table, KP_NORMAL, finding->label);
	kp_finding_cells(table, finding, false);
	kp_table_cell(table, KP_DIM,
		      finding->shift.nr_runs
			      ? kp_print(&table->arena, "%zu", finding->shift.nr_runs)
			      : NULL);
	kp_table_cell(table, standing ? kp_standing_style(comparison) : KP_DIM,
		      standing ? standing : kp_finding_verdict(finding));
}

const char *kp_comparison_line(struct kp_arena *arena, const struct kp_comparison *comparison)
{
	const struct kp_finding *finding = kp_deciding_finding(comparison);
	const char *standing = kp_standing_name(comparison);

	if (!finding)
		return standing ? standing : "nothing was counted";

	const char *change = show_own_change(arena, finding, false);

	return kp_print(arena, "%s %s in %s%s%s", finding->label,
			change ? change : show_level(arena, finding, finding->shift.changed),
			kp_show_number_of(arena, finding->shift.nr_runs, "run"),
			standing ? ", " : "", standing ? standing : "");
}

void kp_put_sentence(const struct kp_terminal *terminal, bool as_markdown, enum kp_style style,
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

void kp_put_remarks(const struct kp_comparison *comparison, const struct kp_terminal *terminal,
		    bool as_markdown)
{
	KP_CLEANUP(kp_arena_deinit) struct kp_arena arena = { 0 };

	if (comparison->failure)
		kp_put_sentence(terminal, as_markdown, KP_BAD, comparison->failure);
	if (comparison->nr_unlisted)
		kp_put_sentence(terminal, as_markdown, KP_DIM,
				kp_print(&arena, "%zu more moved by less; --top all lists them.",
					 comparison->nr_unlisted));
	kp_each(finding, &comparison->findings)
		if (finding->advice)
			kp_put_sentence(
				terminal, as_markdown, KP_UNSURE,
				kp_print(&arena, "%s: %s", finding->label, finding->advice));
	kp_each_in(warning, comparison->warnings.items,
		   (as_markdown ? comparison->warnings.length : 0))
		kp_put_sentence(terminal, true, KP_UNSURE,
				kp_print(&arena, "Warning: %s", *warning));
}
