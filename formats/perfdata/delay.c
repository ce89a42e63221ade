/*
 * Each round of a recording holds one CPU's records after another's, so a sample can come before
 * the mappings that unwinding it needs. By the end of the next round, they have all come.
 */
#include "formats/perfdata/perfdata.h"

/* Some writers mark no rounds. */
#define MAX_ROUND_SIZE ((size_t)32 << 20)

bool kp_perf_must_delay(const struct kp_perf_data *data, const struct kp_perf_record *record)
{
	return record->type == PERF_RECORD_SAMPLE && data->has_stack_copies &&
	       data->scene.can_unwind;
}

int kp_perf_delay(struct kp_perf_data *data, const struct kp_perf_record *record)
{
	struct kp_round *round = &data->this_round;
	struct kp_perf_record *copy = kp_push(&round->arena, &round->samples);

	*copy = *record;
	copy->body = kp_perf_keep(&round->arena, record->body);
	round->size += sizeof(*copy) + copy->body.left;
	return round->size < MAX_ROUND_SIZE ? 0 : kp_perf_end_round(data);
}

int kp_perf_end_round(struct kp_perf_data *data)
{
	struct kp_round due = data->last_round;
	int ret = 0;

	for (size_t i = 0; !ret && i < due.samples.length; i++)
		ret = kp_perf_take_kernel_record(data, &due.samples.items[i]);
	kp_arena_reset(&due.arena);
	data->last_round = data->this_round;
	data->this_round = (struct kp_round){ .arena = due.arena };
	return ret;
}
