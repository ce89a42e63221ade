/*
 * Call chains whose user part is kept elsewhere: in the CPU's stack of branch records (LBR), or in
 * a record that the kernel defers until the thread returns to user space.
 */
#include "formats/perfdata/perfdata.h"

/* Newer than some systems' headers. A cookie follows it. */
#define CONTEXT_DEFERRED ((uint64_t)-640)
/* A record is in its CPU's buffer, so in the file it can come long before or after its sample. */
#define GENERATION_SIZE ((size_t)16 << 20)
#define MAX_WAITING_SIZE (2 * GENERATION_SIZE)
#define WORD sizeof(uint64_t)

struct chain {
	uint64_t frames[KP_MAX_FRAMES / 2];
	size_t length;
};

static void add(struct chain *chain, uint64_t frame)
{
	if (chain->length < KP_LENGTH(chain->frames))
		chain->frames[chain->length++] = frame;
}

/* Moves frames from `rest` to the chain, until it takes the mark of user space. */
static bool add_kernel_part(struct chain *chain, struct kp_bytes *rest)
{
	chain->length = 0;
	while (rest->left) {
		const uint64_t frame = kp_take_u64(rest);

		if (frame == PERF_CONTEXT_USER)
			return true;
		add(chain, frame);
	}
	return false;
}

static void charge(struct kp_perf_data *data, struct kp_sample sample, const struct chain *chain,
		   size_t event, uint64_t period)
{
	sample.chain =
		(struct kp_bytes){ (const uint8_t *)chain->frames, chain->length * WORD, false };
	kp_scene_sample(&data->scene, &sample, event, period);
}

static bool is_in_user_space(const struct kp_sample *sample)
{
	return (sample->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER;
}

/* False for a kernel thread, whose branch records are left over from another. */
static bool join_branches(const struct kp_perf_data *data, const struct kp_sample *sample,
			  struct chain *chain)
{
	struct kp_bytes rest = sample->chain, branches = sample->branches, first = branches;
	const size_t depth = branches.left / sizeof(struct perf_branch_entry);
	const bool has_user_part = add_kernel_part(chain, &rest);

	if (!has_user_part && sample->chain.left && !is_in_user_space(sample))
		return false;
	if (!sample->chain.left && !is_in_user_space(sample) && sample->ip)
		add(chain, sample->ip);
	add(chain, PERF_CONTEXT_USER);
	kp_take_u64(&first);
	add(chain, is_in_user_space(sample) && sample->ip ? sample->ip
		   : rest.left				  ? kp_take_u64(&rest)
							  : kp_take_u64(&first));
	while (branches.left) {
		struct kp_bytes entry = kp_take(&branches, sizeof(struct perf_branch_entry));
		const uint64_t call = kp_take_u64(&entry);

		/* Names are looked up one byte before a caller's frame, as for a return address. */
		if (call && call < INT64_MAX)
			add(chain, call + 1);
	}
	/* The hardware overwrites the outermost calls. */
	if (data->branch_depth ? depth >= data->branch_depth : depth == 16 || depth >= 32)
		add(chain, KP_FRAME_CUT);
	return true;
}

static bool is_deferred(struct kp_bytes chain)
{
	if (chain.left < 2 * WORD)
		return false;
	kp_take(&chain, chain.left - 2 * WORD);
	return kp_take_u64(&chain) == CONTEXT_DEFERRED;
}

static const struct kp_bytes *find_user_part(const struct kp_perf_data *data, uint64_t cookie,
					     uint32_t tid)
{
	const uint64_t key[] = { cookie, tid };

	kp_each_in(generation, data->deferred, KP_LENGTH(data->deferred)) {
		const size_t at = kp_index_find(&generation->cookies, key, sizeof(key));

		if (at != KP_NOT_FOUND)
			return &generation->chains.items[at];
	}
	return NULL;
}

/* False if its user part has not come, and it may wait. */
static bool settle(struct kp_perf_data *data, const struct kp_waiting *waiting, bool may_wait)
{
	const struct kp_sample *sample = &waiting->sample;
	struct kp_bytes rest = sample->chain, kernel_part = kp_take(&rest, rest.left - 2 * WORD);
	const uint64_t cookie = (kp_take_u64(&rest), kp_take_u64(&rest));
	const struct kp_bytes *found = find_user_part(data, cookie, sample->tid);
	struct chain chain;

	found = found ? found : find_user_part(data, cookie, KP_NO_ID);
	if (!found && may_wait)
		return false;
	add_kernel_part(&chain, &kernel_part);
	add(&chain, PERF_CONTEXT_USER);
	if (found && found->left) {
		for (rest = *found; rest.left;)
			add(&chain, kp_take_u64(&rest));
	} else {
		if (is_in_user_space(sample) && sample->ip)
			add(&chain, sample->ip);
		add(&chain, KP_FRAME_CUT);
		data->nr_without_user_part++;
	}
	charge(data, *sample, &chain, waiting->event, waiting->period);
	return true;
}

static void keep_waiting(struct kp_deferred *generation, const struct kp_waiting *waiting)
{
	struct kp_waiting *copy = kp_push(&generation->arena, &generation->waiting);

	*copy = *waiting;
	copy->sample.chain = kp_perf_keep(&generation->arena, waiting->sample.chain);
	generation->waiting_size += sizeof(*copy) + copy->sample.chain.left;
}

/* Forgets the older generation's chains. The latest samples wait on, as far as there is room. */
static void begin_generation(struct kp_perf_data *data, bool may_wait)
{
	struct kp_deferred next = { 0 }, *now = &data->deferred[0];

	for (size_t i = 0; i < now->waiting.length; i++) {
		const struct kp_waiting *waiting = &now->waiting.items[i];
		const bool has_room = now->waiting_size <= MAX_WAITING_SIZE;

		now->waiting_size -= sizeof(*waiting) + waiting->sample.chain.left;
		if (!settle(data, waiting, may_wait && has_room))
			keep_waiting(&next, waiting);
	}
	kp_arena_deinit(&data->deferred[1].arena);
	data->deferred[1] = *now;
	*now = next;
}

static void note_growth(struct kp_perf_data *data, size_t size)
{
	data->deferred[0].growth += sizeof(struct kp_waiting) + size;
	if (data->deferred[0].growth >= GENERATION_SIZE)
		begin_generation(data, true);
}

void kp_perf_charge_stack(struct kp_perf_data *data, const struct perf_event_attr *attr,
			  const struct kp_sample *sample, size_t event, uint64_t period)
{
	struct chain chain;

	if (is_deferred(sample->chain)) {
		const struct kp_waiting waiting = { { .ip = sample->ip,
						      .time = sample->time,
						      .pid = sample->pid,
						      .tid = sample->tid,
						      .misc = sample->misc,
						      .chain = sample->chain },
						    event,
						    period };

		/* The thread's row begins now. */
		kp_tasks_row(&data->scene.tasks, sample->pid, sample->tid,
			     kp_scene_time(&data->scene, sample->time));
		keep_waiting(&data->deferred[0], &waiting);
		note_growth(data, sample->chain.left);
	} else if (sample->branches.left &&
		   attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK &&
		   join_branches(data, sample, &chain)) {
		charge(data, *sample, &chain, event, period);
	} else {
		kp_scene_sample(&data->scene, sample, event, period);
	}
}

bool kp_perf_take_user_part(struct kp_perf_data *data, struct kp_bytes body, uint32_t tid)
{
	struct kp_deferred *now = &data->deferred[0];
	const uint64_t key[] = { kp_take_u64(&body), tid };
	const struct kp_bytes frames = kp_take_array(&body, kp_take_u64(&body), WORD);

	if (body.overrun)
		return false;
	if (kp_index_add(&now->arena, &now->cookies, key, sizeof(key)) == now->chains.length)
		*kp_push(&now->arena, &now->chains) = kp_perf_keep(&now->arena, frames);
	note_growth(data, frames.left);
	return true;
}

void kp_perf_finish_chains(struct kp_perf_data *data)
{
	begin_generation(data, false);
	kp_arena_deinit(&data->deferred[1].arena);
	if (data->nr_without_user_part)
		kp_report_warn(data->report,
			       "the deferred user call chains of %lu samples are not in the file; "
			       "their stacks are marked [truncated]",
			       data->nr_without_user_part);
}
