/* What kind of terminal there is. */
#include "cli/cli.h"

#include <langinfo.h>
#include <locale.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define NARROWEST_TERMINAL 30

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
