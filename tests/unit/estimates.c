/* Sums of rows of which some never got a hardware counter. */
#include "core/count/counters.h"
#include "core/report/merge.h"
#include "tests/support/support.h"

static void add_rows(struct kp_count *sum, int nr_rows, struct kp_count row)
{
	while (nr_rows--)
		kp_count_add(sum, &row);
}

static struct kp_count lucky(void)
{
	return kp_count_scaled(1000, KP_MS, KP_MS);
}

static struct kp_count starved(uint64_t enabled_ns)
{
	return kp_count_scaled(0, enabled_ns, 0);
}

Test(estimates, short_rows_go_by_their_peers_in_any_order)
{
	const struct kp_count long_row = kp_count_scaled(30, 400 * KP_MS, 300 * KP_MS);
	struct kp_count sums[] = { KP_EMPTY_SUM, KP_EMPTY_SUM }, total, rest;

	add_rows(&sums[0], 25, starved(KP_MS));
	add_rows(&sums[0], 1, long_row);
	add_rows(&sums[0], 75, lucky());
	add_rows(&sums[1], 75, lucky());
	add_rows(&sums[1], 25, starved(KP_MS));
	add_rows(&sums[1], 1, long_row);
	kp_each_in(sum, sums, 2) {
		kp_count_balance(sum, &(struct kp_count){ 0 }, &total, &rest);
		cr_expect(total.value == 100040 && total.estimated == 25000 && !total.partial);
		cr_expect(rest.known && rest.value == 25000 && rest.estimated == 25000);
	}
}

Test(estimates, too_little_to_go_by_is_partial)
{
	const struct {
		int nr_lucky, nr_starved;
		uint64_t starved_ns;
	} cases[] = { { 1, 1, KP_MS }, { 5, 1, 4 * KP_MS }, { 5, 41, KP_MS } };

	for (size_t i = 0; i < KP_LENGTH(cases); i++) {
		struct kp_count sum = KP_EMPTY_SUM, larger = KP_EMPTY_SUM;

		add_rows(&sum, cases[i].nr_lucky, lucky());
		add_rows(&sum, cases[i].nr_starved, starved(cases[i].starved_ns));
		cr_expect(sum.partial && !sum.estimated && sum.value == sum.raw, "case %zu", i);
		add_rows(&larger, 1, sum);
		add_rows(&larger, 1000, lucky());
		cr_expect(!larger.partial && larger.value == larger.enabled_ns / 1000, "case %zu",
			  i);
	}
	cr_expect(!kp_count_scaled(3, KP_MS, KP_MS / 10).known, "a glimpse");
	cr_expect(kp_count_scaled(3, 100 * KP_MS, KP_MS).known);
}

Test(estimates, a_long_row_is_not_like_short_ones)
{
	struct kp_count sum = KP_EMPTY_SUM, larger = KP_EMPTY_SUM;

	add_rows(&sum, 75, lucky());
	add_rows(&sum, 25, starved(KP_MS));
	add_rows(&sum, 1, kp_count_scaled(0, 14 * KP_MS, 14 * KP_MS));
	cr_expect(sum.value == 100000 && !sum.partial, "it is no peer");
	add_rows(&sum, 1, starved(14 * KP_MS));
	cr_expect(sum.value == 100000 && sum.partial, "and gets no estimate");
	add_rows(&larger, 1, sum);
	add_rows(&larger, 900, lucky());
	cr_expect(larger.value == 1000000 && larger.partial, "the others get theirs once");
}

Test(estimates, no_estimate_hides_another_loss)
{
	struct kp_count sum = KP_EMPTY_SUM, marked = KP_EMPTY_SUM;

	add_rows(&sum, 1, starved(KP_MS));
	add_rows(&marked, 1, sum);
	add_rows(&sum, 1, (struct kp_count){ .reason = "no descriptor" });
	add_rows(&marked, 1, lucky());
	kp_count_mark_partial(&marked, true);
	add_rows(&sum, 100, lucky());
	add_rows(&marked, 100, lucky());
	cr_expect(sum.partial && marked.partial);
}

Test(estimates, an_unknown_rest_is_no_zero)
{
	struct kp_count rows = lucky(), total, rest;

	kp_count_balance(&rows, &(struct kp_count){ 0 }, &total, &rest);
	cr_expect(total.known && !rest.known && rest.reason);
	kp_count_rebalance(&rows, &total, &rest);
	cr_expect(!rest.known, "in a merge");
	kp_count_balance(&rows, &rows, &total, &rest);
	cr_expect(rest.known && !rest.value);
}

Test(estimates, an_inherited_count_is_held_against_its_rows)
{
	struct kp_count rows = KP_EMPTY_SUM, whole = kp_count_scaled(1000, 100 * KP_MS, KP_MS);

	add_rows(&rows, 1, lucky());
	add_rows(&rows, 99, starved(KP_MS));
	kp_count_reconcile(&rows, &whole);
	cr_expect(whole.partial && whole.value == 1000);
	add_rows(&rows, 100, lucky());
	whole = kp_count_scaled(101000, 200 * KP_MS, 101 * KP_MS);
	kp_count_reconcile(&rows, &whole);
	cr_expect(!whole.partial && whole.value == 200000 && whole.estimated == 99000);
}

Test(estimates, differences)
{
	struct kp_count earlier = starved(KP_MS), later = kp_count_scaled(1000, 3 * KP_MS, KP_MS);

	kp_count_subtract(&later, &earlier);
	cr_expect(later.known && later.value == 2000, "after a span without a counter");
	earlier = lucky();
	later = kp_count_scaled(1000, 2 * KP_MS, KP_MS);
	kp_count_subtract(&later, &earlier);
	cr_expect(!later.known && later.starved_ns == KP_MS, "a span without a counter");
	add_rows(&earlier, 9, lucky());
	add_rows(&earlier, 2, starved(KP_MS));
	later = earlier;
	add_rows(&later, 10, lucky());
	add_rows(&later, 3, starved(KP_MS));
	kp_count_subtract(&later, &earlier);
	cr_expect(later.value == 13000 && later.estimated == 3000 && !later.partial);
}

Test(estimates, turns_spread_over_the_hardware_groups)
{
	struct kp_group groups[9] = { { .nr_members = 4 } };
	struct kp_plan plan = { .groups = groups, .nr_groups = 9 };
	int nr_firsts[9] = { 0 };

	kp_each_in(group, groups + 1, 8)
		*group = (struct kp_group){ .nr_members = 1, .is_hardware = true };
	/* As if every eighth thread were of one kind. */
	for (uint64_t turn = 8; turn <= 1600; turn += 8)
		nr_firsts[kp_first_group(&plan, turn)]++;
	kp_each_in(number, nr_firsts + 1, 8)
		cr_expect(*number >= 20 && *number <= 30, "%d", *number);
	cr_expect_eq(kp_first_group(&plan, 0), 0);
	plan.nr_groups = 5;
	cr_expect_eq(kp_first_group(&plan, 1), 0, "four events keep their order");
}
