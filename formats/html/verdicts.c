#include "core/report/functions.h"
#include "formats/comparison/cells.h"
#include "formats/html/hints.h"
#include "formats/json/json.h"

/* Of all benchmarks together, which is some 10 MB. */
#define MOST_STACKS 100000
#define FEWEST_STACKS 100

/* The cells of the terminal's table, by their columns' titles. */
static json_t *cells_json(const struct kp_finding *finding)
{
	KP_AUTO_TABLE table = { 0 };
	json_t *cells = json_pack("{ss?}", "verdict", kp_finding_verdict(finding));

	kp_finding_columns(&table, true);
	kp_finding_cells(&table, finding, false);
	for (size_t i = 0; i < table.columns.length; i++)
		if (table.cells.items[i].text && *table.cells.items[i].text)
			json_object_set_new(cells, table.columns.items[i].title,
					    kp_json_text(table.cells.items[i].text));
	return cells;
}

/* In the flame graph, a module goes by the name that both sides share. */
static void add_module_frames(struct kp_arena *arena, const json_t *moved)
{
	for (size_t i = 0; i < json_array_size(moved); i++) {
		json_t *mover = json_array_get(moved, i);
		const char *module = json_string_value(json_object_get(mover, "module"));

		if (module)
			json_object_set_new(
				mover, "module_frame",
				kp_json_text(kp_print(arena, "[%s]",
						      kp_lasting_module_name(arena, module))));
	}
}

static void add_to_benchmark(json_t *benchmark, const struct kp_comparison *comparison,
			     size_t most_stacks)
{
	KP_CLEANUP(kp_arena_deinit) struct kp_arena arena = { 0 };
	const json_t *findings = json_object_get(benchmark, "events");

	for (size_t i = 0; i < comparison->findings.length; i++)
		json_object_set_new(json_array_get(findings, i), "cells",
				    cells_json(&comparison->findings.items[i]));
	add_module_frames(&arena, json_object_get(benchmark, "moved"));
	if (comparison->standing == KP_COMPARED)
		json_object_set_new(benchmark, "method",
				    kp_json_text(kp_comparison_method(&arena, comparison)));
	json_object_set_new(benchmark, "profiles", kp_stack_differences(comparison, most_stacks));
}

json_t *kp_gate_hints(const struct kp_gate *gate)
{
	KP_CLEANUP(kp_arena_deinit) struct kp_arena arena = { 0 };
	const size_t length = gate->benchmarks.length;
	json_t *hints = kp_gate_json(gate);
	enum kp_style style;

	/* Each benchmark has its own. */
	json_object_del(hints, "events");
	json_object_del(hints, "moved");
	json_object_del(hints, "warnings");
	json_object_set_new(hints, "outcome", kp_json_text(kp_gate_outcome(&arena, gate, &style)));
	json_object_set_new(hints, "method", kp_json_text(kp_gate_method(&arena, gate)));
	for (size_t i = 0; i < length; i++)
		add_to_benchmark(json_array_get(json_object_get(hints, "benchmarks"), i),
				 &gate->benchmarks.items[i],
				 KP_MAX(MOST_STACKS / length, FEWEST_STACKS));
	return hints;
}
