# Exports over time and by thread: Perfetto's rates and samples, CSV's intervals, rooted stacks.

# A report whose two threads fault steadily, over intervals that end at these milliseconds.
steady_intervals() {
	jq --argjson ends "$1" 'def counters($ms): {"page-faults": {value: ($ms * 3 | floor)}, "task-clock": {value: ($ms * 5e5)}};
		.threads as $threads | .threads[1].name = "=worker"
		| .events = [{name: "task-clock", status: "counted", unit: "ns"}, {name: "page-faults", status: "counted", unit: "count"}]
		| del(.threads[].profile) | .threads[].counters = counters(0) | .totals = counters(0) | del(.unattributed)
		| .intervals = [[0] + $ends | range(1; length) as $i | (.[$i] - .[$i - 1]) as $ms
			| {start_ns: (.[$i - 1] * 1e6), end_ns: (.[$i] * 1e6), counters: counters(2 * $ms),
				threads: [$threads[] | {pid, tid, counters: counters($ms)}]}]' "$SAMPLES/sampled.json"
}

test_uneven_intervals_draw_no_spike() {
	steady_intervals '[100, 120, 1120, 1121]' | jq '.intervals[-1].counters["task-clock"].value = 4e6' >a.json
	kpshim export --to perfetto a.json >trace
	expect trace 'def track($name; $unit): map(select(.ph == "C" and (.name | test($name))).args[$unit]);
		.traceEvents | (track("^page-faults$"; "events/s") | map(round) == [6000, 6000, 6000, 0]),
		(track("^task-clock$"; "CPUs") | .[:-1] | length == 3 and all(near(1; 0.01))),
		(track("^task-clock of =worker .thread [0-9]+.$"; "CPUs") == [0.5, 0.5, 0.5, 0])'
}

test_uneven_snapshots_draw_no_spike() {
	local ms
	mkdir d
	for ms in 100 150 2000; do
		jq --argjson ms $ms '.final = false | .trigger = "signal" | .sequence = $ms | .process.elapsed_ns = $ms * 1e6
			| .threads[0] += {state: "running", start_ns: 0, end_ns: ($ms * 1e6)}
			| (.totals, .threads[0].counters)["task-clock"] = {value: ($ms * 25e4)}' "$SAMPLES/shim.json" >d/$ms.json
	done
	kpshim export --to perfetto d >trace
	expect trace '[.traceEvents[] | select(.args.CPUs)] | group_by(.name) | map(map(.args.CPUs))[:2]
		== [[0.25, 0.25, 0.25, 0], [0.25, 0.25, 0.25, 0]]'
}

test_csv_by_interval() {
	steady_intervals '[100, 120]' >a.json
	kpshim export --to csv --by interval a.json | tr -d '\r' >rows
	expect_equal "$(<rows)" $'start_ns,end_ns,task-clock,page-faults\n0,100000000,100000000,600\n100000000,120000000,20000000,120'
	kpshim export --to csv --by interval,thread a.json | tr -d '\r' >rows
	expect_equal "$(sed -n '1p; $p' rows)" "start_ns,end_ns,pid,tid,name,program,task-clock,page-faults
100000000,120000000,$(jq -r '.threads[1] | "\(.pid),\(.tid)"' a.json),\"'=worker\",work,10000000,60"
	kpshim export --to csv --by interval,cpu "$SAMPLES/watch.jsonl" >rows
	expect_equal "$(cut -d, -f3 rows | xargs)" 'cpu 0 1 0 1 0 1'
	must_fail 2 'no intervals' kpshim export --to csv --by interval "$SAMPLES/shim.json"
	must_fail 2 'no rows for CPUs' kpshim export --to csv --by interval,cpu a.json
	must_fail 2 'apply to csv' kpshim export --to html --by interval a.json
}

test_stacks_rooted_at_the_thread() {
	jq '.threads[1].name = "a;b\n"' "$SAMPLES/sampled.json" >a.json
	kpshim export --to folded a.json >plain
	kpshim export --to folded --by thread a.json >rooted
	grep -F "a:b  ($(jq '.threads[1].tid' a.json));" rooted
	expect_equal "$(cut -d';' -f2- rooted | sort)" "$(sort plain)"
	expect_equal "$(kpshim export --to folded --by program a.json | cut -d';' -f1 | uniq)" work
	must_fail 2 'stacks belong to threads' kpshim export --to folded --by region a.json
}

test_the_times_of_samples_are_bounded() {
	need_perf
	kpshim run -q --sample page-faults --period 1 --stack-size 1 -o d -- work pages 15000 15000
	expect d/* '(.moment_stride // 1) as $stride | ([.threads[].moments[]?] | length <= 10000),
		(.totals["page-faults"].samples <= 10000 or $stride > 1),
		all(.threads[]; .counters["page-faults"].samples as $all | .moments | length | near($all / $stride; 1)),
		all(.threads[]; . as $row | all(.moments[]?; .[0] | within($row.start_ns; $row.end_ns + 1e6)))'
	expect_valid_reports
	jq '.threads[0].moments = [[1, 99999, 0]]' d/* >bad
	must_fail 2 moments kpshim export --to perfetto bad
}
