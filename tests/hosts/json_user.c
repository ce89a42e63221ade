/* Has a jansson of its own, with an allocator that must see its calls alone. */
#include "tests/hosts/host.h"

#include <jansson.h>

static int nr_allocations;

static void *counting_malloc(size_t size)
{
	nr_allocations++;
	return malloc(size);
}

static void on_signal(UNUSED int signal_number)
{
}

SCENARIO(run)
{
	json_set_alloc_funcs(counting_malloc, free);
	signal(SIGUSR1, on_signal);
	raise(SIGUSR1);
	puts(json_dumps(json_pack("{sf}", "half", 0.5), 0));
	printf("%d\n", nr_allocations);
}
