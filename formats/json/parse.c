/* JSON values from a file, with their faults in plain words. */
#include "formats/json/reading.h"

#include <errno.h>

int kp_json_peek(FILE *file)
{
	int c;

	while ((c = getc(file)) != EOF && kp_is_blank((char)c))
		;
	return ungetc(c, file);
}

json_t *kp_json_parse(FILE *file, bool skims, struct kp_error *err)
{
	json_error_t error;
	json_t *document = skims ? kp_json_skim(file, &error)
				 : json_loadf(file, JSON_DISABLE_EOF_CHECK, &error);

	if (document)
		return document;
	if (json_error_code(&error) == json_error_stack_overflow)
		kp_describe(err, "its JSON is nested too deeply (over 2048 levels)");
	else if (feof(file) &&
		 (!skims || json_error_code(&error) == json_error_premature_end_of_input))
		kp_describe(err, "the file is cut short (at line %d)", error.line);
	else
		kp_describe(err, "invalid JSON at line %d: %s", error.line, error.text);
	return NULL;
}

int kp_json_begin(FILE *file, struct kp_error *err)
{
	if (kp_json_peek(file) == 0xef) {
		char mark[3];

		if (fread(mark, 1, sizeof(mark), file) != sizeof(mark))
			return kp_fail(err, -EINVAL, "the file is cut short");
	}

	const int first = kp_json_peek(file);

	if (first == EOF)
		return kp_fail(err, -EINVAL, "%s",
			       ferror(file) ? kp_strerror(errno) : "the file is empty");
	if (first == 0xff || first == 0xfe)
		return kp_fail(err, -EINVAL, "the file is UTF-16; save it as UTF-8");
	if (first != '{' && first != '[')
		return kp_fail(err, -EINVAL,
			       "this is no kpshim report: it is not JSON (for a recording, use "
			       "'kpshim import')");
	return 0;
}
