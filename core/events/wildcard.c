/* Names that mean several PMUs: a bare event, and a PMU's name without its number. */
#include "core/base/file.h"
#include "core/events/names.h"

#include <errno.h>
#include <string.h>

/* Perhaps an underscore, then a number, or an address in hex. */
static bool is_suffix(const char *rest, bool follows_digit)
{
	const char *digits = rest + (*rest == '_');
	uint64_t number;

	if (follows_digit && digits == rest)
		return false;
	return kp_parse_number(digits, 10, &number) ||
	       (strlen(digits) > 2 && kp_parse_number(digits, 16, &number));
}

static bool fits(const char *pmu, const char *typed)
{
	const size_t length = strlen(typed);
	char stem[KP_MAX_EVENT_NAME + 1];

	if (!pmu || !length)
		return false;
	if (typed[length - 1] == '*') {
		kp_format(stem, sizeof(stem), "%.*s", (int)length - 1, typed);
		return kp_after(pmu, stem);
	}

	const char *rest = kp_after(pmu, typed), last = typed[length - 1];

	return rest && (!*rest || is_suffix(rest, last >= '0' && last <= '9'));
}

struct search {
	const char *root;
	const struct kp_event *blank;
	struct kp_arena *arena;
	struct kp_event found;
	bool are_unlike;
};

static void offer(struct search *search, const struct kp_event *event)
{
	struct kp_event *found = &search->found;

	/* Arm's cluster PMUs repeat the cores' names, for another thing. */
	if (found->on_core && !event->on_core)
		return;
	if (!found->pmu || found->on_core != event->on_core) {
		*found = *event;
		search->are_unlike = false;
	}
	search->are_unlike |= !kp_equal(found->unit, event->unit) ||
			      !kp_equal(found->scale, event->scale) ||
			      found->machine_wide != event->machine_wide;
	found->whole_core |= event->whole_core;

	struct kp_part *part = kp_push(search->arena, &found->parts);

	if (part)
		*part = kp_part_of(event);
}

static int try_pmu(struct search *search, const char *pmu, const char *terms, struct kp_error *err)
{
	struct kp_event event = *search->blank;
	char copy[KP_MAX_EVENT_NAME + 1];

	kp_format(copy, sizeof(copy), "%s", terms);

	const int ret = kp_pmu_resolve(search->root, pmu, copy, search->arena, &event, err);

	if (!ret)
		offer(search, &event);
	return ret;
}

static bool can_be_added(const struct search *search)
{
	struct kp_cores cores;

	if (search->are_unlike)
		return false;
	if (!search->found.on_core)
		return search->found.machine_wide;
	kp_cores_find(search->root, &cores);
	return cores.nr_types == search->found.parts.length;
}

static int conclude(struct search *search, struct kp_event *event, struct kp_error *err)
{
	const struct kp_part *parts = search->found.parts.items;

	if (search->found.parts.length <= 1)
		search->found.parts.length = 0;
	else if (!can_be_added(search))
		return kp_fail(err, -EINVAL,
			       "%zu PMUs have it, such as %s and %s, and their counts do not add "
			       "up to one: write PMU/EVENT/",
			       search->found.parts.length, parts[0].pmu, parts[1].pmu);
	*event = search->found;
	return 0;
}

int kp_pmus_resolve(const char *root, const char *typed, char *terms, struct kp_arena *arena,
		    struct kp_event *event, struct kp_error *err)
{
	struct search search = { .root = root, .blank = event, .arena = arena };
	int ret = kp_pmu_resolve(root, typed, terms, arena, event, err);

	if (ret != -ENODEV)
		return ret;

	KP_CLEANUP(kp_dir_close) struct kp_dir dir;

	kp_dir_open(&dir, "%s", root);
	for (const char *pmu; (pmu = kp_dir_next(&dir));)
		if (fits(pmu, typed) || fits(kp_after(pmu, "uncore_"), typed))
			ret = try_pmu(&search, pmu, terms, err);
	return search.found.pmu ? conclude(&search, event, err) : ret;
}

int kp_pmus_search(const char *root, const char *name, struct kp_arena *arena,
		   struct kp_event *event, struct kp_error *err)
{
	struct search search = { .root = root, .blank = event, .arena = arena };
	KP_CLEANUP(kp_dir_close) struct kp_dir dir;
	int ret = 0;

	kp_dir_open(&dir, "%s", root);
	for (const char *pmu; !ret && (pmu = kp_dir_next(&dir));)
		if (kp_pmu_lists(root, pmu, name))
			ret = try_pmu(&search, pmu, name, err);
	return ret ? ret : search.found.pmu ? conclude(&search, event, err) : -ENOENT;
}
