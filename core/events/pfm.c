#include "core/events/pfm.h"

#include "core/events/names.h"

#include <perfmon/pfmlib.h>
#include <string.h>

/* pfm_perf_encode_arg_t. Its header redefines the kernel's perf_event.h, so it is restated. */
struct encoding {
	struct perf_event_attr *attr;
	char **full_name;
	size_t size;
	int index;
	int cpu;
	int flags;
	int padding;
};

struct pfm {
	__typeof__(&pfm_initialize) initialize;
	__typeof__(&pfm_get_os_event_encoding) get_os_event_encoding;
	__typeof__(&pfm_get_pmu_info) get_pmu_info;
	__typeof__(&pfm_get_event_info) get_event_info;
	__typeof__(&pfm_get_event_next) get_event_next;
	__typeof__(&pfm_strerror) strerror;
};

static int encode(const struct pfm *pfm, const char *name, struct perf_event_attr *attr)
{
	struct encoding encoding = { .attr = attr, .size = sizeof(encoding) };

	*attr = (struct perf_event_attr){ .size = sizeof(*attr) };

	int ret = pfm->get_os_event_encoding(name, PFM_PLM0 | PFM_PLM3 | PFM_PLMH,
					     PFM_OS_PERF_EVENT_EXT, &encoding);

	/* Counting wants neither; libpfm4 sets the first by itself. */
	attr->exclude_guest = 0;
	attr->sample_period = 0;
	return ret;
}

/* libpfm4 takes ":u:k" but not ":uk", so perf's modifiers are applied here if it declines. */
static int encode_with_modifiers(const struct pfm *pfm, struct kp_pfm_query *query)
{
	char name[KP_MAX_EVENT_NAME + 1];
	int ret = encode(pfm, query->name, &query->attr);

	kp_format(name, sizeof(name), "%s", query->name);

	char *colon = strrchr(name, ':');

	if (ret == PFM_SUCCESS || !colon)
		return ret;
	*colon = '\0';
	if (encode(pfm, name, &query->attr) == PFM_SUCCESS &&
	    kp_apply_modifiers(&query->attr, colon + 1))
		return PFM_SUCCESS;
	return ret;
}

static void suggest(const struct pfm *pfm, struct kp_pfm_query *query)
{
	char base[KP_MAX_EVENT_NAME + 1];
	struct kp_nearest nearest;

	kp_format(base, sizeof(base), "%s", query->name);
	*strchrnul(base, ':') = '\0';
	kp_nearest_init(&nearest, base);
	for (pfm_pmu_t id = PFM_PMU_NONE; id < PFM_PMU_MAX; id++) {
		pfm_pmu_info_t pmu = { .size = sizeof(pmu) };

		if (pfm->get_pmu_info(id, &pmu) != PFM_SUCCESS || !pmu.is_present ||
		    id == PFM_PMU_PERF_EVENT)
			continue;
		for (int i = pmu.first_event; i != -1; i = pfm->get_event_next(i)) {
			pfm_event_info_t event = { .size = sizeof(event) };

			if (pfm->get_event_info(i, PFM_OS_NONE, &event) == PFM_SUCCESS)
				kp_nearest_offer(&nearest, event.name);
		}
	}
	kp_format(query->nearest, sizeof(query->nearest), "%s", nearest.best);
}

void kp_pfm_answer(void *library, kp_pfm_symbol *symbol, struct kp_pfm_query *queries,
		   size_t nr_queries)
{
#define FUNCTION(name) .name = (__typeof__(&pfm_##name))symbol(library, "pfm_" #name)
	const struct pfm pfm = {
		FUNCTION(initialize),	  FUNCTION(get_os_event_encoding), FUNCTION(get_pmu_info),
		FUNCTION(get_event_info), FUNCTION(get_event_next),	   FUNCTION(strerror),
	};
	const int ready = pfm.initialize();

	kp_each_in(query, queries, nr_queries) {
		int ret = ready == PFM_SUCCESS ? encode_with_modifiers(&pfm, query) : ready;

		query->found = ret == PFM_SUCCESS;
		query->problem[0] = '\0';
		if (ret == PFM_ERR_NOTFOUND)
			suggest(&pfm, query);
		else if (!query->found)
			kp_format(query->problem, sizeof(query->problem), "libpfm4: %s",
				  pfm.strerror(ret));
	}
}
