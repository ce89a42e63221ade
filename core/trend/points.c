/* Turns the runs of each benchmark and tag into points, and says what it leaves out. */
#include "core/gate/statistics.h"
#include "core/trend/trend.h"

#include <math.h>

#define FEWEST_FOR_SPREAD 3
#define DEVIATIONS_PER_MEDIAN 1.4826
#define LONGEST_QUOTE 200

/* The real runs of one benchmark and tag, or its simulated ones. */
struct visit {
	size_t subject;
	const struct kp_launch *latest;
	const struct kp_repeats *repeats;
};

struct omission {
	size_t count;
	const char *tag, *detail; /* of the latest */
};

/* A benchmark, over all tags. */
struct subject {
	const char *name;
	int64_t exit_code; /* that is no failure */
	struct omission failed, partial;
};

struct gatherer {
	struct kp_catalog *catalog;
	struct kp_trend *trend;
	struct kp_arena scratch;
	struct kp_index subject_keys, track_keys, tags;
	KP_LIST(struct subject) subjects;
	KP_LIST(struct visit) visits;
	bool joins_unnamed;
};

/* A build folder is often named for its commit, so the path of a sole command may change. */
static bool has_sole_commands(struct gatherer *gatherer)
{
	struct kp_index tags = { 0 };
	size_t nr_unnamed = 0;

	kp_each(benchmark, &gatherer->catalog->benchmarks)
		if (benchmark->tag && !benchmark->name &&
		    kp_index_add_text(&gatherer->scratch, &tags, benchmark->tag) != nr_unnamed++)
			return false;
	return true;
}

static size_t subject_of(struct gatherer *gatherer, const struct kp_launch *launch)
{
	const bool is_apart = !launch->name && !gatherer->joins_unnamed;
	const int64_t key[] = { kp_launch_identity(&(struct kp_launch){ .name = launch->name }),
				is_apart ? (intptr_t)launch->outcome.command : 0 };
	const size_t at =
		kp_index_add(&gatherer->scratch, &gatherer->subject_keys, key, sizeof(key));

	if (at == gatherer->subjects.length)
		kp_push(&gatherer->scratch, &gatherer->subjects)->exit_code = KP_NONE;
	gatherer->subjects.items[at].name = launch->name ? launch->name : launch->outcome.command;
	return at;
}

static bool has_crashed(const struct kp_outcome *outcome)
{
	return outcome->signal > 0 || outcome->crashed || kp_outcome_is_crash(outcome);
}

/* Some commands exit with 1 when all is well. One that ever exited with 0 is not among them. */
static void learn_exit_code(struct subject *subject, const struct kp_repeats *repeats)
{
	kp_each(outcome, &repeats->outcomes)
		if (!has_crashed(outcome) &&
		    (subject->exit_code == KP_NONE || outcome->exit_code <= 0))
			subject->exit_code = KP_MAX(outcome->exit_code, 0);
}

static void add_visit(struct gatherer *gatherer, const struct kp_benchmark *benchmark,
		      bool is_simulated)
{
	struct kp_benchmark part = { .name = benchmark->name, .tag = benchmark->tag };

	kp_each(member, &benchmark->members)
		if (member->items[0]->is_simulated == is_simulated)
			*kp_push(&gatherer->scratch, &part.members) = *member;
	if (!part.members.length)
		return;

	const struct kp_launch *latest = part.members.items->items[part.members.items->length - 1];
	const struct visit visit = { subject_of(gatherer, latest), latest,
				     kp_catalog_repeats(gatherer->catalog, &part) };

	learn_exit_code(&gatherer->subjects.items[visit.subject], visit.repeats);
	*kp_push(&gatherer->scratch, &gatherer->visits) = visit;
}

static struct kp_point point_of(const struct kp_launch *launch, const struct kp_series *series)
{
	char memory[4096] __attribute__((aligned(16)));
	KP_CLEANUP(kp_arena_deinit) struct kp_arena scratch;

	kp_arena_init(&scratch, memory, sizeof(memory));

	const size_t length = series->length;
	const double median = kp_median(&scratch, (struct kp_values){ series->values, length });
	double *distances = kp_arena_take(&scratch, length * sizeof(*distances));

	for (size_t i = 0; i < length; i++)
		distances[i] = fabs(series->values[i] - median);

	/* The median distance of a few runs is too low, as one of them is the median. */
	const double deviation = DEVIATIONS_PER_MEDIAN * (1 + 2 / (double)length) *
				 kp_median(&scratch, (struct kp_values){ distances, length });

	return (struct kp_point){ launch->tag, launch->machine, median,
				  length < FEWEST_FOR_SPREAD || median <= 0 ? NAN
									    : deviation / median,
				  length };
}

/* The texts of a series are interned. */
static void add_point(struct gatherer *gatherer, const struct visit *visit,
		      const struct kp_series *series)
{
	struct kp_arena *arena = &gatherer->catalog->arena;
	const struct subject *subject = &gatherer->subjects.items[visit->subject];
	const intptr_t key[] = { (intptr_t)visit->subject, (intptr_t)series->event,
				 (intptr_t)series->basis };
	const size_t at = kp_index_add(&gatherer->scratch, &gatherer->track_keys, key, sizeof(key));

	if (at == gatherer->trend->tracks.length)
		*kp_push(arena, &gatherer->trend->tracks) =
			(struct kp_track){ subject->name,
					   series->event,
					   series->unit,
					   series->basis,
					   visit->subject,
					   subject->exit_code,
					   .is_simulated = kp_series_is_simulated(series) };
	*kp_push(arena, &gatherer->trend->tracks.items[at].points) =
		point_of(visit->latest, series);
	kp_index_add_text(&gatherer->scratch, &gatherer->tags, visit->latest->tag);
}

static void omit(struct omission *omission, const struct visit *visit, const char *detail)
{
	*omission = (struct omission){ omission->count + 1, visit->latest->tag, detail };
}

static void add_points(struct gatherer *gatherer, const struct visit *visit)
{
	struct subject *subject = &gatherer->subjects.items[visit->subject];
	const char *partial = NULL;

	kp_each(outcome, &visit->repeats->outcomes) {
		if (has_crashed(outcome) || KP_MAX(outcome->exit_code, 0) != subject->exit_code) {
			omit(&subject->failed, visit, kp_outcome_text(&gatherer->scratch, outcome));
			return;
		}
	}
	kp_each(series, &visit->repeats->series) {
		if (series->kind != KP_TOTAL || !series->basis)
			continue;
		if (!series->partial)
			add_point(gatherer, visit, series);
		else if (!partial)
			partial = series->event;
	}
	if (partial)
		omit(&subject->partial, visit, partial);
}

static void warn_of(struct gatherer *gatherer, const struct subject *subject,
		    const struct omission *omission, const char *what)
{
	if (omission->count)
		kp_strings_addf(&gatherer->catalog->arena, &gatherer->trend->warnings,
				"%.*s: left out %s at %zu point%s, last at %.*s (%.*s)",
				LONGEST_QUOTE, subject->name, what, omission->count,
				omission->count == 1 ? "" : "s", LONGEST_QUOTE, omission->tag,
				LONGEST_QUOTE, omission->detail);
}

static void warn(struct gatherer *gatherer, size_t nr_untagged)
{
	struct kp_arena *arena = &gatherer->catalog->arena;
	struct kp_trend *trend = gatherer->trend;

	if (nr_untagged)
		kp_strings_addf(arena, &trend->warnings, "left out %zu run%s without the tag '%s'",
				nr_untagged, nr_untagged == 1 ? "" : "s", trend->tag);
	kp_each(subject, &gatherer->subjects) {
		warn_of(gatherer, subject, &subject->failed, "failed runs");
		warn_of(gatherer, subject, &subject->partial, "partial totals");
		if (subject->exit_code > 0)
			kp_strings_addf(
				arena, &trend->warnings,
				"%.*s: it never exited with 0; these are its runs with exit "
				"status %ld",
				LONGEST_QUOTE, subject->name, subject->exit_code);
	}
}

struct kp_trend kp_trend_of(struct kp_catalog *catalog, const char *tag)
{
	struct kp_trend trend = { .tag = tag };
	struct gatherer gatherer = { .catalog = catalog, .trend = &trend };
	size_t nr_untagged = 0;

	gatherer.joins_unnamed = has_sole_commands(&gatherer);
	kp_each(benchmark, &catalog->benchmarks) {
		if (benchmark->tag) {
			add_visit(&gatherer, benchmark, true);
			add_visit(&gatherer, benchmark, false);
		} else {
			nr_untagged += (size_t)benchmark->nr_runs;
		}
	}
	kp_each(visit, &gatherer.visits)
		add_points(&gatherer, visit);
	warn(&gatherer, nr_untagged);
	trend.nr_tags = gatherer.tags.keys.length;
	kp_arena_deinit(&gatherer.scratch);
	kp_trend_follow(&catalog->arena, &trend);
	return trend;
}
