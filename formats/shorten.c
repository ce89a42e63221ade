#include "formats/shorten.h"

#include "core/base/text.h"
#include "core/sample/demangle.h"
#include "formats/terminal.h"
#include "formats/units.h"

#include <string.h>

#define LINK " < "
#define DOTS_WIDTH 2
#define DEEPEST_SHOWN 3

/* The length of an "operator<<" or "->" at `text`, whose signs are no brackets; or else 1. */
static size_t token_length(const char *text)
{
	const char *signs = strncmp(text, "operator", 8) ? NULL : text + 8;

	if (signs)
		return 8 + strspn(signs, "<>=-");
	return strncmp(text, "->", 2) ? 1 : 2;
}

/* Leaves "<..>" of the templates' arguments that lie `most` deep. */
static const char *fold_templates(struct kp_arena *arena, const char *name, size_t most)
{
	char *folded = kp_arena_alloc(arena, 3 * strlen(name) + 1), *end = folded;

	for (size_t depth = 0, length; *name; name += length) {
		length = token_length(name);
		depth -= *name == '>' && depth;
		if (depth < most)
			end = mempcpy(end, name, length);
		if (*name == '<' && ++depth == most)
			end = stpcpy(end, "..");
	}
	return folded;
}

/* What follows the last "::" outside brackets, or Go's and Java's last dot. */
static const char *own_name_in(const char *name, const char *end)
{
	const char *own = name;
	const bool has_colons = strstr(name, "::");
	size_t depth = 0;

	for (const char *c = name; c < end; c += token_length(c)) {
		/* A conversion's type may have scopes too. */
		if (!depth && !strncmp(c, "operator ", 9))
			break;
		depth += strchr("<([{", *c) != NULL;
		depth -= depth && strchr(">)]}", *c);
		if (!depth && has_colons && !strncmp(c, "::", 2))
			own = c + 2;
		else if (!depth && !has_colons && *c == '.' && c + 1 < end &&
			 !strchr("0123456789", c[1]))
			own = c + 1;
	}
	return KP_MIN(own, end);
}

static const char *last_columns(const char *text, size_t width)
{
	for (size_t left = kp_text_width(text); *text && left > width;) {
		char character[8] = "";
		const size_t length = KP_MAX(kp_utf8_length(text), 1);

		left -= KP_MIN(left, kp_text_width(memcpy(character, text, length)));
		text += length;
	}
	return text;
}

static const char *cut_middle(struct kp_arena *arena, const char *text, size_t width)
{
	if (kp_text_width(text) <= width)
		return text;

	const char *head = kp_text_cut(arena, text, KP_MIN(width, DOTS_WIDTH + width / 3));

	return kp_print(arena, "%s%s", head,
			last_columns(text, width - KP_MIN(width, kp_text_width(head))));
}

/* Parameters get their room before scopes, as they tell overloads apart. */
static const char *cut_around_own_name(struct kp_arena *arena, const char *name, size_t width)
{
	const char *parameters = kp_parameters_of(name), *at = own_name_in(name, parameters);
	const char *own = kp_print(arena, "%.*s", (int)(parameters - at), at);
	const char *scopes = kp_print(arena, "%.*s", (int)(at - name), name);
	const size_t least = *scopes ? DOTS_WIDTH : 0;

	if (kp_text_width(own) + least > width)
		return kp_text_cut(arena, own, width);

	const size_t room = width - kp_text_width(own);
	const size_t for_parameters = room - KP_MIN(kp_text_width(scopes), KP_MAX(least, room / 4));

	parameters = for_parameters < 4 ? "" : cut_middle(arena, parameters, for_parameters);
	return kp_print(arena, "%s%s%s",
			cut_middle(arena, scopes, room - kp_text_width(parameters)), own,
			parameters);
}

static const char *shorten_one(struct kp_arena *arena, const char *name, size_t width)
{
	for (size_t depth = DEEPEST_SHOWN; depth && kp_text_width(name) > width; depth--)
		name = fold_templates(arena, name, depth);
	if (kp_text_width(name) <= width)
		return name;
	return *name == '[' ? kp_text_cut(arena, name, width)
			    : cut_around_own_name(arena, name, width);
}

/* Each link may take half of the room, and the outermost are cut off. */
const char *kp_shorten_function(struct kp_arena *arena, const char *name, size_t width)
{
	const char *chain = "";

	if (kp_text_width(name) <= width || !strstr(name, LINK))
		return shorten_one(arena, name, width);
	for (const char *link; kp_text_width(chain) <= width; name = link + strlen(LINK)) {
		link = strstr(name, LINK);

		const char *one = link ? kp_print(arena, "%.*s", (int)(link - name), name) : name;
		const bool is_cpp = strstr(one, "::") || *kp_parameters_of(one);

		chain = kp_print(arena, "%s%s%s", chain,
				 is_cpp ? shorten_one(arena, one, width / 2) : one,
				 link ? LINK : "");
		if (!link)
			break;
	}
	return kp_text_cut(arena, chain, width);
}
