/* The feature sections: the machine, the command, event names, groups and build ids. */
#include "core/base/file.h"
#include "formats/perfdata/perfdata.h"

#include <sys/utsname.h>

/* The id's length is in the byte after it. */
#define BUILD_ID_HAS_SIZE (1U << 15)

bool kp_perf_wants_feature(uint64_t feature)
{
	return feature <= KP_FEATURE_EVENT_DESC || feature == KP_FEATURE_PMU_MAPPINGS ||
	       feature == KP_FEATURE_GROUP_DESC || feature == KP_FEATURE_CPU_PMU_CAPS ||
	       feature == KP_FEATURE_SIMPLEPERF_META_INFO;
}

static struct kp_bytes take_string(struct kp_bytes *bytes)
{
	return kp_take(bytes, kp_take_u32(bytes));
}

static const char *take_text(struct kp_perf_data *data, struct kp_bytes *bytes)
{
	char text[KP_PATH_SIZE];

	return *kp_bytes_text(take_string(bytes), text, sizeof(text))
		       ? kp_arena_copy(&data->report->arena, text)
		       : NULL;
}

void kp_perf_take_build_id(struct kp_perf_data *data, const struct kp_perf_record *record)
{
	struct kp_bytes body = record->body;
	char path[KP_PATH_SIZE];

	kp_take(&body, sizeof(pid_t));

	const struct kp_bytes id = kp_take(&body, 24);

	if (body.overrun)
		return;

	struct kp_module *module =
		kp_spaces_module(&data->scene.spaces, kp_bytes_text(body, path, sizeof(path)), 0);

	module->has_build_id = true;
	memcpy(module->build_id, id.at,
	       record->misc & BUILD_ID_HAS_SIZE ? KP_MIN(id.at[KP_BUILD_ID_SIZE], KP_BUILD_ID_SIZE)
						: KP_BUILD_ID_SIZE);
}

static void take_build_ids(struct kp_perf_data *data, struct kp_bytes *bytes)
{
	while (bytes->left) {
		struct kp_perf_record record = { .type = kp_take_u32(bytes) };

		record.misc = kp_take_u16(bytes);
		record.body = kp_take(bytes, kp_take_u16(bytes) - sizeof(struct perf_event_header));
		kp_perf_take_build_id(data, &record);
	}
}

static void take_event_names(struct kp_perf_data *data, struct kp_bytes *bytes)
{
	const uint32_t nr_events = kp_take_u32(bytes), attr_size = kp_take_u32(bytes);

	bytes->overrun |= !nr_events;
	for (uint32_t i = 0; i < nr_events && !bytes->overrun; i++) {
		kp_take(bytes, attr_size);

		const uint32_t nr_ids = kp_take_u32(bytes);
		const struct kp_bytes name = take_string(bytes);
		struct kp_bytes ids = kp_take_array(bytes, nr_ids, sizeof(uint64_t));

		kp_perf_add_name(data, KP_NAME_DESCRIBED, nr_ids ? kp_take_u64(&ids) : UINT64_MAX,
				 i, name);
	}
}

static void take_pmu_names(struct kp_perf_data *data, struct kp_bytes *bytes)
{
	for (uint32_t left = kp_take_u32(bytes); left && !bytes->overrun; left--) {
		const uint32_t type = kp_take_u32(bytes);

		kp_perf_add_name(data, KP_NAME_OF_PMU, type, 0, take_string(bytes));
	}
}

static void take_capabilities(struct kp_perf_data *data, struct kp_bytes *bytes)
{
	for (uint32_t left = kp_take_u32(bytes); left && !bytes->overrun; left--) {
		const char *name = take_text(data, bytes), *value = take_text(data, bytes);

		if (value && kp_equal(name, "branches"))
			kp_parse_number(value, 10, &data->branch_depth);
	}
}

static void take_groups(struct kp_perf_data *data, struct kp_bytes *bytes)
{
	data->groups.length = 0;
	for (uint32_t left = kp_take_u32(bytes); left && !bytes->overrun; left--) {
		struct kp_perf_group *group = kp_push(&data->report->arena, &data->groups);

		take_string(bytes);
		group->leader = kp_take_u32(bytes);
		group->nr_members = kp_take_u32(bytes);
	}
	if (bytes->overrun)
		data->groups.length = 0;
}

static void take_command(struct kp_perf_data *data, struct kp_bytes *bytes)
{
	struct kp_strings *command = &data->report->process.command;

	command->length = 0;
	for (uint32_t left = kp_take_u32(bytes); left && !bytes->overrun; left--)
		kp_strings_add(&data->report->arena, command, take_text(data, bytes));
}

void kp_perf_take_feature(struct kp_perf_data *data, uint64_t feature, struct kp_bytes bytes)
{
	const size_t nr_names = data->names.length;
	struct kp_host *host = &data->report->host;
	struct utsname own;

	/* perf leaves a section empty where it could not find out. */
	switch (bytes.left ? feature : 0) {
	case KP_FEATURE_BUILD_ID:
		take_build_ids(data, &bytes);
		break;
	case KP_FEATURE_HOSTNAME:
		host->name = take_text(data, &bytes);
		data->scene.spaces.is_from_here =
			!uname(&own) && kp_equal(own.nodename, host->name);
		break;
	case KP_FEATURE_OSRELEASE:
		host->kernel = take_text(data, &bytes);
		break;
	case KP_FEATURE_ARCH:
		host->arch = take_text(data, &bytes);
		data->scene.can_unwind = !uname(&own) && kp_equal(own.machine, host->arch);
		break;
	case KP_FEATURE_NRCPUS:
		host->nr_cpus = (int64_t)(kp_take_u64(&bytes) >> 32);
		break;
	case KP_FEATURE_CPUDESC:
		host->cpu = take_text(data, &bytes);
		break;
	case KP_FEATURE_CMDLINE:
		take_command(data, &bytes);
		break;
	case KP_FEATURE_EVENT_DESC:
		take_event_names(data, &bytes);
		break;
	case KP_FEATURE_GROUP_DESC:
		take_groups(data, &bytes);
		break;
	case KP_FEATURE_PMU_MAPPINGS:
		take_pmu_names(data, &bytes);
		break;
	case KP_FEATURE_CPU_PMU_CAPS:
		take_capabilities(data, &bytes);
		break;
	case KP_FEATURE_TRACING_DATA:
		kp_perf_name_tracepoints(data, bytes);
		break;
	case KP_FEATURE_SIMPLEPERF_META_INFO:
		kp_perf_take_simpleperf_names(data, bytes);
		break;
	default:
		break;
	}
	if (bytes.overrun) {
		data->names.length = nr_names;
		data->has_bad_feature = true;
	}
}
