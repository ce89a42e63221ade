#include "formats/table.h"

#include "core/base/text.h"
#include "formats/shorten.h"
#include "formats/units.h"

#include <string.h>

#define GAP 2
#define NARROWEST 16
#define NARROWEST_LONG 32
#define WIDEST 60

void kp_table_deinit(struct kp_table *table)
{
	kp_arena_deinit(&table->arena);
}

void kp_table_column(struct kp_table *table, const char *title, uint32_t flags)
{
	*kp_push(&table->arena, &table->columns) =
		(struct kp_heading){ kp_printable(&table->arena, title), flags, 0 };
}

void kp_table_cell(struct kp_table *table, enum kp_style style, const char *text)
{
	struct kp_heading *column =
		&table->columns.items[table->cells.length % table->columns.length];

	text = kp_printable(&table->arena, text ? text : "");
	*kp_push(&table->arena, &table->cells) = (struct kp_cell){ text, style, NULL };
	if (*text)
		column->width = KP_MAX(column->width,
				       KP_MAX(kp_text_width(text), kp_text_width(column->title)));
}

void kp_table_function(struct kp_table *table, enum kp_style style, const char *prefix,
		       const char *name)
{
	kp_table_cellf(table, style, "%s%s", prefix, name ? name : "");

	struct kp_cell *cell = &table->cells.items[table->cells.length - 1];

	cell->function = cell->text + strlen(prefix);
}

static size_t width_of(const struct kp_table *table, uint32_t flags)
{
	size_t width = 0;

	kp_each(column, &table->columns)
		if (column->width && (column->flags & flags) == flags)
			width += column->width + GAP;
	return width;
}

static void fit_columns(struct kp_table *table, size_t limit)
{
	const size_t room = limit > SIZE_MAX - GAP ? limit : limit + GAP;

	for (size_t widest = WIDEST; widest >= NARROWEST && width_of(table, 0) > room; widest--)
		kp_each(column, &table->columns)
			if (column->flags & KP_SHRINKS &&
			    (widest >= NARROWEST_LONG || !(column->flags & KP_LONG)))
				column->width = KP_MIN(column->width, widest);
	for (size_t i = table->columns.length; i-- && width_of(table, 0) > room;)
		if (table->columns.items[i].flags & KP_SPARE)
			table->columns.items[i].width = 0;
	/* The keys must leave room for one more column. */
	for (size_t widest = NARROWEST;
	     widest > 4 && width_of(table, 0) > room && width_of(table, KP_KEY) > room * 2 / 3;
	     widest--)
		kp_each(column, &table->columns)
			if (column->flags & KP_KEY)
				column->width = KP_MIN(column->width, widest);
	kp_each(column, &table->columns)
		if (!(column->flags & KP_KEY))
			column->width = KP_MIN(column->width,
					       limit - KP_MIN(width_of(table, KP_KEY), limit - 4));
}

static const char *cut_middle(struct kp_arena *arena, const char *text, size_t width)
{
	if (kp_text_width(text) <= width)
		return text;

	const char *head = kp_text_cut(arena, text, KP_MAX(width / 3, 2)), *tail = text;

	while (*tail && kp_text_width(head) + kp_text_width(tail) > width)
		tail += KP_MAX(kp_utf8_length(tail), 1);
	return kp_print(arena, "%s%s", head, tail);
}

static const char *cut_cell(struct kp_arena *arena, const struct kp_heading *column,
			    const struct kp_cell *cell)
{
	const size_t prefix = cell->function ? (size_t)(cell->function - cell->text) : 0;

	if (column->flags & KP_KEEPS_END)
		return cut_middle(arena, cell->text, column->width);
	if (!cell->function || column->width < prefix + 4)
		return kp_text_cut(arena, cell->text, column->width);
	return kp_print(arena, "%.*s%s", (int)prefix, cell->text,
			kp_shorten_function(arena, cell->function, column->width - prefix));
}

/* The keys, and the columns from `first` up to `end`. Without `cells`, their titles. */
static void print_row(struct kp_table *table, const struct kp_terminal *terminal,
		      const struct kp_cell *cells, size_t first, size_t end)
{
	size_t owed = 0; /* blanks, which only a later cell makes worth writing */

	for (size_t i = 0; i < end; i++) {
		const struct kp_heading *column = &table->columns.items[i];

		if (!column->width || (i < first && !(column->flags & KP_KEY)))
			continue;

		const char *text =
			cut_cell(&table->arena, column,
				 cells ? &cells[i] : &(struct kp_cell){ .text = column->title });
		const size_t padding = column->width - KP_MIN(kp_text_width(text), column->width);

		owed += column->flags & KP_RIGHT ? padding : 0;
		if (*text) {
			fprintf(terminal->file, "%*s", (int)owed, "");
			kp_put_styled(terminal, cells ? cells[i].style : KP_BOLD, text);
			owed = 0;
		}
		owed += GAP + (column->flags & KP_RIGHT ? 0 : padding);
	}
	fputc('\n', terminal->file);
}

void kp_table_print(struct kp_table *table, const struct kp_terminal *terminal)
{
	const struct kp_heading *columns = table->columns.items;
	const size_t length = table->columns.length;

	fit_columns(table, terminal->width);
	for (size_t first = 0, end = 0; table->cells.length && first < length; first = end) {
		size_t used = width_of(table, KP_KEY);

		for (bool has_own = false; end < length; end++) {
			if (!columns[end].width || columns[end].flags & KP_KEY)
				continue;
			if (has_own && used + columns[end].width > terminal->width)
				break;
			used += columns[end].width + GAP;
			has_own = true;
		}
		fputc('\n', terminal->file);
		print_row(table, terminal, NULL, first, end);
		for (size_t at = 0; at < table->cells.length; at += length)
			print_row(table, terminal, &table->cells.items[at], first, end);
	}
}

void kp_put_markdown(FILE *file, const char *printable)
{
	/* A word joiner keeps @name, #1 and addresses from becoming links. */
	for (const char *c = printable; *c; c++) {
		if (strchr("<>&|`", *c))
			fprintf(file, "&#%d;", *c);
		else if (*c == '@' || *c == '#' || (*c == ':' && c[1] == '/') ||
			 (*c == '.' && c - printable >= 3 && !strncmp(c - 3, "www", 3)))
			fprintf(file, "&#%d;&#8288;", *c);
		else
			fprintf(file, "%s%c", strchr("\\*_[]~$!", *c) ? "\\" : "", *c);
	}
}

static void markdown_row(const struct kp_table *table, FILE *file, const struct kp_cell *cells)
{
	for (size_t i = 0; i < table->columns.length; i++) {
		const char *mark = cells && cells[i].style == KP_BAD ? "**" : "";

		if (!table->columns.items[i].width)
			continue;
		fprintf(file, "| %s", mark);
		kp_put_markdown(file, cells ? cells[i].text : table->columns.items[i].title);
		fprintf(file, "%s ", mark);
	}
	fputs("|\n", file);
}

void kp_table_markdown(const struct kp_table *table, FILE *file)
{
	if (!table->cells.length)
		return;
	fputc('\n', file);
	markdown_row(table, file, NULL);
	kp_each(column, &table->columns)
		if (column->width)
			fputs(column->flags & KP_RIGHT ? "|---:" : "|---", file);
	fputs("|\n", file);
	for (size_t at = 0; at < table->cells.length; at += table->columns.length)
		markdown_row(table, file, &table->cells.items[at]);
}
