/* Options and settings as people type them. */
#include "cli/cli.h"

#include <stdlib.h>
#include <string.h>

#define LONGEST_DURATION_NS 1e18

static const struct kp_command *current;

int kp_command_run(const struct kp_command *command, int argc, char **argv)
{
	current = command;
	return command->run(argc, argv);
}

void kp_misuse(const char *format, ...)
{
	va_list args;

	va_start(args, format);

	const char *text = kp_vprint(&kp_scratch, format, args);

	va_end(args);
	kp_die("%s; see 'kpshim %s --help'", text, current->name);
}

int kp_next_option(int argc, char **argv, const char *letters, const struct option *options)
{
	const int option = getopt_long(argc, argv,
				       kp_print(&kp_scratch, "%s:h%s", *letters == '+' ? "+" : "",
						letters + (*letters == '+')),
				       options, NULL);

	if (option == 'h') {
		printf("usage: kpshim %s%s", current->name, current->help);
		exit(kp_finish_stdout(0));
	}
	if (option == ':')
		kp_misuse("%s needs a value", argv[optind - 1]);
	if (option == '?' && optopt && !kp_after(argv[optind - 1], "--"))
		kp_misuse("unknown option -%c", optopt);
	if (option == '?')
		kp_misuse("unknown option %s", argv[optind - 1]);
	return option;
}

static const char *trimmed(const char *text)
{
	return kp_trim(kp_arena_copy(&kp_scratch, text));
}

uint64_t kp_option_number(const char *option, const char *text, uint64_t lowest, uint64_t highest)
{
	uint64_t number;

	if (!kp_parse_number(trimmed(text), 10, &number) || number < lowest || number > highest)
		kp_misuse("%s takes a whole number from %lu to %lu, not '%s'", option, lowest,
			  highest, text);
	return number;
}

int64_t kp_parse_duration(const char *text, int64_t bare_unit_ns)
{
	double ns = 0;
	const enum kp_quantity kind = kp_parse_quantity(text, &ns);

	/* For a time, "5m" can only be minutes. */
	if (kind == KP_MULTIPLE &&
	    (kp_ends_with(trimmed(text), "m") || kp_ends_with(trimmed(text), "M")))
		ns *= 60e9 / 1e6;
	else if (kind == KP_BARE)
		ns *= (double)bare_unit_ns;
	else if (kind != KP_DURATION)
		ns = 0;
	return ns < (double)KP_MS || ns > LONGEST_DURATION_NS ? 0 : (int64_t)ns;
}

int64_t kp_option_duration(const char *option, const char *text, int64_t bare_unit_ns)
{
	const int64_t ns = kp_parse_duration(text, bare_unit_ns);

	if (!ns)
		kp_misuse("%s takes a time of at least 1ms, such as 100ms, 10s or 5min, not '%s'",
			  option, text);
	return ns;
}

const char *kp_join_words(const char *const *words, size_t nr_words, const char *conjunction)
{
	const char *all = nr_words ? words[0] : "";

	for (size_t i = 1; i < nr_words; i++)
		all = i + 1 < nr_words
			      ? kp_print(&kp_scratch, "%s, %s", all, words[i])
			      : kp_print(&kp_scratch, "%s %s %s", all, conjunction, words[i]);
	return all;
}

size_t kp_option_choice(const char *option, const char *text, const char *const *choices,
			size_t nr_choices)
{
	for (size_t i = 0; i < nr_choices; i++)
		if (kp_equal_any_case(trimmed(text), choices[i]))
			return i;
	kp_die("%s takes %s, not '%s'", option, kp_join_words(choices, nr_choices, "or"), text);
}

enum kp_grouping kp_option_grouping(const char *text)
{
	const char *comma = strchr(text, ',');

	if (comma)
		text = kp_print(&kp_scratch, "%s,%s",
				trimmed(kp_print(&kp_scratch, "%.*s", (int)(comma - text), text)),
				trimmed(comma + 1));
	return (enum kp_grouping)kp_option_choice("--by", text, kp_grouping_names, KP_NR_GROUPINGS);
}

const char *kp_option_name(const char *text)
{
	if (!*trimmed(text))
		kp_misuse("--name is empty");
	return trimmed(text);
}

size_t kp_option_top(const char *text)
{
	return kp_equal_any_case(trimmed(text), "all")
		       ? SIZE_MAX
		       : kp_option_number("--top", text, 1, INT32_MAX);
}

size_t kp_option_event(const char *option, const char *text, const struct kp_report *report)
{
	const size_t event = text ? kp_report_find_event(report, trimmed(text)) : KP_NOT_FOUND;

	if (text && (event == KP_NOT_FOUND || !report->totals[event].known))
		kp_die("%s: these reports have no count of '%s'", option, text);
	return event;
}

const char *kp_setting(const char *name)
{
	const char *value = getenv(name);
	static struct kp_index values;
	char copy[1 << 15];

	kp_format(copy, sizeof(copy), "%s", value ? value : "");
	value = kp_trim(copy);
	return *value ? kp_intern(&kp_scratch, &values, value) : NULL;
}
