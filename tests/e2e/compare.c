/* kpshim compare. */
#include "tests/support/support.h"

E2E_SUITE(compare);

#define BASE "fake_runs . base 100 101 99 102 98 100 103; "

Test(compare, three_verdicts)
{
	must(BASE "fake_runs . same 101 99 100 102 98 101 100; fake_runs . slow 120 121 119 123 "
		  "118 120 122; fake_runs . noisy 95 130 100 112 104 125 99");
	expect_in(must("kpshim compare base same --strict --limit ' Task-Clock = 5 %% '"),
		  "within the limit");
	expect_in(must("kpshim compare base slow --limit task-clock=30ms"), "within the limit");
	must_fail(1, "exceeded",
		  "kpshim compare base slow --limit page-faults=0 --limit task-clock=5%% >&2");
	expect_in(must("kpshim compare base noisy --limit task-clock=15%%"),
		  "runs a side would settle it");
	must_fail(1, "inconclusive",
		  "kpshim compare base noisy --strict --limit task-clock=5%% >&2");
	expect_in(must("kpshim compare base slow"), "higher");
	must("kpshim compare base noisy --limit task-clock=15%% --limit elapsed=1%% --json "
	     ">result");
	expect("result", ".verdict == \"inconclusive\", .base.nr_runs == 7, (.events[0] | "
			 ".interval == [-5e6, 29e6] and .runs_needed > 7)");
}

Test(compare, few_runs)
{
	must("fake_runs . one 100; fake_runs . more 106; fake_runs . three 100 101 99; fake_runs . "
	     "doubled 200 203 199");
	must_fail(1, "single run", "kpshim compare one more --limit task-clock=5%% >&2");
	must("kpshim compare one more --limit task-clock=6%%");
	must_fail(1, "exceeded", "kpshim compare three doubled --limit task-clock=5%% >&2");
}

Test(compare, what_cannot_be_compared_never_passes)
{
	static const char *const cases[][3] = {
		{ ".", "cycles=5%", "no hardware counters" },
		{ ".", "page-fautls=5%", "did you mean 'page-faults'" },
		{ ".events[1].source = \"accounting\"", "page-faults=5%", "source or scope" },
		{ ".events[1].scope = \"user\"", "page-faults=5%", "source or scope" },
		{ ".totals[\"page-faults\"].source = \"accounting\"", "page-faults=5%",
		  "source or scope" },
		{ "if $ms == 3 then .totals[\"page-faults\"].value = null else . end",
		  "page-faults=5%", "not counted in new" },
		{ ".final = false", "page-faults=5%", "no final report" },
		{ ".", "task-clock=5", "with a unit" },
		{ ".", "page-faults=5ms", "no time" },
		{ ".", "page-faults=2,5%", "such as" },
		{ ".", "page-faults=-1", "such as" },
		{ ".", "page-faults", "EVENT=5%" },
	};

	must(BASE);
	for (size_t i = 0; i < LENGTH(cases); i++)
		must_fail(2, cases[i][2],
			  "fake_runs '%s' new 1 2 3; kpshim compare base new --limit %s",
			  cases[i][0], cases[i][1]);
}

Test(compare, zero_and_partial_are_inconclusive)
{
	must("fake_runs . zero 0; fake_runs . some 5; fake_runs '.totals[].partial = true' partial "
	     "5");
	expect_in(must("kpshim compare zero some --limit task-clock=5%%"), "the baseline is zero");
	must_fail(1, "exceeded", "kpshim compare zero some --limit task-clock=1ms >&2");
	must_fail(1, "partial", "kpshim compare some partial --strict --limit task-clock=5%% >&2");
}

Test(compare, says_what_moved_and_what_differs)
{
	must("fake_runs . base 100; fake_runs '.host.cpu = \"a|<b>@c\" | .host.kernel = \"7\" | "
	     "(.totals, .threads[0].counters, "
	     ".threads[0].regions[0].counters)[\"page-faults\"].value += 900' new 100");

	const struct result result =
		run("kpshim compare base new --limit page-faults=1%% --markdown");

	cr_expect_eq(result.status, 1);
	expect_in(result.out, "| thread main | page-faults |");
	expect_in(result.out, "| region outer | page-faults | 200 | 1,100 | +450.0% |");
	expect_not_in(result.out, "outer/inner");
	expect_not_in(result.out, "a|<b>");
	expect_in(result.err, "the CPU differs");
	expect_in(result.err, "the kernel differs");
}

Test(compare, real_runs)
{
	must("kpshim run -q -r 7 -o base work pages 5000 5000; kpshim run -q -r 7 -o new work "
	     "pages 5000 5300; kpshim run -q -r 7 -o same work pages 5000 5000");
	must_fail(1, "thread toucher", "kpshim compare base new --limit page-faults=1%% >&2");
	must("kpshim compare base same --strict --limit page-faults=1%%");
}
