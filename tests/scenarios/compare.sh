# kpshim compare.

fake_base() {
	fake_runs . base 100 101 99 102 98 100 103
}

# verdict STATUS WORDS ARGUMENT...
verdict() {
	exits "$1" kpshim compare "${@:3}" >said 2>&1
	expect_in said "$2"
}

test_three_verdicts() {
	fake_base
	fake_runs . same 101 99 100 102 98 101 100
	fake_runs . slow 120 121 119 123 118 120 122
	fake_runs . noisy 95 130 100 112 104 125 99
	prints 'within the limit' kpshim compare base same --strict --limit ' Task-Clock = 5 % '
	prints 'within the limit' kpshim compare base slow --limit task-clock=30ms
	verdict 1 exceeded base slow --limit page-faults=0 --limit task-clock=5%
	prints 'runs a side would settle it' kpshim compare base noisy --limit task-clock=15%
	verdict 1 inconclusive base noisy --strict --limit task-clock=5%
	prints higher kpshim compare base slow
	kpshim compare base noisy --limit task-clock=15% --limit elapsed=1% --json >result
	expect result '.verdict == "inconclusive", .base.nr_runs == 7,
		(.events[0] | .interval == [-5e6, 29e6], .runs_needed > 7)'
}

test_few_runs() {
	fake_runs . one 100
	fake_runs . more 106
	fake_runs . three 100 101 99
	fake_runs . doubled 200 203 199
	verdict 1 'single run' one more --limit task-clock=5%
	exits 0 kpshim compare one more --limit task-clock=6%
	verdict 1 exceeded three doubled --limit task-clock=5%
}

test_what_cannot_be_compared_never_passes() {
	# refused EDIT LIMIT WORDS
	refused() {
		fake_runs "$1" new 1 2 3
		must_fail 2 "$3" kpshim compare base new --limit "$2"
	}
	fake_base
	refused . cycles=5% 'no hardware counters'
	refused . page-fautls=5% "did you mean 'page-faults'"
	refused '.events[1].source = "accounting"' page-faults=5% 'source or scope'
	refused '.events[1].scope = "user"' page-faults=5% 'source or scope'
	refused '.totals["page-faults"].source = "accounting"' page-faults=5% 'source or scope'
	refused 'if $ms == 3 then .totals["page-faults"].value = null else . end' page-faults=5% 'not counted in new'
	refused '.final = false' page-faults=5% 'no final report'
	refused . task-clock=5 'with a unit'
	refused . page-faults=5ms 'no time'
	refused . page-faults=2,5% 'such as'
	refused . page-faults=-1 'such as'
	refused . page-faults 'EVENT=5%'
}

test_zero_decides_and_partial_does_not() {
	fake_runs . zero 0
	fake_runs . some 5
	fake_runs '.totals[].partial = true' partial 5
	verdict 1 exceeded zero some --limit task-clock=5%
	verdict 0 'within the limit' zero zero --strict --limit task-clock=5%
	verdict 1 exceeded zero some --limit task-clock=1ms
	verdict 1 partial some partial --strict --limit task-clock=5%
}

# The work that a partial total misses could only raise it.
test_a_partial_total_decides_only_what_it_can() {
	fake_runs . low 100
	fake_runs . high 200
	fake_runs '.totals[].partial = true' partial_low 100
	fake_runs '.totals[].partial = true' partial_high 200
	verdict 0 'a total is partial' partial_low high --limit task-clock=5%
	verdict 1 inconclusive partial_low high --strict --limit task-clock=5%
	verdict 0 'within the limit' partial_high low --strict --limit task-clock=5%
	verdict 1 exceeded low partial_high --limit task-clock=5%
}

test_one_partial_run_makes_a_baseline_partial() {
	fake_runs 'if $ms == 102 then .totals[].partial = true else . end' base 100 101 99 102 98
	fake_runs . new 200 201 199 202 198
	verdict 0 'a total is partial' base new --limit task-clock=5%
}

test_says_what_moved_and_what_differs() {
	fake_runs . base 100
	fake_runs '.host.cpu = "a|<b>@c" | .host.kernel = "7"
		| (.totals, .threads[0].counters, .threads[0].regions[0].counters)["page-faults"].value += 900' new 100
	exits 1 kpshim compare base new --limit page-faults=1% --markdown >table 2>said
	expect_in table '| thread main | page-faults |' '| region outer | page-faults | 200 | 1,100 | +450.0% |'
	expect_not_in table outer/inner 'a|<b>'
	expect_in said 'the CPU differs' 'the kernel differs'
}

test_real_runs() {
	kpshim run -q -r 7 -o base work pages 5000 5000
	kpshim run -q -r 7 -o new work pages 5000 5300
	kpshim run -q -r 7 -o same work pages 5000 5000
	verdict 1 'thread toucher' base new --limit page-faults=1%
	exits 0 kpshim compare base same --strict --limit page-faults=1%
}
