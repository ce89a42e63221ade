#include "core/base/error.h"

#include "core/base/text.h"

#include <string.h>

void kp_describe(struct kp_error *err, const char *format, ...)
{
	/* Through a copy, so that a caller can wrap the text that is already there. */
	struct kp_error described;
	va_list args;

	va_start(args, format);
	kp_vformat(described.text, sizeof(described.text), format, args);
	va_end(args);
	*err = described;
}

const char *kp_strerror(int code)
{
	return strerror(code < 0 ? -code : code);
}
