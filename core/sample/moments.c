#include "core/sample/moments.h"

static void thin_out(struct kp_sieve *sieve)
{
	size_t nr_kept = 0;

	sieve->least = 2 * KP_MAX(sieve->least, 1);
	kp_each(item, &sieve->kept)
		if (item->merit >= sieve->least)
			sieve->kept.items[nr_kept++] = *item;
	sieve->kept.length = nr_kept;
}

static void offer(struct kp_sieve *sieve, struct kp_arena *arena, struct kp_timed_hit item)
{
	while (item.merit >= sieve->least && sieve->kept.length == KP_MAX_MOMENTS)
		thin_out(sieve);
	if (item.merit >= sieve->least)
		*kp_push(arena, &sieve->kept) = item;
}

void kp_moments_add_sample(struct kp_moments *moments, struct kp_arena *arena, size_t hit,
			   int64_t at_ns, uint64_t number)
{
	offer(&moments->samples, arena, (struct kp_timed_hit){ hit, at_ns, number & -number });
}

void kp_moments_add_wait(struct kp_moments *moments, struct kp_arena *arena, size_t hit,
			 int64_t at_ns, uint64_t length_ns)
{
	offer(&moments->waits, arena, (struct kp_timed_hit){ hit, at_ns, length_ns });
}
