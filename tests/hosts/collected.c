/* A user of the Boehm collector, which stops threads by signals and scans their stacks. */
#include "tests/hosts/company.h"

#include <dlfcn.h>

#define NR_WORKERS 3
#define LENGTH 500

struct node {
	struct node *next;
	long value;
};

static void *(*allocate)(size_t size);
static void (*collect)(void);
static atomic_bool is_over;

/* The library is optional, so it is not linked. */
static void *find(const char *name)
{
	void *function = dlsym(dlopen("libgc.so.1", RTLD_NOW), name);

	CHECK(function);
	return function;
}

static void *build_lists(UNUSED void *unused)
{
	while (!is_over) {
		struct node *list = NULL;

		for (long i = 0; i < LENGTH; i++) {
			struct node *node = allocate(sizeof(*node));

			*node = (struct node){ list, i };
			list = node;
		}
		for (long i = LENGTH; i--; list = list->next)
			CHECK(list && list->value == i);
	}
	return NULL;
}

SCENARIO(lists)
{
	void (*const init)(void) = find("GC_init");
	__typeof__(&pthread_create) create = find("GC_pthread_create");
	__typeof__(&pthread_join) join = find("GC_pthread_join");
	pthread_t workers[NR_WORKERS];

	allocate = find("GC_malloc");
	collect = find("GC_gcollect");
	init();
	for (int i = 0; i < NR_WORKERS; i++)
		CHECK(!create(&workers[i], NULL, build_lists, NULL));
	for (int round = 0; round < 150; round++) {
		signal_snapshot(workers[round % NR_WORKERS]);
		collect();
	}
	is_over = true;
	for (int i = 0; i < NR_WORKERS; i++)
		CHECK(!join(workers[i], NULL));
}
