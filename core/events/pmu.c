/* Events that sysfs describes: pmu/name/ and pmu/term=value,.../ */
#include "core/base/file.h"
#include "core/events/names.h"

#include <errno.h>
#include <string.h>

#define NAME_SIZE 128

struct lookup {
	const char *root;
	char pmu[NAME_SIZE];
	struct kp_arena *arena;
	struct kp_event *event;
	struct kp_error *err;
};

/* Finds how sysfs spells `name` in one of the PMU's folders. */
static bool find_entry(const char *root, const char *pmu, const char *folder, const char *name,
		       char found[NAME_SIZE])
{
	KP_CLEANUP(kp_dir_close) struct kp_dir dir;

	kp_dir_open(&dir, "%s/%s/%s", root, pmu, folder);
	for (const char *entry; (entry = kp_dir_next(&dir));)
		if (kp_equal_any_case(entry, name))
			return kp_format(found, NAME_SIZE, "%s", entry) < NAME_SIZE;
	return false;
}

static __u64 *config_named(struct perf_event_attr *attr, const char *name)
{
	if (kp_equal_any_case(name, "config"))
		return &attr->config;
	if (kp_equal_any_case(name, "config1"))
		return &attr->config1;
	return kp_equal_any_case(name, "config2") ? &attr->config2 : NULL;
}

/* A format such as "config:0-7,32-35" says where the bits of a value go, lowest first. */
static int place_bits(struct lookup *lookup, const char *term, char *format, uint64_t value)
{
	char *ranges = format;
	const char *field = kp_next_item(&ranges, ':');
	__u64 *config = field ? config_named(&lookup->event->attr, field) : NULL;
	uint64_t first, last;

	if (!config || !ranges)
		return kp_fail(lookup->err, -EINVAL, "the format of term '%s' is not supported",
			       term);
	for (const char *rest = ranges; (rest = kp_scan_range(rest, &first, &last));)
		for (uint64_t bit = first; bit <= last && bit < 64; bit++, value >>= 1)
			*config = (*config & ~(1ULL << bit)) | (value & 1) << bit;
	if (value)
		return kp_fail(lookup->err, -EINVAL, "the value of '%s' does not fit its bits (%s)",
			       term, ranges);
	return 0;
}

static int unknown_term(struct lookup *lookup, const char *term)
{
	static const char folders[][8] = { "events", "format" };
	struct kp_nearest nearest;

	kp_nearest_init(&nearest, term);
	kp_each_in(folder, folders, KP_LENGTH(folders)) {
		KP_CLEANUP(kp_dir_close) struct kp_dir dir;

		kp_dir_open(&dir, "%s/%s/%s", lookup->root, lookup->pmu, *folder);
		for (const char *entry; (entry = kp_dir_next(&dir));)
			kp_nearest_offer(&nearest, entry);
	}
	if (*nearest.best)
		return kp_fail(lookup->err, -EINVAL,
			       "PMU %s has no event or term '%s'; did you mean '%s'?", lookup->pmu,
			       term, nearest.best);
	return kp_fail(lookup->err, -EINVAL, "PMU %s has no event or term '%s'; see %s/%s",
		       lookup->pmu, term, lookup->root, lookup->pmu);
}

/* On a hybrid CPU, cpu_core/cycles/ is the generic event of that core type. */
static bool apply_generic(const struct lookup *lookup, const char *term)
{
	struct perf_event_attr *attr = &lookup->event->attr;
	struct kp_cores cores;
	struct perf_event_attr generic = { 0 };

	if (kp_generic_resolve(term, &generic) || generic.type == PERF_TYPE_SOFTWARE ||
	    generic.type == KP_TYPE_WAIT)
		return false;
	// NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it takes &attr->config for NULL.
	attr->config = generic.config;
	if (generic.type != PERF_TYPE_RAW) {
		/* Kernels from before hybrid CPUs refuse a type there. */
		kp_cores_find(lookup->root, &cores);
		if (cores.nr_types != 1 || !lookup->event->on_core)
			attr->config |= (uint64_t)attr->type << PERF_PMU_TYPE_SHIFT;
		attr->type = generic.type;
	}
	return true;
}

static int apply_term(struct lookup *lookup, char *term)
{
	char *equals = strchr(term, '='), found[NAME_SIZE], format[NAME_SIZE];
	const char *text = equals ? kp_trim(equals + 1) : "1";
	uint64_t value;

	if (equals)
		*equals = '\0';
	term = kp_trim(term);
	if (equals && *text && kp_equal_any_case(term, "name")) {
		lookup->event->name = kp_arena_format(lookup->arena, "%s", text);
		return 0;
	}
	/* Sampling terms, and parameters that a named event leaves to the user. */
	if (kp_equal_any_case(term, "period") || kp_equal_any_case(term, "freq") ||
	    kp_equal_any_case(text, "?"))
		return 0;
	if (!kp_parse_number(text, 0, &value))
		return kp_fail(lookup->err, -EINVAL, "the value '%s' of '%s' is not a number", text,
			       term);

	__u64 *config = config_named(&lookup->event->attr, term);

	if (config) {
		*config = value;
		return 0;
	}
	if (find_entry(lookup->root, lookup->pmu, "format", term, found)) {
		kp_read_text(format, sizeof(format), "%s/%s/format/%s", lookup->root, lookup->pmu,
			     found);
		lookup->event->whole_core |= value && kp_equal(found, "any");
		return place_bits(lookup, term, format, value);
	}
	return !equals && apply_generic(lookup, term) ? 0 : unknown_term(lookup, term);
}

static const char *read_companion(const struct lookup *lookup, const char *name, const char *kind)
{
	char text[64];

	if (kp_read_text(text, sizeof(text), "%s/%s/events/%s.%s", lookup->root, lookup->pmu, name,
			 kind) <= 0)
		return NULL;
	return kp_arena_copy(lookup->arena, text);
}

static int apply_named_event(struct lookup *lookup, const char *name)
{
	char definition[256], *rest = definition;
	int ret = 0;

	kp_read_text(definition, sizeof(definition), "%s/%s/events/%s", lookup->root, lookup->pmu,
		     name);
	lookup->event->unit = read_companion(lookup, name, "unit");
	lookup->event->scale = read_companion(lookup, name, "scale");
	for (char *term; !ret && (term = kp_next_item(&rest, ','));)
		ret = apply_term(lookup, term);
	return ret;
}

static bool read_type(const char *root, const char *pmu, uint32_t *type)
{
	char text[32];
	uint64_t number;

	if (kp_read_text(text, sizeof(text), "%s/%s/type", root, pmu) <= 0 ||
	    !kp_parse_number(text, 10, &number))
		return false;
	*type = (uint32_t)number;
	return true;
}

static bool has_file(const char *root, const char *pmu, const char *file)
{
	char text[32];

	return kp_read_text(text, sizeof(text), "%s/%s/%s", root, pmu, file) > 0;
}

static bool is_core_pmu(const char *root, const char *pmu)
{
	return kp_equal_any_case(pmu, "cpu") || has_file(root, pmu, "cpus");
}

static void set_pmu(const char *root, const char *pmu, struct kp_arena *arena,
		    struct kp_event *event)
{
	event->pmu = kp_arena_copy(arena, pmu);
	event->machine_wide = has_file(root, pmu, "cpumask");
	event->on_core = is_core_pmu(root, pmu);
}

int kp_pmu_resolve(const char *root, const char *pmu, char *terms, struct kp_arena *arena,
		   struct kp_event *event, struct kp_error *err)
{
	struct lookup lookup = { .root = root, .arena = arena, .event = event, .err = err };
	char text[NAME_SIZE];
	int ret = 0;

	if (!find_entry(root, ".", ".", pmu, lookup.pmu) ||
	    !read_type(root, lookup.pmu, &event->attr.type))
		return kp_fail(err, -ENODEV, "this machine has no PMU '%s'; its PMUs are in %s",
			       pmu, root);
	set_pmu(root, lookup.pmu, arena, event);
	for (char *term; !ret && (term = kp_next_item(&terms, ','));)
		ret = find_entry(root, lookup.pmu, "events", term, text)
			      ? apply_named_event(&lookup, text)
			      : apply_term(&lookup, term);
	return ret;
}

bool kp_pmu_lists(const char *root, const char *pmu, const char *name)
{
	char found[NAME_SIZE];

	return find_entry(root, pmu, "events", name, found);
}

void kp_pmu_identify(const char *root, struct kp_arena *arena, struct kp_event *event)
{
	KP_CLEANUP(kp_dir_close) struct kp_dir dir;
	uint32_t type;

	kp_dir_open(&dir, "%s", root);
	for (const char *pmu; !event->pmu && (pmu = kp_dir_next(&dir));)
		if (read_type(root, pmu, &type) && type == event->attr.type)
			set_pmu(root, pmu, arena, event);
}

void kp_cores_find(const char *root, struct kp_cores *cores)
{
	KP_CLEANUP(kp_dir_close) struct kp_dir dir;

	cores->nr_types = 0;
	kp_dir_open(&dir, "%s", root);
	for (const char *pmu; cores->nr_types < KP_MAX_CORE_TYPES && (pmu = kp_dir_next(&dir));)
		if (is_core_pmu(root, pmu) && read_type(root, pmu, &cores->types[cores->nr_types]))
			cores->nr_types++;
}
