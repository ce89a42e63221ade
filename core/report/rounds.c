/* Lines up the repeats of a benchmark's commands, and adds them into series. */
#include "core/report/catalog.h"

#include <math.h>

/* One repeat: a launch, or one round of a merge. */
struct repeat {
	const struct kp_launch *launch;
	size_t round;
};

/* Which rounds a series has a value for, and from how many repeats. */
struct coverage {
	bool *is_known;
	size_t nr_repeats, last_repeat;
};

struct builder {
	struct kp_catalog *catalog;
	struct kp_arena scratch;
	struct kp_repeats *repeats;
	struct kp_index keys;
	KP_LIST(struct coverage) coverages;
	size_t nr_added;       /* repeats */
	struct kp_count *sums; /* for each of the catalog's series, within one launch */
};

static bool has_rounds(const struct kp_launch *launch)
{
	return launch->repeats && launch->repeats->series.length;
}

static size_t nr_rounds_of(const struct kp_launch *launch)
{
	return has_rounds(launch) ? launch->repeats->nr_rounds : 1;
}

/* All the texts of `of` are interned. */
static double *add_value(struct builder *builder, const struct kp_series *of, size_t round,
			 const char *basis, bool partial)
{
	struct kp_arena *arena = &builder->catalog->arena;
	struct kp_repeats *repeats = builder->repeats;
	const intptr_t key[] = { of->kind, (intptr_t)of->name, (intptr_t)of->event };
	const size_t at = kp_index_add(&builder->scratch, &builder->keys, key, sizeof(key));

	if (at == repeats->series.length) {
		*kp_push(arena, &repeats->series) = (struct kp_series){
			of->kind, of->name, of->event,
			.values = kp_arena_alloc(arena, repeats->nr_rounds * sizeof(double)),
			.length = repeats->nr_rounds
		};
		kp_push(&builder->scratch, &builder->coverages)->is_known =
			kp_arena_alloc(&builder->scratch, repeats->nr_rounds);
	}

	struct kp_series *series = &repeats->series.items[at];
	struct coverage *coverage = &builder->coverages.items[at];

	series->unit = series->unit ? series->unit : of->unit;
	series->partial |= partial;
	series->estimated |= of->estimated;
	if (basis) {
		series->basis = series->basis && !kp_equal(series->basis, basis) ? "mixed" : basis;
		coverage->is_known[round] = true;
		coverage->nr_repeats += coverage->last_repeat != builder->nr_added;
		coverage->last_repeat = builder->nr_added;
	}
	return &series->values[round];
}

static struct kp_series own_total(struct builder *builder, const char *event, const char *unit)
{
	return (struct kp_series){ .kind = KP_TOTAL,
				   .event = kp_intern(&builder->catalog->arena,
						      &builder->catalog->texts, event),
				   .unit = unit };
}

/* A launch may have several terms of one series, and their estimate rests on all of them. */
static void add_terms(struct builder *builder, const struct kp_launch *launch, size_t round)
{
	const struct kp_catalog *catalog = builder->catalog;

	if (!builder->sums)
		builder->sums = kp_arena_take(&builder->scratch,
					      catalog->tallies.length * sizeof(*builder->sums));
	kp_each(term, &launch->terms)
		builder->sums[term->series] = KP_EMPTY_SUM;
	kp_each(term, &launch->terms)
		kp_count_join(&builder->sums[term->series], &term->sum);
	kp_each(term, &launch->terms) {
		struct kp_count *sum = &builder->sums[term->series];
		struct kp_series series = catalog->tallies.items[term->series].series;

		series.estimated = sum->estimated;
		*add_value(builder, &series, round, term->basis, sum->partial || !sum->known) +=
			term->value + (double)sum->evidence.estimate * term->scale;
		sum->evidence.estimate = 0;
	}
}

/* A repeat's span of time and its peak of memory do not add up as counts do. */
static void add_repeat(struct builder *builder, struct repeat repeat, size_t round,
		       struct kp_time_span *span, int64_t *max_rss_bytes)
{
	const struct kp_launch *launch = repeat.launch;
	int64_t own_bytes = launch->max_rss_bytes;

	builder->nr_added++;
	*span = (struct kp_time_span){ launch->start_ns, launch->end_ns };
	if (!has_rounds(launch))
		add_terms(builder, launch, round);
	for (size_t i = 0; has_rounds(launch) && i < launch->repeats->series.length; i++) {
		const struct kp_series *series = &launch->repeats->series.items[i];

		if (series->length != launch->repeats->nr_rounds)
			continue;

		const double value = series->values[repeat.round];

		if (series->kind == KP_TOTAL && kp_equal(series->event, KP_ELAPSED))
			span->end_ns = span->start_ns + (int64_t)fmin(fmax(value, 0), 0x1p60);
		else if (series->kind == KP_TOTAL && kp_equal(series->event, KP_MAX_RSS))
			own_bytes = (int64_t)fmin(fmax(value, 0), 0x1p60);
		else
			*add_value(builder, series, round, series->basis, series->partial) += value;
	}
	*max_rss_bytes = KP_MAX(*max_rss_bytes, own_bytes);
}

static void add_round(struct builder *builder, struct repeat *const *members, size_t nr_members,
		      size_t round, struct kp_time_span *spans)
{
	const struct kp_series elapsed = own_total(builder, KP_ELAPSED, "ns"),
			       memory = own_total(builder, KP_MAX_RSS, "bytes");
	int64_t max_rss_bytes = KP_NONE;
	bool is_simulated = false;

	for (size_t i = 0; i < nr_members; i++) {
		add_repeat(builder, members[i][round], round, &spans[i], &max_rss_bytes);
		is_simulated |= members[i][round].launch->is_simulated;
	}
	if (is_simulated)
		return;
	*add_value(builder, &elapsed, round, "wall time", false) =
		(double)kp_time_covered(spans, nr_members);
	if (max_rss_bytes != KP_NONE)
		*add_value(builder, &memory, round, "peak memory", false) = (double)max_rss_bytes;
}

/* A row that a round lacks did nothing in it. A total that a round lacks is unknown. */
static void settle(struct builder *builder)
{
	for (size_t i = 0; i < builder->repeats->series.length; i++) {
		struct kp_series *series = &builder->repeats->series.items[i];
		const struct coverage *coverage = &builder->coverages.items[i];

		if (series->kind != KP_TOTAL)
			continue;
		series->partial |= coverage->nr_repeats < builder->nr_added &&
				   !kp_equal(series->event, KP_ELAPSED) &&
				   !kp_equal(series->event, KP_MAX_RSS);
		kp_each_in(is_known, coverage->is_known, series->length)
			series->basis = *is_known ? series->basis : NULL;
	}
}

/* With one round, that is the median run; with more, the latest runs in order. */
static struct repeat *repeats_of(struct builder *builder, const struct kp_launches *member)
{
	size_t left = builder->repeats->nr_rounds;
	struct repeat *repeats = kp_arena_take(&builder->scratch, left * sizeof(*repeats));

	for (size_t i = member->length; left && i--;) {
		const struct kp_launch *launch = member->items[i];

		if (builder->repeats->nr_rounds == 1 && !launch->is_chosen)
			continue;
		for (size_t round = nr_rounds_of(launch); left && round--;)
			repeats[--left] = (struct repeat){ launch, round };
	}
	return repeats;
}

static void add_series(struct builder *builder, const struct kp_benchmark *benchmark)
{
	const size_t nr_members = benchmark->members.length;
	struct repeat **members =
		kp_arena_take(&builder->scratch, nr_members * sizeof(struct repeat *));
	struct kp_time_span *spans = kp_arena_take(&builder->scratch, nr_members * sizeof(*spans));

	builder->repeats->nr_rounds = KP_MAX_ROUNDS;
	kp_each(member, &benchmark->members) {
		size_t nr_rounds = 0;

		kp_each(launch, member)
			nr_rounds += nr_rounds_of(*launch);
		builder->repeats->nr_rounds = KP_MIN(builder->repeats->nr_rounds, nr_rounds);
	}
	for (size_t i = 0; i < nr_members; i++)
		members[i] = repeats_of(builder, &benchmark->members.items[i]);
	for (size_t round = 0; round < builder->repeats->nr_rounds; round++)
		add_round(builder, members, nr_members, round, spans);
	settle(builder);
}

static void add_outcome(struct builder *builder, struct kp_index *known,
			const struct kp_outcome *outcome)
{
	const int64_t key[] = { (intptr_t)outcome->command, (intptr_t)outcome->simulator,
				(intptr_t)outcome->crashed, outcome->exit_code, outcome->signal };
	const size_t at = kp_index_add(&builder->scratch, known, key, sizeof(key));

	if (at == builder->repeats->outcomes.length)
		*kp_push(&builder->catalog->arena, &builder->repeats->outcomes) = *outcome;
	else
		builder->repeats->outcomes.items[at].nr_runs += outcome->nr_runs;
}

struct kp_repeats *kp_catalog_repeats(struct kp_catalog *catalog,
				      const struct kp_benchmark *benchmark)
{
	const struct kp_launches *first = benchmark->members.items;

	if (benchmark->members.length == 1 && first->length == 1 && has_rounds(*first->items)) {
		(*first->items)->repeats->nr_processes = (*first->items)->nr_processes;
		return (*first->items)->repeats;
	}

	struct builder builder = { .catalog = catalog,
				   .repeats = kp_arena_alloc(&catalog->arena,
							     sizeof(struct kp_repeats)) };
	struct kp_index known = { 0 };

	add_series(&builder, benchmark);
	kp_each(member, &benchmark->members) {
		kp_each(launch, member) {
			const struct kp_repeats *own = (*launch)->repeats;
			const bool has_own = own && own->outcomes.length;

			builder.repeats->nr_processes += (*launch)->nr_processes;
			kp_each_in(outcome, has_own ? own->outcomes.items : &(*launch)->outcome,
				   (has_own ? own->outcomes.length : 1))
				add_outcome(&builder, &known, outcome);
		}
	}
	kp_arena_deinit(&builder.scratch);
	return builder.repeats;
}
