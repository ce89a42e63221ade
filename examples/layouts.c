/*
 * Two threads add up the same matrix: one along its rows, as it lies in memory, and one down its
 * columns. Both run nearly the same instructions, but the second misses the cache at every step.
 *
 *	kpshim run -e task-clock,page-faults,cycles,instructions,@cache -- build/examples/layouts
 */
#include <kpshim.h>
#include <pthread.h>
#include <stdio.h>

#define SIDE 4096
#define PASSES 3

static volatile uint32_t matrix[SIDE][SIDE];

static uint64_t add_up(const char *name, int by_columns)
{
	uint64_t sum = 0;

	pthread_setname_np(pthread_self(), name);
	for (int pass = 0; pass < PASSES; pass++) {
		kpshim_region_begin(name);
		for (size_t i = 0; i < SIDE; i++)
			for (size_t j = 0; j < SIDE; j++)
				sum += by_columns ? matrix[j][i] : matrix[i][j];
		kpshim_region_end(name);
	}
	return sum;
}

static void *walk_rows(void *sum)
{
	*(uint64_t *)sum = add_up("rows", 0);
	return NULL;
}

static void *walk_columns(void *sum)
{
	*(uint64_t *)sum = add_up("columns", 1);
	return NULL;
}

int main(void)
{
	pthread_t threads[2];
	uint64_t sums[2];

	/* Memory is mapped when it is first touched, so the page faults are here. */
	kpshim_region_begin("fill");
	for (uint32_t i = 0; i < SIDE; i++)
		for (uint32_t j = 0; j < SIDE; j++)
			matrix[i][j] = i ^ j;
	kpshim_region_end("fill");

	if (pthread_create(&threads[0], NULL, walk_rows, &sums[0]) ||
	    pthread_create(&threads[1], NULL, walk_columns, &sums[1]))
		return 1;
	pthread_join(threads[0], NULL);
	pthread_join(threads[1], NULL);
	printf("by rows %lu, by columns %lu\n", sums[0], sums[1]);
	return 0;
}
