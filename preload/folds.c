/* Keeps memory bounded in a server that creates threads for ever. */
#include "preload/regions.h"
#include "preload/threads.h"

#include <string.h>

#define MAX_FOLDS 4096
#define NR_BUCKETS 1024

struct kp_fold *kp_folds;
static struct kp_fold **buckets;
static size_t nr_folds;

void kp_folds_forget(void)
{
	kp_folds = NULL;
	buckets = NULL;
	nr_folds = 0;
}

static struct kp_fold *fold_for(const char *name, const char *routine, bool may_add)
{
	struct kp_fold **bucket =
		&buckets[kp_hash_setting(kp_hash_setting(0, name), routine) % NR_BUCKETS];
	struct kp_fold *fold = *bucket;

	while (fold && !(kp_equal(fold->name, name) && kp_equal(fold->routine, routine)))
		fold = fold->next_in_bucket;
	if (fold || !may_add)
		return fold;
	fold = kp_arena_alloc(&kp.own,
			      sizeof(*fold) + kp.plan.events.length * sizeof(struct kp_count));
	if (!fold)
		return NULL;
	*fold = (struct kp_fold){ .next = kp_folds,
				  .next_in_bucket = *bucket,
				  .routine = routine,
				  .start_ns = INT64_MAX };
	kp_format(fold->name, sizeof(fold->name), "%s", name);
	kp_each_in(count, fold->counts, kp.plan.events.length)
		*count = KP_EMPTY_SUM;
	nr_folds++;
	return kp_folds = *bucket = fold;
}

bool kp_fold(struct kp_record *record)
{
	if (!buckets && !(buckets = kp_arena_alloc(&kp.own, NR_BUCKETS * sizeof(struct kp_fold *))))
		return false;

	struct kp_fold *fold = fold_for(record->name, record->routine, nr_folds < MAX_FOLDS);

	if (!fold && !(fold = fold_for("(other)", record->routine, true)))
		return false;
	if (!fold->nr_threads++)
		kp_note("past %d rows, threads that ended are folded by name and start routine",
			KP_MAX_ROWS);
	fold->start_ns = KP_MIN(fold->start_ns, record->start_ns);
	fold->end_ns = KP_MAX(fold->end_ns, record->end_ns);
	fold->cpu_ns += record->reading[kp.plan.account_word + KP_ACCOUNT_CPU_NS];
	for (size_t i = 0; i < kp.plan.events.length; i++) {
		const struct kp_count count = kp_plan_count(&kp.plan, i, record->reading);

		kp_count_add(&fold->counts[i], &count);
	}
	kp_regions_merge(&fold->regions, record->regions);
	return true;
}
