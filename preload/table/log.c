#include "preload/table/log.h"

#include <string.h>

#define MAX_FOLDS 4096
#define NR_BUCKETS 1024

KP_PER_PROCESS static struct {
	struct kp_log log;
	struct kp_fold **buckets;
	size_t nr_folds;
} ended;

static size_t fold_size(void)
{
	return sizeof(struct kp_fold) + kp_config.plan.events.length * sizeof(struct kp_count);
}

static struct kp_fold *fold_for(const struct kp_locked *locked, const char *name,
				const char *routine, bool may_add)
{
	struct kp_fold **bucket =
		&ended.buckets[kp_hash_setting(kp_hash_setting(0, name), routine) % NR_BUCKETS];
	struct kp_fold *fold = *bucket;

	while (fold && !(kp_equal(fold->name, name) && kp_equal(fold->routine, routine)))
		fold = fold->next_in_bucket;
	if (fold || !may_add)
		return fold;
	fold = kp_arena_alloc(kp_own_memory(locked), fold_size());
	if (!fold)
		return NULL;
	*fold = (struct kp_fold){ .next = ended.log.folds,
				  .next_in_bucket = *bucket,
				  .routine = routine,
				  .start_ns = INT64_MAX };
	kp_format(fold->name, sizeof(fold->name), "%s", name);
	kp_each_in(count, fold->counts, kp_config.plan.events.length)
		*count = KP_EMPTY_SUM;
	ended.nr_folds++;
	return ended.log.folds = *bucket = fold;
}

static bool fold_in(const struct kp_locked *locked, struct kp_record *record)
{
	const struct kp_plan *plan = &kp_config.plan;

	if (!ended.buckets)
		ended.buckets = kp_arena_alloc(kp_own_memory(locked),
					       NR_BUCKETS * sizeof(struct kp_fold *));
	if (!ended.buckets)
		return false;

	struct kp_fold *fold =
		fold_for(locked, record->name, record->routine, ended.nr_folds < MAX_FOLDS);

	if (!fold && !(fold = fold_for(locked, "(other)", record->routine, true)))
		return false;
	if (!fold->nr_threads++)
		kp_note(locked,
			"past %d rows, threads that ended are folded by name and start routine",
			KP_MAX_ROWS);
	fold->start_ns = KP_MIN(fold->start_ns, record->start_ns);
	fold->end_ns = KP_MAX(fold->end_ns, record->end_ns);
	fold->cpu_ns += record->reading[plan->account_word + KP_ACCOUNT_CPU_NS];
	for (size_t i = 0; i < plan->events.length; i++) {
		const struct kp_count count = kp_plan_count(plan, i, record->reading);

		kp_count_add(&fold->counts[i], &count);
	}
	kp_regions_merge(locked, &fold->regions, record->regions);
	return true;
}

bool kp_log_add(const struct kp_locked *locked, struct kp_record *record)
{
	if (ended.log.length >= KP_MAX_ROWS && record->serial && fold_in(locked, record))
		return false;
	record->previous = ended.log.last;
	ended.log.last = record;
	ended.log.length++;
	return true;
}

struct kp_log kp_log_copy(const struct kp_locked *locked, struct kp_arena *arena)
{
	struct kp_log log = ended.log;
	struct kp_fold **link = &log.folds;

	for (const struct kp_fold *fold = ended.log.folds;
	     fold && (*link = kp_arena_take(arena, fold_size())); fold = fold->next) {
		memcpy(*link, fold, fold_size());
		(*link)->regions = kp_regions_copy(locked, fold->regions, kp_zero_reading, arena);
		link = &(*link)->next;
	}
	return log;
}

void kp_log_forget(KP_UNUSED const struct kp_locked *locked)
{
	memset(&ended, 0, sizeof(ended));
}
