/* The first level of the top-down method: what became of the pipeline's slots. */
#pragma once

#include "core/report/model.h"

#define KP_MAX_SHARE_TERMS 5

/* The sum of the events' values times `above`, over the same with `below`. */
struct kp_share {
	const char *label;
	const char *metric; /* its key in `metrics` */
	size_t nr_terms;
	struct kp_share_term {
		size_t event;
		double above, below;
	} terms[KP_MAX_SHARE_TERMS];
};

/* The share that is shown beside this event. False, and no terms, if there is none. */
bool kp_share_for(const struct kp_report *report, size_t event, struct kp_share *share);
/* In percent. NaN where a count is unknown or partial, or there were no slots. */
double kp_share_value(const struct kp_share *share, const struct kp_count *counts);

/* Gives threads, their regions and CPUs their shares as `metrics`. */
void kp_shares_to_metrics(struct kp_report *report);
/* Such a metric is worked out anew from the counts, so readers drop it. */
bool kp_is_share_metric(const char *name);
