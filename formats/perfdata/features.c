/* The feature sections: the machine, the command, event names, groups and build ids. */
#include "core/base/file.h"
#include "formats/perfdata/perfdata.h"

#include <sys/utsname.h>

/* The id's length is in the byte after it. */
#define BUILD_ID_HAS_SIZE (1U << 15)

bool kp_perf_wants_feature(uint64_t feature)
{
	return (feature >= KP_FEATURE_BUILD_ID && feature <= KP_FEATURE_EVENT_DESC) ||
	       feature == KP_FEATURE_GROUP_DESC || feature == KP_FEATURE_DIR_FORMAT;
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

	for (uint32_t i = 0; i < nr_events && !bytes->overrun; i++) {
		kp_take(bytes, attr_size);

		const uint32_t nr_ids = kp_take_u32(bytes);
		const struct kp_bytes name = take_string(bytes);
		struct kp_bytes ids = kp_take_array(bytes, nr_ids, sizeof(uint64_t));
		const size_t by_id =
			nr_ids ? kp_perf_event_by_id(data, kp_take_u64(&ids)) : KP_NOT_FOUND;

		kp_perf_name_event(data, by_id == KP_NOT_FOUND ? i : by_id, name);
	}
}

static void take_groups(struct kp_perf_data *data, struct kp_bytes *bytes)
{
	const uint32_t nr_groups = kp_take_u32(bytes);

	for (uint32_t group = 0; group < nr_groups && !bytes->overrun; group++) {
		take_string(bytes);

		const size_t leader = kp_take_u32(bytes), nr_members = kp_take_u32(bytes);

		for (size_t i = leader; i < KP_MIN(leader + nr_members, data->attrs.length); i++)
			data->report->events.items[i].group = group;
	}
}

static void take_command(struct kp_perf_data *data, struct kp_bytes *bytes)
{
	struct kp_strings *command = &data->report->process.command;

	command->length = 0;
	for (uint32_t left = kp_take_u32(bytes); left && !bytes->overrun; left--)
		kp_strings_add(&data->report->arena, command, take_text(data, bytes));
}

int kp_perf_take_feature(struct kp_perf_data *data, uint64_t feature, struct kp_bytes bytes)
{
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
	case KP_FEATURE_DIR_FORMAT:
		return kp_fail(&data->import->err, -EINVAL,
			       "its samples are in other files of its directory, which is not "
			       "supported: record without --threads");
	default:
		break;
	}
	return bytes.overrun ? kp_fail(&data->import->err, -EINVAL,
				       "the file is corrupt: its feature section %lu is too short "
				       "for what it holds",
				       feature)
			     : 0;
}
