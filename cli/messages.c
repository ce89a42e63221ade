/* What we say on stderr. */
#include "cli/cli.h"

#include <errno.h>
#include <stdlib.h>

struct kp_arena kp_scratch;

static KP_PRINTF(1, 0) void tell(const char *format, va_list args)
{
	fflush(stdout);
	fprintf(stderr, "kpshim: %s\n",
		kp_printable(&kp_scratch, kp_vprint(&kp_scratch, format, args)));
}

void kp_tell(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	tell(format, args);
	va_end(args);
}

void kp_die(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	tell(format, args);
	va_end(args);
	exit(KP_EXIT_MISUSE);
}

int kp_finish_stdout(int status)
{
	if ((fflush(stdout) || ferror(stdout)) && errno != EPIPE)
		kp_die("cannot write the output: %s", kp_strerror(errno));
	return status;
}
