/* A YAML file of bounded size, whose faults are told with their lines. */
#pragma once

#include "cli/cli.h"

#include <yaml.h>

struct kp_yaml {
	const char *path;
	struct kp_error *err;
	bool failed; /* only the first fault is kept */
	yaml_document_t document;
};

/* Set `path` and `err`. Gives the root, or NULL after a fault. The caller deletes the document. */
yaml_node_t *kp_yaml_load(struct kp_yaml *yaml);
void kp_yaml_refuse(struct kp_yaml *yaml, size_t line, const char *format, ...) KP_PRINTF(3, 4);
size_t kp_yaml_line(const yaml_node_t *node);
/* Nothing, ~ or null, without quotes. */
bool kp_yaml_is_null(const yaml_node_t *node);
/* A copy of a single value. Anything else is a fault of `key`, and gives "". */
char *kp_yaml_text(struct kp_yaml *yaml, const yaml_node_t *node, const char *key);

struct kp_yaml_member {
	const char *key; /* without blanks around it */
	size_t line;
	const yaml_node_t *value;
};

struct kp_yaml_members {
	struct kp_yaml_member *items;
	size_t length, capacity;
};

/* The members of a mapping, after those that it merges with <<. */
struct kp_yaml_members kp_yaml_members(struct kp_yaml *yaml, const yaml_node_t *node,
				       const char *key, bool minds_case);
