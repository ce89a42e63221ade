# Regions' wall times, their spread over threads and ranks, and regions under a count from outside.

test_wall_time_and_the_extremes() {
	shim regions timed
	expect out.json '.threads[0] | (region("nap") | .calls == 2, .min_ns >= 5e6, .max_ns >= 2e8,
		(.min_ns + .max_ns) as $sum | .elapsed_ns | near($sum; 2)),
		(region("nap/inner") | .elapsed_ns >= 1e8, .min_ns == .elapsed_ns, .max_ns == .elapsed_ns)'
	expect out.json '.process.elapsed_ns > (.threads[0] | region("nap").elapsed_ns)'
	expect out.snapshot-1.json '.threads[0] | region("nap") | .elapsed_ns >= 105e6, .max_ns >= 1e8'
	expect_valid_reports
}

test_a_host_that_forbids_the_cpus_clock() {
	KPSHIM_EVENTS=task-clock shim regions no_tsc
	expect out.json '.threads[0] | region("nap").elapsed_ns >= 5e6'
}

# timed_copy FILTER    The report of `regions timed`, with each region changed by FILTER.
timed_copy() {
	jq ".threads[0].regions |= map($1)" "${2:-out.json}"
}

test_wall_time_ranks_regions_and_adds_up() {
	shim regions timed
	timed_copy '.elapsed_ns = (if .name == "late" then 9e9 else 1e9 end) | .min_ns = 7 | .max_ns = 70' >a.json
	timed_copy '.elapsed_ns = 1e9 | .min_ns = 9 | .max_ns = 90' | jq '.process.pid += 1' >b.json
	timed_copy 'del(.elapsed_ns, .min_ns, .max_ns)' | jq '.process.pid += 2' >old.json
	kpshim report --by region a.json | prints 'late ' grep -A1 '^region'
	kpshim report --by region --sort task-clock a.json | prints 'busy ' grep -A1 '^region'
	kpshim report --by region --json a.json b.json >sum
	expect sum '.threads[0] | region("late") | .elapsed_ns == 1e10, .min_ns == 7, .max_ns == 90'
	kpshim report --by region --json a.json old.json >sum
	expect sum '.threads[0] | region("late") | .calls == 2, .elapsed_ns == null, .min_ns == null'
	kpshim export --to csv --by region a.json >rows.csv
	prints ',elapsed_ns,min_ns,max_ns' grep ^region,calls, rows.csv
	prints ',9000000000,7,70' grep ^late,1, rows.csv
}

test_the_difference_of_snapshots() {
	shim regions timed
	timed_copy '.elapsed_ns = 1e9 | .min_ns = 2e6 | .max_ns = 3e8' out.snapshot-1.json >1.json
	timed_copy '.elapsed_ns = 5e9 | .min_ns = 2e6 | .max_ns = 7e8' out.snapshot-2.json >2.json
	kpshim report --by region 1.json 2.json >shown
	# The shortest call is the earlier snapshot's, so that of the time between is unknown.
	grep -E '^nap +0 +4.00 s +700 ms ' shown
	grep -E '^late +1 +5.00 s +2.00 ms +700 ms ' shown
}

test_a_limit_on_wall_time() {
	shim regions timed
	for side in 1 2; do
		mkdir $side
		for run in 1 2 3 4 5 6 7 8; do
			timed_copy ".elapsed_ns = ${side}e9 + $run" | jq ".run_id = \"00000000000000$side$run\"" >$side/$run.json
		done
	done
	exits 1 kpshim compare 1 2 --limit nap:elapsed=10%
	kpshim compare 1 2 --limit nap:elapsed=2s
	must_fail 2 "did you mean 'nap:elapsed'" kpshim compare 1 2 --limit nab:elapsed=10%
}

expect_slashes() {
	expect "$1" '[.threads[0].regions[].name] | sort == (["a\\/b", "a", "a/b", "a\\\\", "a\\\\/b"] | sort)'
}

test_a_slash_in_a_name() {
	shim regions slashes
	kpshim report --by region --json out.json >merged
	expect_slashes merged
}

test_simulated_regions_have_slashes_and_no_times() {
	need_simulator
	kpshim run -q --simulate -o d regions slashes
	expect_slashes d/*
	expect d/* 'all(.threads[0].regions[]; .elapsed_ns == null)'
	kpshim report --by region,thread --json d >merged
	expect merged '.spreads[0].event == "instructions"'
	must_fail 2 'would measure the engine' kpshim compare d d --limit a:elapsed=1%
}

test_the_spread_over_a_team() {
	shim regions team 2000 6000 0
	kpshim report --by 'Region, thread' --sort page-faults --json out.json >faults
	expect faults 'one(.spreads[]) | .members == 2, (.least | near(2000; 9)), (.lost | near(2000; 9)),
		(.imbalance | near(1.5; 0.01))'
	jq '.threads[].regions[]? |= (.elapsed_ns = 1e6 * (.counters["page-faults"].value / 100 | round))' out.json >even.json
	kpshim report --by region,thread even.json >shown
	grep -E '^step +2 +20.0 ms +40.0 ms +60.0 ms +1.50x +20.0 ms' shown
	grep -E '^step +[0-9]+ +logger .*\(helper\)' shown
	kpshim export --to csv --by region,thread even.json | prints ',60000000,' grep -E '^step,2,,[0-9]+,[0-9]+,member,'
	says 'has an MPI or Slurm rank' kpshim report --by region,rank out.json
}

test_a_merged_team_has_no_spread() {
	shim regions timed
	jq '.threads += [.threads[0] | .tid += 1 | .regions[].elapsed_ns *= 3]' out.json >two.json
	prints 1.50x kpshim report --by region,thread two.json
	kpshim report --by region --json two.json >merged.json
	prints 'no spread for' kpshim report --by region,thread merged.json
	kpshim report --by region,thread --json merged.json >again
	expect again '.spreads // [] | length == 0'
}

test_a_rank_takes_as_long_as_its_slowest_thread() {
	PMI_RANK=0 KPSHIM_OUTPUT=0.json shim regions team 200 200 200
	PMI_RANK=1 KPSHIM_OUTPUT=1.json shim regions team 400
	mkdir d
	jq '.threads[].regions[]?.elapsed_ns = 4e7' 0.json >d/0.json
	jq '.threads[].regions[]?.elapsed_ns = 6e7' 1*.json >d/1.json
	kpshim report --by region,rank --json d >merged.json
	expect merged.json '[.threads[].rank] == [0, 1], (one(.spreads[]) | .slowest == 1, .mean == 5e7, .lost == 1e7)'
	kpshim report --by region,rank merged.json | grep -E '^step +2 +40.0 ms +50.0 ms +60.0 ms +1.20x +10.0 ms'
	kpshim export --to csv --by region,rank d | prints ',40000000' grep '^step,6,0,'
	expect_valid_reports
}

test_imbalance_leaves_out_helpers_and_other_processes() {
	KPSHIM_EVENTS=page-faults KPSHIM_OUTPUT=d/ shim sh -c 'regions team 1000 1000 0; regions team 3000 3000 0'
	for by in process routine; do
		kpshim report --by $by --json d >merged
		expect merged '[.threads[].metrics.imbalance // empty] | length > 0, all(near(1; 0.03))'
	done
}

expect_both_views() {
	expect "$1" '(faults | within(2000; 3500)), all(.threads[]; .name != "kpshim-helper"),
		(thread("member") | .start_routine == "member", .rank == 3,
			(region("step") | .calls == 2, .elapsed_ns >= 1e8, (faults | near(2000; 9))))'
}

test_regions_survive_intervals_and_samples() {
	need_perf
	share_build
	cp "$BUILD/tests/hosts/regions" "$ASIDE/bin"
	unprivileged kpshim run -q -e task-clock,page-faults -I 20ms -o intervals env PMI_RANK=3 regions team 2000
	unprivileged kpshim run -q --sample cpu-clock -o samples -- env PMI_RANK=3 regions team 2000
	for directory in intervals samples; do
		expect_equal "$(ls $directory | wc -l)" 1
		expect_both_views $directory/*
		expect $directory/* '(.threads | length) == 2, .nr_processes == 1'
	done
	expect intervals/* 'intervals_add_up'
	kpshim run -q --outside -I 20ms -o alone regions team 20
	expect alone/* 'all(.threads[]; .regions == null)'
	expect_valid_reports
}

test_the_shims_rows_serve_where_perf_is_refused() {
	KPSHIM_SOURCE=accounting kpshim run -q -I 20ms -o d env PMI_RANK=3 regions team 2000
	expect_both_views d/*
	expect_valid_reports
}

test_a_shim_around_an_outside_run_counts_once() {
	need_perf
	KPSHIM_OUTPUT=d/ shim kpshim run -q --outside -o d env PMI_RANK=3 regions team 2000
	kpshim report --json d >merged
	expect_both_views merged
}

test_both_kinds_read_together_count_once() {
	need_perf
	kpshim run -q --outside -o outside env PMI_RANK=3 KPSHIM_OUTPUT=inside/ LD_PRELOAD="$SHIM" regions team 2000
	cp -r inside copy
	kpshim report --json inside outside copy >merged 2>said
	expect_both_views merged
	expect merged '.nr_runs == 1, .nr_processes == 1'
	expect_in said 'seen both from inside and from outside'
	# The same pid at another time is another process.
	jq '.process.started_monotonic_ns += 1e12' inside/* >later.json
	kpshim report --json outside later.json >merged
	expect merged 'faults > 4000'
	# A watch sees only a part of the process's life.
	jq '.trigger = "watch" | .totals["page-faults"].value = 9000' outside/* >watch.json
	kpshim report --json watch.json inside >merged
	expect merged 'faults | within(2000; 3500)'
}
