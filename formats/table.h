/* Aligned tables, for a terminal or for Markdown. Columns that stay empty are left out. */
#pragma once

#include "formats/terminal.h"

enum {
	KP_LEFT = 0,
	KP_RIGHT = 1,
	KP_KEY = 2, /* comes first, and again where a wide table continues below */
	KP_SHRINKS = 4,
	KP_SPARE = 8,	   /* the first to go when the table is too wide */
	KP_LONG = 16,	   /* shrinks less: a function's name often differs only at its end */
	KP_KEEPS_END = 32, /* is cut in the middle */
};

struct kp_cell {
	const char *text;
	enum kp_style style;
	const char *function; /* where in `text` functions' names begin, or NULL */
};

struct kp_heading {
	const char *title;
	uint32_t flags;
	size_t width;
};

/* All zero is empty. Add the columns, then the cells row by row. */
struct kp_table {
	struct kp_arena arena;
	KP_LIST(struct kp_heading) columns;
	KP_LIST(struct kp_cell) cells;
};

#define KP_AUTO_TABLE KP_CLEANUP(kp_table_deinit) struct kp_table

void kp_table_deinit(struct kp_table *table);
void kp_table_column(struct kp_table *table, const char *title, uint32_t flags);
/* NULL is an empty cell. */
void kp_table_cell(struct kp_table *table, enum kp_style style, const char *text);
/* `prefix`, then a function or a chain such as "inner < outer", which is shortened as one. */
void kp_table_function(struct kp_table *table, enum kp_style style, const char *prefix,
		       const char *name);
#define kp_table_cellf(table, style, ...) \
	kp_table_cell(table, style, kp_print(&(table)->arena, __VA_ARGS__))

/* Each writes an empty line first, and nothing for a table without rows. */
void kp_table_print(struct kp_table *table, const struct kp_terminal *terminal);
void kp_table_markdown(const struct kp_table *table, FILE *file);
void kp_put_markdown(FILE *file, const char *printable);
