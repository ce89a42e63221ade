/* What kind of terminal there is, and what we say on stderr. */
#include "cli/cli.h"

#include <langinfo.h>
#include <locale.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define NARROWEST_TERMINAL 30

struct kp_arena kp_scratch;
static bool has_unicode;

void kp_locale_init(void)
{
	has_unicode = setlocale(LC_CTYPE, "") && kp_equal_any_case(nl_langinfo(CODESET), "UTF-8");
	/* Reports are UTF-8 whatever the user's locale, and their text must be measured. */
	if (!has_unicode)
		setlocale(LC_CTYPE, "C.UTF-8");
}

struct kp_terminal kp_terminal_of(FILE *file)
{
	struct kp_terminal terminal = { file, SIZE_MAX, SIZE_MAX, false, has_unicode };
	struct winsize size = { 0 };
	uint64_t columns;

	if (isatty(fileno(file))) {
		ioctl(fileno(file), TIOCGWINSZ, &size);
		terminal.width = size.ws_col ? size.ws_col : 80;
		terminal.height = size.ws_row ? size.ws_row : 24;
		terminal.has_color = !kp_setting("NO_COLOR") && !kp_equal(getenv("TERM"), "dumb");
	}
	if (kp_setting("COLUMNS") && kp_parse_number(kp_setting("COLUMNS"), 10, &columns) &&
	    columns)
		terminal.width = columns;
	terminal.width = KP_MAX(terminal.width, NARROWEST_TERMINAL);
	return terminal;
}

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

void kp_misuse(const char *format, ...)
{
	va_list args;

	va_start(args, format);

	const char *text = kp_vprint(&kp_scratch, format, args);

	va_end(args);
	kp_die("%s; see 'kpshim %s --help'", text, kp_current_command->name);
}
