/* What the parts of the catalog share. */
#include "core/report/catalog.h"

#include <stdlib.h>
#include <string.h>

size_t kp_catalog_number(struct kp_catalog *catalog, struct kp_index *index, const char *text,
			 const int64_t *numbers, size_t nr_numbers)
{
	const uint64_t hash = kp_hash(kp_hash(0, numbers, nr_numbers * sizeof(*numbers)),
				      text ? text : "", text ? strlen(text) : 0);

	return kp_index_add(&catalog->arena, index, &hash, sizeof(hash));
}

int64_t kp_launch_identity(const struct kp_launch *launch)
{
	uint64_t hash = launch->tag ? kp_hash(0, launch->tag, strlen(launch->tag) + 1) : 0;

	for (const char *c = launch->name; c && *c; c++)
		hash = kp_hash(hash, &(char){ kp_lower(*c) }, 1);
	return (int64_t)hash;
}

static int by_start(const void *a, const void *b)
{
	const struct kp_launch *left = *(struct kp_launch *const *)a,
			       *right = *(struct kp_launch *const *)b;

	if (left->start_ns != right->start_ns)
		return left->start_ns > right->start_ns ? 1 : -1;
	if (left->root_ns != right->root_ns)
		return left->root_ns > right->root_ns ? 1 : -1;
	return (left > right) - (left < right);
}

void kp_launches_sort(struct kp_launches *launches)
{
	if (launches->length)
		qsort(launches->items, launches->length, sizeof(struct kp_launch *), by_start);
}

static int earliest_first(const void *a, const void *b)
{
	const struct kp_time_span *left = a, *right = b;

	return (left->start_ns > right->start_ns) - (left->start_ns < right->start_ns);
}

int64_t kp_time_covered(struct kp_time_span *spans, size_t length)
{
	int64_t covered_ns = 0, until_ns = 0;

	if (length)
		qsort(spans, length, sizeof(*spans), earliest_first);
	kp_each_in(span, spans, length) {
		covered_ns += KP_MAX(span->end_ns - KP_MAX(span->start_ns, until_ns), 0);
		until_ns = KP_MAX(until_ns, span->end_ns);
	}
	return covered_ns;
}
