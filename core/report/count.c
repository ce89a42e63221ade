/* The arithmetic of counts that may be scaled, partial or unknown. */
#include "core/base/text.h"
#include "core/report/report.h"

/* Rows with at most 1/20 of a sum's time may be estimated at the rate of all the others. */
#define SMALL_PART 20
#define MIN_PEERS 5
/* The longest timer tick. A longer row kept its counter by chance, and is no short task. */
#define MAX_PEER_NS (10 * KP_MS)
/* A row this many times as long as the mean of the peers is not one of their kind. */
#define UNLIKE_PEERS 4
/* A shorter turn, if also under a quarter of the time, may see only a thread's start or end. */
#define GLIMPSE_NS (500 * KP_US)

/* JSON integers are signed, so counts saturate there. */
static uint64_t saturate(kp_u128 number)
{
	return (uint64_t)KP_MIN(number, (kp_u128)INT64_MAX);
}

struct kp_count kp_count_exact(uint64_t value)
{
	return (struct kp_count){
		.value = saturate(value), .raw = saturate(value), .known = true, .has_raw = true
	};
}

struct kp_count kp_count_scaled(uint64_t raw, uint64_t enabled_ns, uint64_t running_ns)
{
	struct kp_count count = kp_count_exact(raw);

	count.has_times = true;
	count.enabled_ns = enabled_ns;
	count.running_ns = KP_MIN(running_ns, enabled_ns);
	if (running_ns >= enabled_ns)
		return count;
	count.known = running_ns && (running_ns >= GLIMPSE_NS || running_ns >= enabled_ns / 4);
	count.value = count.known ? saturate((kp_u128)raw * enabled_ns / running_ns) : 0;
	count.starved_ns = count.known ? 0 : enabled_ns;
	if (!count.known && running_ns)
		count.reason =
			"it had a hardware counter too briefly to be scaled: count fewer events";
	else if (!count.known)
		count.reason = "it never got a hardware counter: count fewer events, use smaller "
			       "groups, or free one with 'sysctl kernel.nmi_watchdog=0'";
	return count;
}

static uint64_t share_of(uint64_t value, uint64_t part, uint64_t whole)
{
	return saturate((kp_u128)value * part / whole);
}

static bool lacks_for_good(const struct kp_count *count)
{
	return (count->partial || !count->known) && !count->starved_ns;
}

/*
 * A row that never got a counter was too short to see the groups change places. Its peers are the
 * rows that never lost theirs: as short, but luckier. A long row may do quite other work.
 */
static bool has_enough_peers(const struct kp_count *sum)
{
	const struct kp_evidence *evidence = &sum->evidence;

	return evidence->nr_peers >= MIN_PEERS &&
	       evidence->peer_ns / MIN_PEERS >= evidence->longest_starved_ns / 2 &&
	       evidence->peer_ns >= sum->starved_ns / KP_MAX_STRETCH;
}

static void estimate_by_peers(struct kp_count *sum)
{
	struct kp_evidence *evidence = &sum->evidence;
	const uint64_t longest_ns = evidence->longest_starved_ns;

	/* Such as the parent of many short processes. */
	sum->partial = longest_ns > sum->enabled_ns / SMALL_PART &&
		       longest_ns / UNLIKE_PEERS > evidence->peer_ns / evidence->nr_peers;
	evidence->estimate =
		share_of(evidence->peer_value, sum->starved_ns - (sum->partial ? longest_ns : 0),
			 evidence->peer_ns);
}

static void estimate_starved(struct kp_count *sum)
{
	struct kp_evidence *evidence = &sum->evidence;

	if (has_enough_peers(sum))
		estimate_by_peers(sum);
	else if (sum->starved_ns <= sum->enabled_ns / SMALL_PART)
		evidence->estimate =
			share_of(sum->value, sum->starved_ns, sum->enabled_ns - sum->starved_ns);
	else
		sum->partial = true;
	sum->value = saturate((kp_u128)sum->value + evidence->estimate);
	sum->estimated = saturate((kp_u128)sum->estimated + evidence->estimate);
}

static void withdraw_estimate(struct kp_count *sum)
{
	sum->value -= KP_MIN(sum->value, sum->evidence.estimate);
	sum->estimated -= KP_MIN(sum->estimated, sum->evidence.estimate);
	sum->evidence.estimate = 0;
}

static void add_evidence(struct kp_evidence *sum, const struct kp_evidence *part)
{
	sum->peer_value = saturate((kp_u128)sum->peer_value + part->peer_value);
	sum->peer_ns = saturate((kp_u128)sum->peer_ns + part->peer_ns);
	sum->nr_peers = (uint32_t)KP_MIN((uint64_t)sum->nr_peers + part->nr_peers, UINT32_MAX);
	sum->longest_starved_ns = KP_MAX(sum->longest_starved_ns, part->longest_starved_ns);
}

static void add_fields(struct kp_count *sum, const struct kp_count *term)
{
	if (!sum->known && term->known)
		sum->source = term->source;
	else if (term->known && !kp_equal(sum->source, term->source))
		sum->source = "mixed";
	sum->value = saturate((kp_u128)sum->value + term->value);
	sum->raw = saturate((kp_u128)sum->raw + term->raw);
	sum->enabled_ns = saturate((kp_u128)sum->enabled_ns + term->enabled_ns);
	sum->running_ns = saturate((kp_u128)sum->running_ns + term->running_ns);
	sum->samples = saturate((kp_u128)sum->samples + term->samples);
	sum->estimated = saturate((kp_u128)sum->estimated + term->estimated);
	sum->starved_ns = saturate((kp_u128)sum->starved_ns + term->starved_ns);
	sum->has_raw |= term->has_raw;
	sum->has_times |= term->has_times;
	sum->has_samples |= term->has_samples;
	sum->known |= term->known;
	sum->reason = sum->known ? NULL : sum->reason ? sum->reason : term->reason;
}

void kp_count_join(struct kp_count *sum, const struct kp_count *part)
{
	if (part->absent || (part->adds_nothing && !sum->absent))
		return;
	if (sum->absent || sum->adds_nothing) {
		*sum = *part;
		return;
	}

	const bool lacks = lacks_for_good(sum) || lacks_for_good(part);

	add_fields(sum, part);
	add_evidence(&sum->evidence, &part->evidence);
	sum->evidence.estimate += part->evidence.estimate;
	withdraw_estimate(sum);
	sum->partial = lacks && sum->known;
	if (lacks)
		sum->starved_ns = 0;
	else if (sum->known && sum->starved_ns)
		estimate_starved(sum);
}

uint64_t kp_count_unestimated_ns(const struct kp_count *count)
{
	return !count->known || (count->partial && !count->evidence.estimate) ? count->starved_ns
									      : 0;
}

void kp_count_add(struct kp_count *sum, const struct kp_count *term)
{
	struct kp_count part = *term;
	const bool is_whole = part.known && !part.partial;

	/* A term's own estimate stays, as it will when the term is read from a file. */
	part.starved_ns = kp_count_unestimated_ns(term);
	part.evidence = (struct kp_evidence){ .longest_starved_ns = (uint32_t)KP_MIN(
						      part.starved_ns, UINT32_MAX) };
	if (is_whole && part.enabled_ns && part.running_ns == part.enabled_ns &&
	    part.enabled_ns <= MAX_PEER_NS)
		part.evidence = (struct kp_evidence){ .peer_value = part.value,
						      .peer_ns = part.enabled_ns,
						      .nr_peers = 1 };
	kp_count_join(sum, &part);
}

void kp_count_mark_partial(struct kp_count *count, bool lacks)
{
	count->partial |= lacks && count->known;
	if (lacks)
		count->starved_ns = 0;
}

void kp_count_reconcile(const struct kp_count *rows, struct kp_count *whole)
{
	if (!rows->starved_ns || !rows->known || !whole->known || !whole->enabled_ns)
		return;

	const uint64_t rest_ns = whole->enabled_ns - KP_MIN(rows->enabled_ns, whole->enabled_ns);
	const uint64_t rest = share_of(whole->value, rest_ns, whole->enabled_ns);

	whole->value = saturate((kp_u128)rows->value + rest);
	whole->estimated = rows->estimated;
	whole->starved_ns = whole->partial ? 0 : rows->starved_ns;
	whole->partial |= rows->partial;
	whole->evidence = rows->evidence;
}

void kp_count_balance(const struct kp_count *rows, const struct kp_count *whole,
		      struct kp_count *total, struct kp_count *unattributed)
{
	struct kp_count sum = *rows;

	withdraw_estimate(&sum);

	const bool covers = whole->known && whole->value >= sum.value;

	if (covers || sum.absent) {
		*total = *whole;
	} else if (whole->known) {
		*total = sum;
		total->partial = whole->partial;
		total->starved_ns = whole->starved_ns;
	} else {
		*total = *rows;
	}

	const uint64_t rest = total->value - sum.value;

	*unattributed = (struct kp_count){
		.value = rest,
		.estimated =
			KP_MIN(rest, total->estimated - KP_MIN(sum.estimated, total->estimated)),
		.known = total->known
	};
	/* Only a count of the whole can show that the rows lack nothing. */
	if (total->known && !rest && !covers && sum.has_times &&
	    (!whole->known || sum.running_ns < sum.enabled_ns))
		*unattributed = KP_UNKNOWN_REST;
}

void kp_count_rebalance(const struct kp_count *rows, struct kp_count *total,
			struct kp_count *unattributed)
{
	const struct kp_count whole = *total;
	const bool was_known =
		!unattributed->partial && (unattributed->known || unattributed->absent);

	kp_count_balance(rows, &whole, total, unattributed);
	if (!was_known && total->known && total->has_times && !unattributed->value)
		*unattributed = KP_UNKNOWN_REST;
}
