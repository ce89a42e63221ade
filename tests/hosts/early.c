/* Linked to a library that works before main and after it. */
#include "tests/hosts/host.h"

void library_function(void);

static void at_exit(void)
{
	touch_pages(4000);
}

SCENARIO(run)
{
	library_function();
	CHECK(!atexit(at_exit));
}
