/* Events that fire at a place in code or memory: tracepoints and breakpoints. */
#include "core/base/file.h"
#include "core/base/sys.h"
#include "core/events/names.h"

#include <linux/hw_breakpoint.h>
#include <unistd.h>

const char *kp_tracing_root(const struct kp_event_sources *sources)
{
	static const char roots[][40] = { "/sys/kernel/tracing/events",
					  "/sys/kernel/debug/tracing/events" };

	if (sources->tracing)
		return sources->tracing;
	kp_each_in(root, roots, KP_LENGTH(roots))
		if (!kp_sys(SYS_faccessat, AT_FDCWD, *root, R_OK | X_OK))
			return *root;
	return NULL;
}

int kp_tracepoint_resolve(const char *root, const char *system, const char *name,
			  struct kp_event *event)
{
	char path[KP_MAX_EVENT_NAME + 2], text[32];
	uint64_t id;

	kp_format(path, sizeof(path), "%s/%s", system, name);
	if (kp_read_text(text, sizeof(text), "%s/%s/id", root, path) <= 0) {
		for (char *c = path; *c; c++)
			*c = kp_lower(*c);
		kp_read_text(text, sizeof(text), "%s/%s/id", root, path);
	}
	if (!kp_parse_number(text, 10, &id))
		return -ENOENT;
	event->attr.type = PERF_TYPE_TRACEPOINT;
	event->attr.config = id;
	event->fires_in_user = kp_equal_any_case(system, "syscalls");
	return 0;
}

static uint32_t access_bit(char letter)
{
	switch (kp_lower(letter)) {
	case 'r':
		return HW_BREAKPOINT_R;
	case 'w':
		return HW_BREAKPOINT_W;
	case 'x':
		return HW_BREAKPOINT_X;
	default:
		return 0;
	}
}

int kp_breakpoint_resolve(const char *spec, struct perf_event_attr *attr, struct kp_error *err)
{
	uint64_t address = 0, length = 0;
	uint32_t access = 0;

	spec = kp_scan_number(spec, 0, &address);
	if (spec && *spec == '/')
		spec = kp_scan_number(spec + 1, 10, &length);
	if (spec && *spec == ':')
		for (spec++; access_bit(*spec); spec++)
			access |= access_bit(*spec);
	else if (spec && *spec)
		spec = NULL;
	if (!spec || !kp_apply_modifiers(attr, spec))
		return kp_fail(
			err, -EINVAL,
			"a breakpoint is spelt mem:ADDRESS[/LENGTH][:rwx], as in mem:0x404040:w");
	if (!length)
		length = access == HW_BREAKPOINT_X ? sizeof(long) : HW_BREAKPOINT_LEN_4;
	attr->type = PERF_TYPE_BREAKPOINT;
	attr->bp_type = access ? access : HW_BREAKPOINT_RW;
	attr->bp_addr = address;
	attr->bp_len = length;
	return 0;
}
