/* A server whose processes take titles. Each waits for numbers in a FIFO of its own. */
#include "tests/hosts/host.h"

static char *title_area;
static size_t title_size;

static void set_title(const char *role)
{
	char title[100];

	snprintf(title, sizeof(title), "srv: %s", role);
	memset(title_area, 0, title_size);
	memcpy(title_area, title, strnlen(title, title_size - 1));
}

static NOINLINE void spin_for_client(long ms)
{
	burn_ms(ms);
	__asm__ volatile("");
}

/* N touches that many pages, and -N spins for that many ms. 0 ends it, as does neglect. */
static void serve(const char *role)
{
	char path[64], line[32];

	alarm(400);
	set_title(role);
	snprintf(path, sizeof(path), "%s.in", role);

	FILE *input = fopen(path, "r+");

	CHECK(input);
	snprintf(path, sizeof(path), "%s.pid", role);
	dprintf(creat(path, 0666), "%d\n", getpid());
	snprintf(path, sizeof(path), "%s.done", role);
	while (fgets(line, sizeof(line), input) && number(line)) {
		if (number(line) > 0)
			touch_pages(number(line));
		else
			spin_for_client(-number(line));
		close(creat(path, 0666));
	}
}

/* Each role is the child of the one before. */
SCENARIO(chain)
{
	char roles[8][32] = { "" };
	size_t nr_roles = 0, own = 0;

	title_area = args[-2];
	for (; args[nr_roles] && nr_roles < 8; nr_roles++)
		snprintf(roles[nr_roles], sizeof(*roles), "%s", args[nr_roles]);
	title_size = (size_t)(strchr(args[nr_roles - 1], 0) + 1 - title_area);
	while (own + 1 < nr_roles && !fork())
		own++;
	serve(roles[own]);
	exit(own ? 7 : 0);
}

static void *touch(void *nr_pages)
{
	touch_pages((long)nr_pages);
	return NULL;
}

/* More threads at once than an interval has rows. */
SCENARIO(crowd)
{
	for (long i = 1; i <= 50; i++)
		run_thread(touch, i == 20 ? 5000 : 10);
}
