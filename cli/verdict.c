#include "cli/verdict.h"

#include "formats/comparison/comparison.h"
#include "formats/html/page.h"

#include <errno.h>

static void choose_kind(struct kp_terms *terms, const char *text)
{
	static const enum kp_grouping kinds[] = { KP_BY_BENCHMARK, KP_BY_PROGRAM, KP_BY_COMMAND,
						  KP_BY_THREAD,	   KP_BY_REGION,  KP_BY_FUNCTION };
	const char *names[KP_LENGTH(kinds)];

	for (size_t i = 0; i < KP_LENGTH(kinds); i++)
		names[i] = kp_grouping_names[kinds[i]];
	terms->by = kinds[kp_option_choice("--by", text, names, KP_LENGTH(names))];
	terms->has_by = true;
}

void kp_verdict_option(int option, struct kp_showing *showing, struct kp_terms *terms)
{
	if (option == 'b')
		choose_kind(terms, optarg);
	else if (option == 't')
		terms->top = kp_option_top(optarg);
	else if (option == 's')
		showing->is_strict = true;
	else if (showing->format && showing->format != option)
		kp_misuse("choose one of --json, --markdown and --html");
	else
		showing->format = option;
}

int kp_parse_limit(const char *subject, const char *text, struct kp_limit *limit,
		   struct kp_error *err)
{
	*limit = (struct kp_limit){ .subject = kp_trim(kp_arena_copy(&kp_scratch, subject)),
				    .text = kp_trim(kp_arena_copy(&kp_scratch, text)) };

	const enum kp_quantity kind = kp_parse_quantity(limit->text, &limit->amount);

	limit->is_relative = kind == KP_PERCENT;
	limit->is_time = kind == KP_DURATION;
	if (!kind)
		return kp_fail(err, -EINVAL,
			       "the limit on '%.*s' is a rise such as 5%%, 2.5%%, 1000, 10k, 4MiB "
			       "or 20ms, not '%.*s'",
			       200, limit->subject, 100, limit->text);
	return 0;
}

struct kp_reports kp_read_side(struct kp_inputs *inputs, const char *path, const char *label)
{
	inputs->catalog.keeps_rows = true;
	kp_inputs_add(inputs, path);
	kp_inputs_merge(inputs, KP_BY_THREAD);
	if (!inputs->catalog.has_final)
		kp_die("%s has no final report, and snapshots cannot be compared", path);
	kp_inputs_describe(inputs, label);
	kp_inputs_note_ongoing(inputs, NULL);
	return kp_inputs_benchmarks(inputs);
}

static void tell_of_trouble(const struct kp_gate *gate, bool is_suite)
{
	struct kp_index said = { 0 };

	kp_each(comparison, &gate->benchmarks) {
		const char *prefix = is_suite && comparison->name
					     ? kp_print(&kp_scratch, "%s: ", comparison->name)
					     : "";

		kp_each(warning, &comparison->warnings) {
			const size_t nr_said = said.keys.length;

			if (kp_index_add_text(&kp_scratch, &said, *warning) == nr_said)
				kp_tell("warning: %s%s", prefix, *warning);
		}
		if (comparison->failure)
			kp_tell("%s%s", prefix, comparison->failure);
	}
	if (gate->failure)
		kp_tell("%s", gate->failure);
}

int kp_show_verdict(const struct kp_gate *gate, const struct kp_showing *showing)
{
	const struct kp_terminal terminal = kp_terminal_of(stdout);
	const struct kp_comparison *first = gate->benchmarks.items;
	const bool is_suite = showing->is_suite || gate->benchmarks.length > 1 ||
			      (gate->terms.has_by && gate->terms.by == KP_BY_BENCHMARK);

	tell_of_trouble(gate, is_suite);
	if (!is_suite && gate->nr_failed)
		return KP_EXIT_MISUSE;
	if (showing->format == 'J') {
		json_dumpf(kp_gate_json(gate), stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
		putchar('\n');
	} else if (showing->format == 'w') {
		kp_write_gate_page(stdout, gate, is_suite);
	} else if (!is_suite) {
		kp_comparison_print(first, &terminal, showing->format == 'm');
	} else if (showing->format == 'm') {
		kp_suite_markdown(gate, stdout);
	} else {
		kp_suite_print(gate, &terminal);
	}
	if (gate->nr_failed || gate->failure)
		return KP_EXIT_MISUSE;
	return gate->verdict >= (showing->is_strict ? KP_INCONCLUSIVE : KP_EXCEEDED)
		       ? KP_EXIT_EXCEEDED
		       : 0;
}
