/* What the parts of the reader share. */
#pragma once

#include "formats/json/json.h"

/* parse.c */
/* The next character that is no blank, which stays in the file. */
int kp_json_peek(FILE *file);
/* The next value, or NULL. */
json_t *kp_json_parse(FILE *file, bool skims, struct kp_error *err);

/* read.c: a report or, with the `file` that holds the other lines, the start of an interval log. */
int kp_json_read_document(const json_t *document, FILE *file, struct kp_report *report,
			  struct kp_error *err);
