#include "core/sample/scene.h"

#include "core/base/file.h"
#include "core/sample/identity.h"
#include "core/sample/unwind.h"

/* Newer than some systems' headers. */
#define MMAP_HAS_BUILD_ID (1U << 14)

void kp_scene_init(struct kp_scene *scene, struct kp_report *report, bool is_live)
{
	*scene = (struct kp_scene){ .report = report,
				    .tasks.report = report,
				    .spaces = { .arena = &report->arena, .is_live = is_live },
				    .keeps_mappings = !is_live,
				    .can_unwind = is_live,
				    .wait_event = KP_NOT_FOUND };
}

void kp_scene_deinit(struct kp_scene *scene)
{
	kp_each(space, &scene->spaces.spaces) {
		kp_unwind_forget(*space);
		if ((*space)->jit)
			kp_jit_close((*space)->jit);
	}
	kp_each(module, &scene->spaces.modules)
		kp_module_close(*module);
}

int64_t kp_scene_time(const struct kp_scene *scene, uint64_t time)
{
	return (int64_t)KP_MIN(time - KP_MIN(time, scene->origin_ns), INT64_MAX);
}

static void add_epoch(struct kp_scene *scene, uint32_t pid, uint64_t time, uint32_t parent)
{
	if (scene->keeps_mappings)
		kp_space_begin_epoch(&scene->spaces, pid, (struct kp_epoch){ time, parent });
}

static struct kp_module *module_by_build_id(struct kp_spaces *spaces, const char *path,
					    bool is_kernel, const uint8_t *id)
{
	struct kp_module *module =
		kp_spaces_module(spaces, path, is_kernel ? 0 : kp_hash(0, id, 24));

	module->has_build_id = true;
	memcpy(module->build_id, id + 4, KP_MIN(*id, KP_BUILD_ID_SIZE));
	return module;
}

static void note_mapping(struct kp_scene *scene, const struct kp_perf_record *record,
			 struct kp_bytes *body, uint64_t time)
{
	struct kp_spaces *spaces = &scene->spaces;
	char path[KP_PATH_SIZE];
	struct kp_mapped_file file = { .path = path,
				       .pid = (uint32_t)kp_take_u64(body),
				       .time = time };
	struct kp_mapping mapping = { .time = time };

	file.start = mapping.start = kp_take_u64(body);
	mapping.size = kp_take_u64(body);
	mapping.offset = kp_take_u64(body);
	file.end = file.start + mapping.size;

	/* The device and inode, or else the build id; then the protection and flags. */
	struct kp_bytes id = kp_take(body, record->type == PERF_RECORD_MMAP2 ? 32 : 0);

	if (body->overrun || record->misc & PERF_RECORD_MISC_MMAP_DATA)
		return;
	kp_bytes_text(*body, path, sizeof(path));
	/* We ask for no build ids, so in live records that flag can only be another session's. */
	if (id.left && record->misc & MMAP_HAS_BUILD_ID && !spaces->is_live) {
		mapping.module = module_by_build_id(spaces, path, file.pid == KP_KERNEL_PID, id.at);
	} else {
		file.device = kp_take_u64(&id);
		file.inode = kp_take_u64(&id);
		file.generation = kp_take_u64(&id);
		mapping.module =
			(spaces->is_live ? kp_identify_live : kp_identify_recorded)(spaces, &file);
	}
	kp_space_map(spaces, file.pid, &mapping);
}

static void note_name(struct kp_scene *scene, const struct kp_perf_record *record,
		      struct kp_bytes *body, uint64_t time)
{
	const uint32_t pid = kp_take_u32(body), tid = kp_take_u32(body);
	const bool by_exec = record->misc & PERF_RECORD_MISC_COMM_EXEC;
	char name[256];

	kp_tasks_name(&scene->tasks, pid, tid, kp_bytes_text(*body, name, sizeof(name)), by_exec,
		      kp_scene_time(scene, time));
	if (by_exec)
		add_epoch(scene, pid, time, 0);
}

static void note_task(struct kp_scene *scene, const struct kp_perf_record *record,
		      struct kp_bytes *body, uint64_t time)
{
	const uint32_t pid = kp_take_u32(body), parent_pid = kp_take_u32(body),
		       tid = kp_take_u32(body), parent_tid = kp_take_u32(body);
	const uint64_t own_time = kp_take_u64(body);

	time = time ? time : own_time;
	if (record->type == PERF_RECORD_FORK) {
		kp_tasks_fork(&scene->tasks, pid, tid, parent_tid, kp_scene_time(scene, time));
		if (pid != parent_pid && time)
			add_epoch(scene, pid, time, parent_pid);
	} else {
		kp_tasks_exit(&scene->tasks, pid, tid, kp_scene_time(scene, time));
		if (pid == tid && scene->keeps_mappings)
			kp_unwind_forget(kp_space_of(&scene->spaces, pid));
		if (scene->keeps_mappings && scene->spaces.is_live)
			kp_space_hold_map(kp_space_of(&scene->spaces, pid));
	}
}

bool kp_scene_note(struct kp_scene *scene, const struct kp_perf_record *record, uint64_t time)
{
	struct kp_bytes body = record->body;

	scene->spaces.last_time = KP_MAX(scene->spaces.last_time, time);
	switch (record->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		note_mapping(scene, record, &body, time);
		break;
	case PERF_RECORD_COMM:
		note_name(scene, record, &body, time);
		break;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		note_task(scene, record, &body, time);
		break;
	case PERF_RECORD_LOST:
	case PERF_RECORD_LOST_SAMPLES:
		kp_take(&body, record->type == PERF_RECORD_LOST ? sizeof(uint64_t) : 0);
		scene->nr_lost += kp_take_u64(&body);
		break;
	case PERF_RECORD_THROTTLE:
		scene->was_throttled = true;
		break;
	default:
		break;
	}
	return !body.overrun;
}
