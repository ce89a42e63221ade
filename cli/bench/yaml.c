#include "cli/bench/yaml.h"

#include <errno.h>
#include <string.h>

#define MAX_SIZE (1 << 20)
#define MAX_DEPTH 32
#define MAX_ANCHORS 2000
#define MAX_MEMBERS 1000

void kp_yaml_refuse(struct kp_yaml *yaml, size_t line, const char *format, ...)
{
	va_list args;

	if (yaml->failed)
		return;
	yaml->failed = true;
	va_start(args, format);
	kp_describe(yaml->err, "%s%s: %s", yaml->path,
		    line ? kp_print(&kp_scratch, ":%zu", line) : "",
		    kp_vprint(&kp_scratch, format, args));
	va_end(args);
}

size_t kp_yaml_line(const yaml_node_t *node)
{
	return node->start_mark.line + 1;
}

static void refuse_syntax(struct kp_yaml *yaml, const yaml_parser_t *parser,
			  const unsigned char *text)
{
	size_t line = parser->problem_mark.line + 1;

	for (size_t i = 0; parser->error == YAML_READER_ERROR && i < parser->problem_offset; i++)
		line += text[i] == '\n';
	kp_yaml_refuse(yaml, line, "invalid YAML: %s%s%s",
		       parser->problem ? parser->problem : "out of memory",
		       parser->context ? kp_print(&kp_scratch, " %s from line %zu", parser->context,
						  parser->context_mark.line + 1)
				       : "",
		       parser->error == YAML_READER_ERROR   ? "; save the file as UTF-8"
		       : strstr((const char *)text, "\n\t") ? "; indent with spaces, not tabs"
							    : "");
}

/* libyaml's time grows with the square of the depth, and of the anchors. */
static void check_shape(struct kp_yaml *yaml, yaml_parser_t *parser, const unsigned char *text)
{
	size_t depth = 0, nr_anchors = 0, nr_documents = 0;
	yaml_event_t event;

	for (bool has_ended = false; !has_ended && !yaml->failed; yaml_event_delete(&event)) {
		if (!yaml_parser_parse(parser, &event)) {
			refuse_syntax(yaml, parser, text);
			return;
		}

		const size_t line = event.start_mark.line + 1;
		const bool opens = event.type == YAML_SEQUENCE_START_EVENT ||
				   event.type == YAML_MAPPING_START_EVENT;

		depth += opens;
		depth -= event.type == YAML_SEQUENCE_END_EVENT ||
			 event.type == YAML_MAPPING_END_EVENT;
		/* The anchor comes first in each of these. */
		nr_anchors +=
			(opens || event.type == YAML_SCALAR_EVENT) && event.data.scalar.anchor;
		nr_documents += event.type == YAML_DOCUMENT_START_EVENT;
		has_ended = event.type == YAML_STREAM_END_EVENT;
		if (depth > MAX_DEPTH || nr_anchors > MAX_ANCHORS)
			kp_yaml_refuse(yaml, line, "a suite may have %d levels and %d anchors",
				       MAX_DEPTH, MAX_ANCHORS);
		if (nr_documents > 1 && event.type != YAML_DOCUMENT_START_EVENT && opens)
			kp_yaml_refuse(yaml, line,
				       "this is a second YAML document, and a suite is one");
	}
}

yaml_node_t *kp_yaml_load(struct kp_yaml *yaml)
{
	unsigned char *text = kp_arena_alloc(&kp_scratch, MAX_SIZE + 2);
	FILE *file = fopen(yaml->path, "re");
	const size_t size = file ? fread(text, 1, MAX_SIZE + 1, file) : 0;
	yaml_parser_t parser;

	if (!file || ferror(file))
		kp_yaml_refuse(yaml, 0, "%s", strerror(errno));
	if (file)
		fclose(file);
	if (size > MAX_SIZE)
		kp_yaml_refuse(yaml, 0, "it is larger than 1 MiB, the limit for a suite");
	for (int pass = 0; pass < 2 && !yaml->failed; pass++) {
		yaml_parser_initialize(&parser);
		yaml_parser_set_input_string(&parser, text, size);
		if (!pass)
			check_shape(yaml, &parser, text);
		else if (!yaml_parser_load(&parser, &yaml->document))
			refuse_syntax(yaml, &parser, text);
		yaml_parser_delete(&parser);
	}
	if (!yaml->failed && !yaml_document_get_root_node(&yaml->document))
		kp_yaml_refuse(yaml, 0, "the file is empty, and a suite needs 'benchmarks'");
	return yaml->failed ? NULL : yaml_document_get_root_node(&yaml->document);
}

bool kp_yaml_is_null(const yaml_node_t *node)
{
	if (node->type != YAML_SCALAR_NODE || node->data.scalar.style != YAML_PLAIN_SCALAR_STYLE)
		return false;

	const char *text = (const char *)node->data.scalar.value;

	return !*text || kp_equal(text, "~") || kp_equal_any_case(text, "null");
}

char *kp_yaml_text(struct kp_yaml *yaml, const yaml_node_t *node, const char *key)
{
	const char *text =
		node->type == YAML_SCALAR_NODE ? (const char *)node->data.scalar.value : NULL;

	if (!text)
		kp_yaml_refuse(yaml, kp_yaml_line(node),
			       "'%s' takes a single value here; quote text that has ': ', or "
			       "starts with [ or {",
			       key);
	else if (strlen(text) != node->data.scalar.length)
		kp_yaml_refuse(yaml, kp_yaml_line(node), "'%s' has a NUL character", key);
	return kp_arena_copy(&kp_scratch, text && !yaml->failed ? text : "");
}

/* Gives what the mapping merges, or NULL. */
static const yaml_node_t *add_members(struct kp_yaml *yaml, const yaml_node_t *node,
				      const char *key, bool minds_case,
				      struct kp_yaml_members *members)
{
	const yaml_node_t *merged = NULL;

	if (node->type != YAML_MAPPING_NODE) {
		if (!kp_yaml_is_null(node))
			kp_yaml_refuse(yaml, kp_yaml_line(node),
				       "%s is a mapping, with lines such as 'key: value'", key);
		return NULL;
	}
	if (node->data.mapping.pairs.top - node->data.mapping.pairs.start > MAX_MEMBERS)
		kp_yaml_refuse(yaml, kp_yaml_line(node), "a mapping may have %d keys", MAX_MEMBERS);
	for (const yaml_node_pair_t *pair = node->data.mapping.pairs.start;
	     pair < node->data.mapping.pairs.top && !yaml->failed; pair++) {
		const yaml_node_t *name = yaml_document_get_node(&yaml->document, pair->key);
		const struct kp_yaml_member member = {
			kp_trim(kp_yaml_text(yaml, name, "a key")), kp_yaml_line(name),
			yaml_document_get_node(&yaml->document, pair->value)
		};

		kp_each(other, members)
			if ((minds_case ? kp_equal : kp_equal_any_case)(other->key, member.key))
				kp_yaml_refuse(yaml, member.line,
					       "'%.100s' is set twice, also in line %zu",
					       member.key, other->line);
		if (kp_equal(member.key, "<<"))
			merged = member.value;
		else
			*kp_push(&kp_scratch, members) = member;
	}
	return merged;
}

struct kp_yaml_members kp_yaml_members(struct kp_yaml *yaml, const yaml_node_t *node,
				       const char *key, bool minds_case)
{
	struct kp_yaml_members own = { 0 }, all = { 0 };
	const yaml_node_t *merged = add_members(yaml, node, key, minds_case, &own);

	if (merged && add_members(yaml, merged, "what << merges", minds_case, &all))
		kp_yaml_refuse(yaml, kp_yaml_line(merged), "what << merges cannot have << itself");
	kp_each(member, &own)
		*kp_push(&kp_scratch, &all) = *member;
	return all;
}
