#include "formats/labels.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

struct label {
	const char *text;
	const char *plain; /* how it is written unless another would be the same */
	const char *spare; /* how it is written then, with a number if that is taken too */
	size_t position;
};

static const char *spell(struct kp_arena *arena, const char *text, bool shows_bytes)
{
	char *spelt = kp_arena_take(arena, 4 * strlen(text) + 1), *end = spelt;

	for (size_t length; *text; text += KP_MAX(length, 1)) {
		length = kp_utf8_length(text);
		if (length && ((uint8_t)*text >= ' ' || *text == '\n'))
			end = mempcpy(end, text, length);
		else if (shows_bytes)
			end += kp_format(end, sizeof("\\x00"), "\\x%02x", (uint8_t)*text);
		else
			end = stpcpy(end, "\xef\xbf\xbd");
	}
	*end = '\0';
	return spelt;
}

const char *kp_label_value(struct kp_arena *arena, const char *text)
{
	return spell(arena, text, false);
}

static bool is_literal(const struct label *label)
{
	return kp_equal(label->text, label->plain);
}

/* So that a label does not depend on the order of threads or tags. */
static int by_claim(const void *a, const void *b)
{
	const struct label *left = a, *right = b;

	if (is_literal(left) != is_literal(right))
		return is_literal(right) - is_literal(left);
	return strcmp(left->text ? left->text : "", right->text ? right->text : "");
}

static bool take(struct kp_arena *arena, struct kp_index *taken, const char *name)
{
	const size_t nr_taken = taken->keys.length;

	return kp_index_add_text(arena, taken, name) == nr_taken;
}

static const char **assign(struct kp_arena *arena, struct label *labels, size_t length,
			   bool are_names)
{
	const char **results = kp_arena_alloc(arena, length * sizeof(*results));
	struct kp_index plain = { 0 }, shared = { 0 }, taken = { 0 };

	if (length)
		qsort(labels, length, sizeof(*labels), by_claim);
	kp_each_in(label, labels, length)
		if (!take(arena, &plain, label->plain))
			take(arena, &shared, label->plain);
	kp_each_in(label, labels, length)
		if ((is_literal(label) ||
		     kp_index_find(&shared, label->plain, strlen(label->plain)) == KP_NOT_FOUND) &&
		    take(arena, &taken, label->plain))
			results[label->position] = label->plain;
	kp_each_in(label, labels, length) {
		const char *name = label->spare;

		if (results[label->position])
			continue;
		for (size_t number = 2; !take(arena, &taken, name); number++)
			name = are_names ? kp_arena_format(arena, "%s_%zu", label->spare, number)
					 : kp_arena_format(arena, "%s (%zu)", label->spare, number);
		results[label->position] = name;
	}
	return results;
}

const char **kp_label_values(struct kp_arena *arena, const struct kp_strings *texts)
{
	struct label *labels = kp_arena_take(arena, texts->length * sizeof(*labels));

	for (size_t i = 0; i < texts->length; i++) {
		const char *text = texts->items[i];

		labels[i] = (struct label){ text, text ? spell(arena, text, false) : "",
					    text ? spell(arena, text, true) : "(no name)", i };
	}
	return assign(arena, labels, texts->length, false);
}

const char **kp_tag_labels(struct kp_arena *arena, const struct kp_tags *tags)
{
	struct label *labels = kp_arena_take(arena, tags->length * sizeof(*labels));

	for (size_t i = 0; i < tags->length; i++) {
		const char *text = kp_arena_format(arena, "tag_%s", tags->items[i].key);
		char *name = kp_arena_copy(arena, text);

		for (char *c = name; *c; c++)
			*c = (char)(isascii(*c) && isalnum(*c) ? kp_lower(*c) : '_');
		labels[i] = (struct label){ text, name, name, i };
	}
	return assign(arena, labels, tags->length, true);
}
