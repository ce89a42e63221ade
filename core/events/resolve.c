/* Tells the ways to spell an event apart. */
#include "core/base/file.h"
#include "core/events/names.h"

#include <errno.h>
#include <string.h>

/* Ends `text` at the first `separator` and gives what followed it, or "". */
static char *cut(char *text, char separator)
{
	char *end = strchrnul(text, separator);

	if (*end)
		*end++ = '\0';
	return end;
}

int kp_event_resolve(struct kp_event *event, const struct kp_event_sources *sources,
		     struct kp_arena *arena, struct kp_error *err)
{
	const char *pmus = kp_pmus_root(sources);
	const char *breakpoint = kp_after(event->name, "mem:");
	char name[KP_MAX_EVENT_NAME + 1], *modifiers;
	int ret;

	if (kp_format(name, sizeof(name), "%s", event->name) >= sizeof(name))
		return kp_fail(err, -ENAMETOOLONG, "an event's name has at most %d bytes",
			       KP_MAX_EVENT_NAME);
	if (breakpoint)
		return kp_breakpoint_resolve(breakpoint, &event->attr, err);
	if (strchr(name, '/')) {
		char *terms = cut(name, '/');

		if (!strchr(terms, '/'))
			return kp_fail(err, -EINVAL,
				       "the closing slash is missing: write pmu/term=value/");
		modifiers = cut(terms, '/');
		ret = kp_pmus_resolve(pmus, name, terms, arena, event, err);
	} else {
		modifiers = cut(name, ':');
		ret = kp_generic_resolve(name, &event->attr);
		if (ret && kp_apply_modifiers(&(struct perf_event_attr){ 0 }, modifiers))
			ret = kp_pmus_search(pmus, name, arena, event, err);

		const char *tracing =
			ret == -ENOENT && *modifiers ? kp_tracing_root(sources) : NULL;

		if (tracing) {
			const char *point = modifiers;

			modifiers = cut(modifiers, ':');
			ret = kp_tracepoint_resolve(tracing, name, point, event);
		}
	}
	if (!ret && event->attr.type == KP_TYPE_WAIT && *modifiers)
		return kp_fail(err, -EINVAL, "the kernel's accounts take no modifier: drop ':%s'",
			       modifiers);
	if (!ret && !kp_apply_modifiers(&event->attr, modifiers))
		return kp_fail(err, -EINVAL, "unknown modifier '%s'; use u, k, h, G, H, I, D or p",
			       modifiers);
	return ret;
}

static void offer_tracepoints(struct kp_nearest *nearest, const char *root, const char *system)
{
	KP_CLEANUP(kp_dir_close) struct kp_dir dir;
	char name[sizeof(nearest->best)];

	kp_dir_open(&dir, "%s/%s", root, system);
	for (const char *point; (point = kp_dir_next(&dir));) {
		kp_format(name, sizeof(name), "%s:%s", system, point);
		kp_nearest_offer(nearest, name);
	}
}

void kp_explain_unknown(const char *name, const struct kp_event_sources *sources,
			const char *pfm_nearest, const char *pfm_problem, struct kp_error *err)
{
	const char *tracing = kp_tracing_root(sources);
	char base[KP_MAX_EVENT_NAME + 1];
	struct kp_nearest nearest;
	struct kp_generic generic;

	kp_format(base, sizeof(base), "%s", name);

	const char *rest = cut(base, ':');
	bool like_tracepoint =
		*rest != ':' && !kp_apply_modifiers(&(struct perf_event_attr){ 0 }, rest);

	kp_nearest_init(&nearest, like_tracepoint ? name : base);
	for (size_t i = 0; kp_generic_at(i, &generic); i++) {
		kp_nearest_offer(&nearest, generic.name);
		kp_nearest_offer(&nearest, generic.alias);
	}
	if (*pfm_nearest)
		kp_nearest_offer(&nearest, pfm_nearest);
	if (like_tracepoint && tracing)
		offer_tracepoints(&nearest, tracing, base);

	if (*nearest.best)
		kp_describe(err, "unknown event; did you mean '%s'?", nearest.best);
	else if (like_tracepoint && !tracing)
		kp_describe(err, "unknown event; a tracepoint needs a readable tracefs: "
				 "mount -t tracefs none /sys/kernel/tracing, and run as root");
	else
		kp_describe(err, "unknown event; 'kpshim list' shows the names of this machine");
	if (*pfm_problem)
		kp_append(err->text, sizeof(err->text), " (%s)", pfm_problem);
}
