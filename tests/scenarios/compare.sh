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

test_runs_that_are_not_the_same_work_are_refused() {
	fake_base
	fake_runs '.process.exit_code = 1' failed 10 11 12
	fake_runs '.process.exit_code = 1' also 10 11 12
	fake_runs '.process.exit_code = null | .process.signal = 11' crashed 10 11 12
	fake_runs '.process.exit_code = null | .process.signal = 15' stopped 10 11 12
	fake_runs 'if $ms == 12 then .process.exit_code = 3 else . end' once 10 11 12
	fake_runs '.process.command += [$ms | tostring]' two 10 11
	fake_runs '.process.rank = $ms' ranks 0 1
	must_fail 2 'failed with exit status 1 in failed, and not in base' kpshim compare base failed
	must_fail 2 'exit status 1 in failed' kpshim compare failed base --limit task-clock=5%
	must_fail 2 'exit status 3' kpshim compare base once
	must_fail 2 'crashed in crashed, with signal 11' kpshim compare crashed crashed
	must_fail 2 'different numbers of commands, 2 in two and 1 in base' kpshim compare two base
	must_fail 2 'different numbers of ranks' kpshim compare ranks base --limit task-clock=5%
	says 'failed in 3 of the runs' kpshim compare failed also --limit page-faults=0 --strict
	exits 0 kpshim compare stopped stopped
	kpshim report --json once >once.json
	kpshim report --json two >two.json
	must_fail 2 'exit status 3' kpshim compare base once.json
	must_fail 2 'different numbers of commands' kpshim compare two.json base
}

test_a_crash_is_seen_behind_a_shell_or_an_exec() {
	kpshim run -q -o good sh -c 'sh -c "kill -0 \$\$"; true'
	kpshim run -q -o bad sh -c 'sh -c "kill -SEGV \$\$"; true'
	must_fail 2 'exit status 0 after a crash of' kpshim compare good bad
	KPSHIM_OUTPUT=zero/ shim env true
	KPSHIM_OUTPUT=one/ exits 1 shim env false
	must_fail 2 'exit status 1 in one' kpshim compare zero one
}

test_one_slow_run_does_not_hide_a_rise() {
	fake_runs . cold 900 100 103 98 101 99 102
	fake_runs . warm 150 152 149 155 151 148 153
	fake_runs . both 150 152 149 155 151 148 700
	verdict 1 'leaves out a run' cold warm --limit task-clock=5%
	verdict 1 exceeded cold both --limit task-clock=5%
	verdict 0 'within the limit' warm both --strict --limit task-clock=5%
}

test_no_interval_goes_below_nothing() {
	fake_runs . base 100 140
	fake_runs . new 20 90
	prints '-100.0% ..' kpshim compare base new
	kpshim compare base new --json >result
	expect result '.events[] | .interval[0] >= -.base, .change == .new - .base'
}

test_a_merged_baseline_keeps_its_spread() {
	fake_runs . base 90 100 112 95 120 85 104
	fake_runs . new 107 99 118 92 110 108 121
	fake_runs . slow 207 199 218 192 210 208 221
	kpshim report --json base >merged.json
	kpshim report --json merged.json >again.json
	for baseline in base merged.json again.json; do
		kpshim compare $baseline new --limit task-clock=5% --json | jq -c '[.events, .moved, .base.nr_runs]'
	done >results
	expect_all results 'length == 3, (unique | length == 1), .[0][0][0].verdict == "inconclusive"'
	# The first release's merges have only the median run.
	jq 'del(.repeats, .outcomes, .nr_commands, .nr_ranks)' merged.json >old.json
	verdict 0 "the other side's spread" old.json new --limit task-clock=5%
	verdict 1 exceeded old.json slow --limit task-clock=5%
	jq '.repeats[0].values[2] = "x"' merged.json >damaged.json
	must_fail 2 "'repeats' must be" kpshim compare damaged.json new
}

test_limits_on_memory_and_regions() {
	fake_runs '.process.max_rss_bytes = 10485760' base 100
	fake_runs '.process.max_rss_bytes = 13631488 | .threads[0].regions[0].counters["page-faults"].value += 20' new 100
	fake_runs '.threads[0].regions = []' bare 100
	verdict 1 '+30.0%' base new --limit Max-RSS=10%
	verdict 1 '+3.00 MiB' base new --limit 'max-rss=2 MiB'
	exits 0 kpshim compare base new --strict --limit max-rss=3MiB --limit outer/inner:page-faults=0
	verdict 1 'outer:page-faults' base new --limit 'Outer : page-faults=5%'
	must_fail 2 "did you mean 'outer:page-faults'" kpshim compare base new --limit otuer:page-faults=5%
	must_fail 2 'bare has no region' kpshim compare base bare --limit outer:page-faults=5%
	says "the region 'outer' is new" kpshim compare bare new --limit outer:page-faults=5%
}

test_each_repeat_reads_the_same_input() {
	seq 1000 >lines
	{
		read -r _
		silently sh -c 'kpshim run -q --warmup 1 -r 2 wc -l >counted'
	} <lines
	expect_equal "$(cat counted)" $'999\n999\n999'
	seq 3 | says 'the standard input is a pipe' kpshim run -q -r 2 wc -l
	(sleep 0.3 && echo) | says 'the standard input is a pipe' kpshim run -q -r 2 wc -l
	mkfifo quiet
	silently kpshim run -q -r 2 true <>quiet
}

test_noise_moves_nothing() {
	fake_runs . base 90 100 112 95 120 85 104
	fake_runs . new 117 109 128 102 120 118 111
	kpshim compare base new --limit task-clock=5% --json >result
	expect result '.moved == [], .events[0].change_percent > 15'
}

test_a_dearer_file_of_a_build_is_named() {
	need make
	for side in base new; do
		mkdir $side
		printf 'all: a.o big.o c.o\n%%.o: %%.c\n\tcc -I$(CURDIR) -c $<\n' >$side/Makefile
		for file in a big c; do echo "int $file;" >$side/$file.c; done
	done
	seq 3000 | sed 's/.*/int f&(int x) { return x + &; }/' >>new/big.c
	for side in base new; do kpshim run -q -r 5 -o $side.out make -s -B -C $side; done
	exits 1 kpshim compare base.out new.out --limit page-faults=5% --json >result
	expect result '.moved[0] | .kind == "command", (.name | test("^cc1 .* big.c .*ccXXXXXX.s$")), .base > 0'
	expect result 'any(.moved[]; .kind == "program" and .name == "cc1"), all(.moved[]; .name | test(" [ac]\\.c") | not)'
	prints ' big.c ' kpshim report --by command --top 1 new.out
}
