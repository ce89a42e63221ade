#include "core/report/regions.h"

static int64_t add_capped(int64_t a, int64_t b)
{
	return (int64_t)KP_MIN((uint64_t)KP_MAX(a, 0) + (uint64_t)KP_MAX(b, 0), INT64_MAX);
}

/* As in the difference of two snapshots, between which nobody entered it. */
static bool is_unused(const struct kp_row *region)
{
	return !region->calls && !region->elapsed_ns;
}

static bool are_known(int64_t a, int64_t b)
{
	return a != KP_NONE && b != KP_NONE;
}

void kp_region_add(struct kp_row *sum, const struct kp_row *part)
{
	if (sum->calls == KP_NONE || is_unused(sum)) {
		sum->elapsed_ns = part->elapsed_ns;
		sum->min_ns = part->min_ns;
		sum->max_ns = part->max_ns;
	} else if (!is_unused(part)) {
		sum->elapsed_ns = are_known(sum->elapsed_ns, part->elapsed_ns)
					  ? add_capped(sum->elapsed_ns, part->elapsed_ns)
					  : KP_NONE;
		sum->min_ns = are_known(sum->min_ns, part->min_ns)
				      ? KP_MIN(sum->min_ns, part->min_ns)
				      : KP_NONE;
		sum->max_ns = are_known(sum->max_ns, part->max_ns)
				      ? KP_MAX(sum->max_ns, part->max_ns)
				      : KP_NONE;
	}
	if (part->calls != KP_NONE)
		sum->calls = add_capped(sum->calls, part->calls);
}

void kp_region_subtract(struct kp_row *later, const struct kp_row *earlier)
{
	later->calls -= KP_MIN(later->calls, earlier->calls);
	later->elapsed_ns = are_known(later->elapsed_ns, earlier->elapsed_ns)
				    ? KP_MAX(later->elapsed_ns - earlier->elapsed_ns, 0)
				    : KP_NONE;
	/* Only a new record is known to have been set in between, and only if it fits there. */
	if (later->min_ns >= earlier->min_ns || later->min_ns > later->elapsed_ns)
		later->min_ns = KP_NONE;
	if (later->max_ns <= earlier->max_ns || later->max_ns > later->elapsed_ns ||
	    earlier->max_ns == KP_NONE)
		later->max_ns = KP_NONE;
}

void kp_region_note_thread(struct kp_row *sum, const struct kp_row *part, int64_t nr_threads)
{
	const int64_t own_ns = part->slowest_thread_ns != KP_NONE
				       ? part->slowest_thread_ns
				       : part->elapsed_ns / KP_MAX(nr_threads, 1);

	sum->slowest_thread_ns =
		sum->elapsed_ns == KP_NONE ? KP_NONE : KP_MAX(sum->slowest_thread_ns, own_ns);
}

bool kp_regions_have_times(const struct kp_rows *regions)
{
	kp_each(region, regions)
		if (region->elapsed_ns == KP_NONE)
			return false;
	return true;
}
