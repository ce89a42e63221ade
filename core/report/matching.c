/* Takes from names what a compiler, a checkout or a release changes without changing the work. */
#include "core/report/functions.h"
#include "core/sample/demangle.h"

#include <fnmatch.h>
#include <string.h>

#define DIGITS "0123456789"
#define HASH_LENGTH 16
/* Rust's newer mangling leaves out a hash's leading zeros. */
#define SHORTEST_CRATE_HASH 12

static size_t hex_length(const char *text)
{
	return strspn(text, DIGITS "abcdef");
}

/* The length of the ".isra.0" or ".cold" at `text`, or 0. */
static size_t suffix_length(const char *text)
{
	/* Go's names have dots too, so a word that is never bare needs its number. */
	static const struct {
		const char *word;
		bool may_be_bare;
	} suffixes[] = { { ".cold", true },	    { ".localalias", true }, { ".argprom", true },
			 { ".argelim", true },	    { ".constprop", true },  { ".isra", true },
			 { ".part", false },	    { ".llvm", false },	     { ".lto_priv", false },
			 { ".clone", false },	    { ".__uniq", false },    { ".__part", false },
			 { ".specialized", false }, { ".abi0", true } };

	kp_each_in(suffix, suffixes, KP_LENGTH(suffixes)) {
		const size_t word = strlen(suffix->word);
		size_t length = word;

		if (strncmp(text, suffix->word, word) != 0)
			continue;
		while (text[length] == '.' && strspn(text + length + 1, DIGITS))
			length += 1 + strspn(text + length + 1, DIGITS);
		if (length > word || suffix->may_be_bare)
			return length;
	}
	return 0;
}

static void cut_suffixes(char *name)
{
	for (char *dot = name; *dot && (dot = strchr(dot + 1, '.'));) {
		const char *rest = dot;

		for (size_t length; (length = suffix_length(rest));)
			rest += length;
		if (!*rest)
			*dot = '\0';
	}
}

/* Rust's are path::h0123456789abcdef, and crate[0123456789abcdef]::path. */
static void cut_hashes(char *name)
{
	char *end = name;

	for (const char *c = name; *c;) {
		const size_t in_brackets = *c == '[' && c > name ? hex_length(c + 1) : 0;

		if (in_brackets >= SHORTEST_CRATE_HASH && !strncmp(c + 1 + in_brackets, "]::", 3))
			c += in_brackets + 2;
		else if (!strncmp(c, "::h", 3) && hex_length(c + 3) == HASH_LENGTH &&
			 !c[3 + HASH_LENGTH])
			break;
		else
			*end++ = *c++;
	}
	*end = '\0';
}

const char *kp_lasting_function_name(struct kp_arena *arena, const char *name)
{
	char *copy = kp_arena_copy(arena, name);

	kp_tidy_function_name(copy);
	cut_suffixes(copy);
	if (*copy == '_')
		copy = kp_arena_copy(arena, kp_function_name(arena, copy));
	cut_hashes(copy);
	return copy;
}

const char *kp_lasting_module_name(struct kp_arena *arena, const char *module)
{
	char *copy = kp_arena_copy(arena, module);

	for (char *so = copy; (so = strstr(so, ".so.")); so++)
		if (strspn(so + 4, DIGITS))
			so[3] = '\0';

	/* Cargo's bench-0123456789abcdef, and libstd-0123456789abcdef.so. */
	char *dash = strrchr(copy, '-');

	if (dash && hex_length(dash + 1) == HASH_LENGTH) {
		const char *rest = dash + 1 + HASH_LENGTH;

		if (!*rest || kp_equal(rest, ".so"))
			memmove(dash, rest, strlen(rest) + 1);
	}
	return copy;
}

/* Replaces the random part of the names that gcc, clang, mktemp and Python give temporary files. */
static void cut_random_part(char *name)
{
#define HEX "[0-9a-f]"
	static const struct {
		const char *pattern;
		size_t length;
		bool has_extension;
	} kinds[] = { { "cc??????.*", 6, true },
		      { "*-" HEX HEX HEX HEX HEX HEX ".*", 6, true },
		      { "tmp.??????????", 10, false },
		      { "tmp????????", 8, false } };

	kp_each_in(kind, kinds, KP_LENGTH(kinds)) {
		if (fnmatch(kind->pattern, name, 0))
			continue;

		char *end = name + strlen(name);

		if (kind->has_extension)
			end = *kind->pattern == '*' ? strrchr(name, '.') : name + 2 + kind->length;
		memset(end - kind->length, 'X', kind->length);
		return;
	}
}

const char *kp_lasting_command(struct kp_arena *arena, const char *command)
{
	char *rest = kp_arena_copy(arena, command), *lasting = kp_arena_copy(arena, command),
	     *end = lasting;

	for (char *word; (word = kp_next_item(&rest, ' '));) {
		char *slash = strchr(word, '/');
		/* As in /a/b, -I/a/b and --out=/a/b. */
		const bool is_absolute = slash && (slash == word || slash[-1] == '=' ||
						   (*word == '-' && slash == word + 2));

		if (is_absolute) {
			const char *last = kp_basename(slash);

			cut_random_part(memmove(slash, last, strlen(last) + 1));
		}
		end = stpcpy(stpcpy(end, end == lasting ? "" : " "), word);
	}
	return lasting;
}
