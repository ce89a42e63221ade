#include "cli/bench/suite.h"

#include "cli/bench/events.h"
#include "cli/bench/yaml.h"

#include <errno.h>
#include <string.h>

#define LONGEST_NAME 200
#define MAX_ITEMS 10000

/* The value of one key, on its way into a recipe. */
struct setting {
	struct kp_yaml *yaml;
	const struct kp_yaml_member *member;
	const struct key *key;
	void *place;
	bool is_default;
};

struct key {
	const char *name;
	void (*read)(const struct setting *setting);
	size_t offset;
	int64_t lowest, highest;
};

#define refuse(setting, ...) kp_yaml_refuse((setting)->yaml, (setting)->member->line, __VA_ARGS__)

static char *text_of(const struct setting *setting)
{
	return kp_trim(kp_yaml_text(setting->yaml, setting->member->value, setting->key->name));
}

static struct kp_strings items_of(const struct setting *setting)
{
	const yaml_node_t *list = setting->member->value;
	struct kp_strings items = { 0 };

	for (const yaml_node_item_t *item = list->data.sequence.items.start;
	     item < list->data.sequence.items.top && !setting->yaml->failed; item++) {
		kp_strings_add(&kp_scratch, &items,
			       kp_yaml_text(setting->yaml,
					    yaml_document_get_node(&setting->yaml->document, *item),
					    setting->key->name));
		if (items.length > MAX_ITEMS)
			refuse(setting, "a list may have %d items", MAX_ITEMS);
	}
	return items;
}

static void read_text(const struct setting *setting)
{
	*(const char **)setting->place =
		kp_yaml_is_null(setting->member->value) || !*text_of(setting) ? NULL
									      : text_of(setting);
}

static void read_events(const struct setting *setting)
{
	const char **list = setting->place;

	if (setting->member->value->type != YAML_SEQUENCE_NODE) {
		read_text(setting);
		return;
	}

	const struct kp_strings items = items_of(setting);

	*list = NULL;
	kp_each_in(item, items.items, KP_MIN(items.length, KP_MAX_REPORT_EVENTS))
		*list = *list ? kp_print(&kp_scratch, "%s,%s", *list, *item) : *item;
}

static void read_command(const struct setting *setting)
{
	struct kp_strings *words = setting->place;
	const yaml_node_t *value = setting->member->value;

	*words = value->type == YAML_SEQUENCE_NODE ? items_of(setting) : (struct kp_strings){ 0 };
	if (value->type == YAML_SEQUENCE_NODE || kp_yaml_is_null(value) || !*text_of(setting))
		return;
	kp_strings_add(&kp_scratch, words, "/bin/sh");
	kp_strings_add(&kp_scratch, words, "-c");
	kp_strings_add(&kp_scratch, words, text_of(setting));
}

static void read_number(const struct setting *setting)
{
	const struct key *key = setting->key;
	uint64_t number = 0;

	if (!kp_parse_number(text_of(setting), 10, &number) || number < (uint64_t)key->lowest ||
	    number > (uint64_t)key->highest)
		refuse(setting, "'%s' is a whole number from %ld to %ld, not '%.100s'", key->name,
		       key->lowest, key->highest, text_of(setting));
	*(int64_t *)setting->place = (int64_t)number;
}

static void read_switch(const struct setting *setting)
{
	static const char *const words[] = { "false", "true", "no", "yes", "off", "on", "0", "1" };
	const char *text = text_of(setting);

	for (size_t i = 0; i < KP_LENGTH(words); i++) {
		if (kp_equal_any_case(text, words[i])) {
			*(bool *)setting->place = i % 2;
			return;
		}
	}
	refuse(setting, "'%s' is true or false, not '%.100s'", setting->key->name, text);
}

static void read_duration(const struct setting *setting)
{
	const bool is_none = kp_yaml_is_null(setting->member->value) ||
			     kp_equal_any_case(text_of(setting), "none");

	*(int64_t *)setting->place = is_none ? 0 : kp_parse_duration(text_of(setting), KP_SECOND);
	if (!is_none && !*(int64_t *)setting->place)
		refuse(setting, "'%s' is a time such as 500ms, 60s or 5min, not '%.100s'",
		       setting->key->name, text_of(setting));
}

/* Lists start as the defaults' own, so each change goes to a copy. */
static void read_variables(const struct setting *setting)
{
	const struct kp_yaml_members members =
		kp_yaml_members(setting->yaml, setting->member->value, "'env'", true);
	struct kp_strings *variables = setting->place;

	variables->capacity = variables->length;
	kp_each(member, &members) {
		if (!*member->key || strchr(member->key, '='))
			kp_yaml_refuse(setting->yaml, member->line,
				       "'%.100s' cannot be a variable's name; write NAME: value",
				       member->key);
		kp_strings_addf(&kp_scratch, variables, "%s=%s", member->key,
				kp_yaml_text(setting->yaml, member->value, member->key));
	}
}

static void add_limit(const struct setting *setting, const struct kp_yaml_member *member,
		      struct kp_limits *limits)
{
	const char *text = kp_trim(kp_yaml_text(setting->yaml, member->value, member->key));
	struct kp_limited_event event;
	struct kp_limit limit;
	struct kp_error err;

	if (setting->yaml->failed || kp_equal_any_case(text, "none"))
		return;
	if (kp_parse_limit(member->key, text, &limit, &err) ||
	    kp_limited_event(limit.subject, &event, &err) ||
	    kp_check_limit_unit(&limit, event.is_time, &err))
		kp_yaml_refuse(setting->yaml, member->line, "%s", err.text);
	limit.is_shared = setting->is_default;
	*kp_push(&kp_scratch, limits) = limit;
}

static void read_limits(const struct setting *setting)
{
	const struct kp_yaml_members members =
		kp_yaml_members(setting->yaml, setting->member->value, "'limits'", false);
	struct kp_limits *limits = setting->place;

	kp_each(member, &members) {
		struct kp_limits others = { 0 };

		kp_each(limit, limits)
			if (!kp_equal_any_case(limit->subject, member->key))
				*kp_push(&kp_scratch, &others) = *limit;
		add_limit(setting, member, &others);
		*limits = others;
	}
}

#define AT(member) .offset = offsetof(struct kp_recipe, member)

/* The first two cannot be defaults. */
static const struct key keys[] = {
	{ "name", read_text, AT(name) },
	{ "run", read_command, AT(run) },
	{ "setup", read_command, AT(setup) },
	{ "prepare", read_command, AT(prepare) },
	{ "cleanup", read_command, AT(cleanup) },
	{ "stdin", read_text, AT(input) },
	{ "env", read_variables, AT(variables) },
	{ "events", read_events, AT(events) },
	{ "limits", read_limits, AT(limits) },
	{ "simulate", read_switch, AT(simulates) },
	{ "timeout", read_duration, AT(timeout_ns) },
	{ "warmup", read_number, AT(nr_warmups), 0, KP_MAX_ROUNDS },
	{ "runs", read_number, AT(nr_runs), 1, KP_MAX_ROUNDS },
	{ "exit-status", read_number, AT(exit_status), 0, 255 },
};

static void set(struct kp_yaml *yaml, const struct kp_yaml_member *member, struct kp_recipe *recipe,
		bool is_default)
{
	struct kp_nearest nearest;

	kp_nearest_init(&nearest, member->key);
	kp_nearest_offer(&nearest, is_default ? "benchmarks" : "name");
	kp_each_in(key, keys, KP_LENGTH(keys)) {
		kp_nearest_offer(&nearest, key->name);
		if (!kp_equal_any_case(key->name, member->key))
			continue;
		if (is_default && key < keys + 2)
			kp_yaml_refuse(yaml, member->line,
				       "'%s' belongs to an item of 'benchmarks'", key->name);
		key->read(&(struct setting){ yaml, member, key, (char *)recipe + key->offset,
					     is_default });
		return;
	}
	kp_yaml_refuse(yaml, member->line, "unknown key '%.100s'%s", member->key,
		       *nearest.best ? kp_print(&kp_scratch, "; did you mean '%s'?", nearest.best)
				     : "");
}

const struct kp_recipe *kp_suite_find(const struct kp_suite *suite, const char *name)
{
	kp_each(recipe, suite)
		if (name && kp_equal_any_case(recipe->name, name))
			return recipe;
	return NULL;
}

static void add_benchmark(struct kp_yaml *yaml, const yaml_node_t *node, struct kp_recipe recipe,
			  struct kp_suite *suite)
{
	const struct kp_yaml_members members = kp_yaml_members(yaml, node, "a benchmark", false);

	recipe.line = kp_yaml_line(node);
	kp_each(member, &members) {
		set(yaml, member, &recipe, false);
		recipe.line = kp_equal_any_case(member->key, "name") ? member->line : recipe.line;
	}

	const struct kp_recipe *same = kp_suite_find(suite, recipe.name);

	if (!recipe.name || !recipe.run.length)
		kp_yaml_refuse(yaml, recipe.line, "this benchmark has no '%s'",
			       recipe.name ? "run" : "name");
	else if (strlen(recipe.name) > LONGEST_NAME)
		kp_yaml_refuse(yaml, recipe.line, "a name may have %d bytes", LONGEST_NAME);
	else if (same)
		kp_yaml_refuse(yaml, recipe.line, "duplicate name '%s': line %zu has it too",
			       recipe.name, same->line);
	else if (suite->length == KP_MAX_BENCHMARKS)
		kp_yaml_refuse(yaml, recipe.line, "a suite may have %d benchmarks",
			       KP_MAX_BENCHMARKS);
	else
		*kp_push(&kp_scratch, suite) = recipe;
}

int kp_suite_read(const char *path, struct kp_suite *suite, struct kp_error *err)
{
	struct kp_yaml yaml = { .path = path, .err = err };
	const yaml_node_t *root = kp_yaml_load(&yaml), *list = NULL;
	struct kp_recipe defaults = { 0 };

	if (!root)
		return -EINVAL;

	const struct kp_yaml_members members = kp_yaml_members(&yaml, root, "a suite", false);

	kp_each(member, &members) {
		if (kp_equal_any_case(member->key, "benchmarks"))
			list = member->value;
		else
			set(&yaml, member, &defaults, true);
	}
	if (list && list->type == YAML_SEQUENCE_NODE)
		for (const yaml_node_item_t *item = list->data.sequence.items.start;
		     item < list->data.sequence.items.top && !yaml.failed; item++)
			add_benchmark(&yaml, yaml_document_get_node(&yaml.document, *item),
				      defaults, suite);
	if (!suite->length)
		kp_yaml_refuse(&yaml, kp_yaml_line(list ? list : root),
			       "a suite needs 'benchmarks': a list of items, each with a 'name' "
			       "and a 'run'");
	yaml_document_delete(&yaml.document);
	return yaml.failed ? -EINVAL : 0;
}
