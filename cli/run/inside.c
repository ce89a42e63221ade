#include "cli/run/inside.h"

#include "core/report/graft.h"

#include <string.h>

bool kp_shim_is_preloaded(void)
{
	const char *list = kp_setting("LD_PRELOAD");

	return list && strstr(list, "libkpshim.so");
}

const char *kp_events_for_inside(const struct kp_watch *watch)
{
	const char *list = "";

	kp_each(event, &watch->events)
		if (!event->problem &&
		    (event->attr.type == PERF_TYPE_SOFTWARE ||
		     event->attr.type == PERF_TYPE_TRACEPOINT || event->attr.type == KP_TYPE_WAIT))
			list = kp_print(&kp_scratch, "%s,%s", list, event->name);
	return *list ? list + 1 : "task-clock";
}

struct kp_strings kp_take_inside(struct kp_report *outside, struct kp_directory *directory)
{
	const struct kp_strings news = kp_directory_news(directory);
	struct kp_graft graft = { .outside = outside };
	struct kp_strings taken = { 0 };
	struct kp_report inside;

	kp_each(path, &news) {
		if (kp_try_report(*path, &inside) && kp_equal(inside.run_id, outside->run_id) &&
		    inside.final) {
			kp_graft_add(&graft, &inside);
			kp_strings_add(&kp_scratch, &taken, *path);
		}
		kp_report_deinit(&inside);
	}
	kp_graft_finish(&graft);
	return taken;
}
