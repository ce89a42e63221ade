#include "formats/terminal.h"

#include "formats/units.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

static uint32_t decode(const char *text, size_t length)
{
	uint32_t code = length == 1 ? (uint8_t)*text : (uint8_t)*text & 0xffU >> (length + 1);

	for (size_t i = 1; i < length; i++)
		code = code << 6 | (text[i] & 0x3f);
	return code;
}

/* Controls, line separators, and what reverses the direction of text. */
static bool steers(uint32_t code)
{
	return code < ' ' || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
	       (code >= 0x2066 && code <= 0x2069);
}

const char *kp_printable(struct kp_arena *arena, const char *text)
{
	char *safe = kp_arena_take(arena, 4 * strlen(text) + 1), *end = safe;

	while (*text) {
		const size_t length = kp_utf8_length(text);

		if (length && !steers(decode(text, length))) {
			end = mempcpy(end, text, length);
			text += length;
		} else {
			end += kp_format(end, 5, "\\x%02x", (uint8_t)*text++);
		}
	}
	*end = '\0';
	return safe;
}

/* Steps over as much text as fits, and adds its width to `used`. */
static const char *fit(const char *text, size_t width, size_t *used)
{
	for (size_t length; *text && (length = kp_utf8_length(text)); text += length) {
		const size_t cells = (size_t)abs(wcwidth((wchar_t)decode(text, length)));

		if (*used + cells > width)
			break;
		*used += cells;
	}
	return text;
}

size_t kp_text_width(const char *text)
{
	size_t width = 0;

	fit(text, SIZE_MAX, &width);
	return width;
}

const char *kp_text_cut(struct kp_arena *arena, const char *text, size_t width)
{
	if (kp_text_width(text) <= width)
		return text;
	return kp_print(arena, "%.*s..",
			(int)(fit(text, KP_MAX(width, 2) - 2, &(size_t){ 0 }) - text), text);
}

void kp_put_styled(const struct kp_terminal *terminal, enum kp_style style, const char *printable)
{
	static const char *const codes[] = { "", "1", "2", "36", "32", "33", "1;31" };

	if (terminal->has_color && style && *printable)
		fprintf(terminal->file, "\033[%sm%s\033[0m", codes[style], printable);
	else
		fputs(printable, terminal->file);
}

void kp_put_line(const struct kp_terminal *terminal, enum kp_style style, const char *format, ...)
{
	KP_CLEANUP(kp_arena_deinit) struct kp_arena arena = { 0 };
	va_list args;

	va_start(args, format);

	const char *text = kp_printable(&arena, kp_vprint(&arena, format, args)), *indent = "";

	va_end(args);

	const int margin = (int)strspn(text, " ");

	do {
		const char *end = fit(text, terminal->width, &(size_t){ strlen(indent) });
		const char *blank = *end ? memrchr(text, ' ', (size_t)(end - text) + 1) : NULL;

		end = blank && blank > text ? blank : end;
		fputs(indent, terminal->file);
		kp_put_styled(terminal, style, kp_print(&arena, "%.*s", (int)(end - text), text));
		fputc('\n', terminal->file);
		text = end + (*end == ' ');
		indent = kp_print(&arena, "%*s", KP_MIN(KP_MAX(margin, 2), 8), "");
	} while (*text);
}

const char *kp_bar(const struct kp_terminal *terminal, struct kp_arena *arena, double share,
		   size_t width)
{
	static const char *const eighths[] = { "", "▏", "▎", "▍", "▌", "▋", "▊", "▉" };
	const size_t length = (size_t)(fmin(fmax(share, 0), 1) * (double)width * 8 + 0.5);
	char *bar = kp_arena_alloc(arena, width * sizeof("█") + 1), *end = bar;

	for (size_t i = 0; i < (terminal->has_unicode ? length : length + 4) / 8; i++)
		end = stpcpy(end, terminal->has_unicode ? "█" : "#");
	if (terminal->has_unicode)
		stpcpy(end, eighths[length % 8]);
	return bar;
}

const char *kp_stack_mark(const struct kp_terminal *terminal, size_t part)
{
	static const char *const marks[][4] = { { "#", "K", "~", "." }, { "█", "▓", "░", "·" } };

	return marks[terminal->has_unicode][part];
}

const char *kp_stacked_bar(const struct kp_terminal *terminal, struct kp_arena *arena,
			   const double shares[4], size_t width)
{
	char *bar = kp_arena_alloc(arena, width * sizeof("█")), *end = bar;
	double reached = shares[0];

	for (size_t cell = 0, part = 0; cell < width; cell++) {
		while (part < 3 && reached * (double)width < (double)cell + 0.5)
			reached += shares[++part];
		end = stpcpy(end, kp_stack_mark(terminal, part));
	}
	return bar;
}

const char *kp_sparkline(const struct kp_terminal *terminal, struct kp_arena *arena,
			 const double *values, size_t length)
{
	static const char *const levels[2][8] = { { "_", ".", ",", "-", "=", "+", "*", "#" },
						  { "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" } };
	char *line = kp_arena_alloc(arena, length * sizeof("█") + 1), *end = line;
	double highest = 0;

	kp_each_in(value, values, length)
		highest = fmax(highest, *value);
	kp_each_in(value, values, length)
		end = stpcpy(
			end,
			isnan(*value)
				? " "
				: levels[terminal->has_unicode]
					[*value > 0 ? (size_t)(*value / highest * 7 + 0.5) : 0]);
	return line;
}
