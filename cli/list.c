#include "cli/availability.h"
#include "core/base/file.h"
#include "formats/table.h"

#include <fnmatch.h>
#include <perfmon/pfmlib.h>
#include <sched.h>
#include <string.h>

struct listing {
	struct kp_table table;
	const char *glob; /* or NULL */
	size_t nr_left_out;
};

static bool matches(const struct listing *listing, const char *text)
{
	return !listing->glob || (text && !fnmatch(listing->glob, text, FNM_CASEFOLD));
}

static void add_status(struct kp_table *table, const char *name)
{
	KP_CLEANUP(kp_arena_deinit) struct kp_arena arena = { 0 };
	const struct kp_column column =
		kp_availability(&arena, name, KP_THIS_THREAD, KP_SOURCE_AUTO);

	if (!column.reason)
		kp_table_cell(table, KP_GOOD,
			      kp_equal(column.source, "accounting") ? "yes, accounting"
			      : kp_equal(column.scope, "user")	    ? "yes, user only"
								    : "yes");
	else if (!kp_availability(&arena, name, KP_THIS_CPU, KP_SOURCE_PERF).reason)
		kp_table_cell(table, KP_UNSURE, "with watch -a");
	else
		kp_table_cell(table, KP_DIM, "no");
}

/* `status` NULL means: try it. */
static void add(struct listing *listing, const char *name, const char *kind,
		const char *description, const char *status)
{
	if (!matches(listing, name) && !matches(listing, kind) && !matches(listing, description))
		return;
	kp_table_cell(&listing->table, KP_NORMAL, name);
	if (status)
		kp_table_cell(&listing->table, KP_DIM, status);
	else
		add_status(&listing->table, name);
	kp_table_cell(&listing->table, KP_DIM, kind);
	kp_table_cell(&listing->table, KP_NORMAL, description);
}

static void list_generic(struct listing *listing)
{
	struct kp_generic event;

	for (size_t i = 0; kp_generic_at(i, &event); i++)
		add(listing, event.name,
		    event.type == PERF_TYPE_SOFTWARE   ? "software"
		    : event.type == KP_TYPE_WAIT       ? "wait"
		    : event.type == PERF_TYPE_HARDWARE ? "hardware"
						       : "cache",
		    event.alias && *event.alias
			    ? kp_print(&kp_scratch, "%s (also %s)", event.description, event.alias)
			    : event.description,
		    NULL);
	kp_each_in(preset, kp_presets, kp_nr_presets)
		add(listing, preset->name, "preset", preset->events,
		    kp_equal(preset->name, "@topdown") ? NULL : "");
}

static void list_sysfs(struct listing *listing)
{
	KP_CLEANUP(kp_dir_close) struct kp_dir pmus;
	char terms[256];

	kp_dir_open(&pmus, KP_SYSFS_PMUS);
	for (const char *pmu; (pmu = kp_dir_next(&pmus));) {
		KP_CLEANUP(kp_dir_close) struct kp_dir events;

		kp_dir_open(&events, KP_SYSFS_PMUS "/%s/events", pmu);
		for (const char *name; (name = kp_dir_next(&events));)
			if (!strchr(name, '.') &&
			    kp_read_text(terms, sizeof(terms), KP_SYSFS_PMUS "/%s/events/%s", pmu,
					 name) > 0)
				add(listing, kp_print(&kp_scratch, "%s/%s/", pmu, name), "sysfs",
				    terms, NULL);
	}
}

static void list_model_event(struct listing *listing, const pfm_pmu_info_t *pmu,
			     const pfm_event_info_t *event)
{
	const char *name =
		pmu->is_dfl ? event->name : kp_print(&kp_scratch, "%s::%s", pmu->name, event->name);
	bool has_masks = false;

	for (int i = 0; i < event->nattrs; i++) {
		pfm_event_attr_info_t mask = { .size = sizeof(mask) };

		if (pfm_get_event_attr_info(event->idx, i, PFM_OS_NONE, &mask) != PFM_SUCCESS ||
		    mask.type != PFM_ATTR_UMASK)
			continue;
		has_masks = true;
		add(listing, kp_print(&kp_scratch, "%s:%s", name, mask.name), "libpfm4", mask.desc,
		    NULL);
	}
	if (!has_masks)
		add(listing, name, "libpfm4", event->desc, NULL);
}

static void list_models(struct listing *listing)
{
	for (pfm_pmu_t id = PFM_PMU_NONE; id < PFM_PMU_MAX && pfm_initialize() == PFM_SUCCESS;
	     id++) {
		pfm_pmu_info_t pmu = { .size = sizeof(pmu) };

		if (pfm_get_pmu_info(id, &pmu) != PFM_SUCCESS || !pmu.is_present ||
		    pmu.type == PFM_PMU_TYPE_OS_GENERIC)
			continue;
		for (int i = pmu.first_event; i != -1; i = pfm_get_event_next(i)) {
			pfm_event_info_t event = { .size = sizeof(event) };

			if (!listing->glob)
				listing->nr_left_out++;
			else if (pfm_get_event_info(i, PFM_OS_NONE, &event) == PFM_SUCCESS)
				list_model_event(listing, &pmu, &event);
		}
	}
}

/* Closing a tracepoint takes tens of milliseconds, so one is tried for all. */
static void list_tracepoints(struct listing *listing)
{
	const char *root = kp_tracing_root(&(struct kp_event_sources){ 0 }), *status = NULL;
	KP_CLEANUP(kp_dir_close) struct kp_dir systems;

	kp_dir_open(&systems, "%s", root ? root : "");
	for (const char *system; (system = kp_dir_next(&systems));) {
		KP_CLEANUP(kp_dir_close) struct kp_dir points;

		kp_dir_open(&points, "%s/%s", root, system);
		for (const char *point; (point = kp_dir_next(&points));) {
			const char *name = kp_print(&kp_scratch, "%s:%s", system, point);

			if (kp_equal(point, "enable") || kp_equal(point, "filter") ||
			    kp_equal(system, "ftrace"))
				continue;
			if (!listing->glob) {
				listing->nr_left_out++;
				continue;
			}
			status =
				status ? status
				: kp_availability(&kp_scratch, name, KP_THIS_THREAD, KP_SOURCE_PERF)
						.reason
					? "no"
					: "yes";
			add(listing, name, "tracepoint", "", status);
		}
	}
}

static int run(int argc, char **argv)
{
	static const struct option options[] = { KP_END_OF_OPTIONS };
	const struct kp_terminal terminal = kp_terminal_of(stdout);
	struct listing listing = { 0 };

	kp_next_option(argc, argv, "", options);
	if (argc - optind > 1)
		kp_misuse("give one pattern at most");
	if (optind < argc)
		listing.glob = strpbrk(argv[optind], "*?[")
				       ? kp_trim(argv[optind])
				       : kp_print(&kp_scratch, "*%s*", kp_trim(argv[optind]));
	kp_table_column(&listing.table, "event", KP_KEY);
	kp_table_column(&listing.table, "opens now", KP_LEFT);
	kp_table_column(&listing.table, "kind", KP_SPARE);
	kp_table_column(&listing.table, "description", KP_SHRINKS);
	list_generic(&listing);
	list_sysfs(&listing);
	list_models(&listing);
	list_tracepoints(&listing);
	kp_table_print(&listing.table, &terminal);
	if (!listing.table.cells.length)
		kp_tell("no event of this machine matches '%s'", argv[optind]);
	else if (listing.nr_left_out)
		kp_tell("%zu events of this CPU model and tracepoints show only with a pattern, "
			"such as 'libpfm4' or 'sched:*'; 'kpshim doctor' says why an event does "
			"not open",
			listing.nr_left_out);
	return 0;
}

const struct kp_command kp_list_command = {
	"list", "show this machine's events, and which can be counted",
	" [PATTERN]\n\n"
	"Lists events with their descriptions, and tries to open each. PATTERN is a word or a "
	"glob, for\n"
	"names, kinds and descriptions. Tracepoints and the CPU model's own events need one.\n",
	run
};
