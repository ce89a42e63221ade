/* Keeps the end of an interval close to the moment at which its counters were read. */
#include "core/base/sys.h"
#include "core/watch/watch.h"

#define MOST_READINGS 4
/* A tenth of the shortest interval. */
#define SLACK_NS 100000

void kp_watch_read_in_time(struct kp_watch *watch, void (*read_all)(struct kp_watch *))
{
	struct kp_row *change = &watch->change;

	for (int nr_readings = 1;; nr_readings++) {
		read_all(watch);

		const int64_t now_ns = kp_clock_ns(CLOCK_MONOTONIC) -
				       watch->report.process.started_monotonic_ns,
			      took_ns = now_ns - change->end_ns;
		const bool is_in_time = took_ns <= 2 * watch->quickest_ns + SLACK_NS;

		if (!watch->quickest_ns || took_ns < watch->quickest_ns)
			watch->quickest_ns = took_ns;
		/* A command that has ended counts no more. */
		if (is_in_time || nr_readings == MOST_READINGS || watch->usage)
			return;
		watch->report.process.elapsed_ns = change->end_ns = now_ns;
	}
}
