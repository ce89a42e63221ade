# kpshim export, read back by each format's own reader where one is at hand.

count_odd_names() {
	KPSHIM_TAGS='a b=1,A-B=2' KPSHIM_EVENTS=task-clock,page-faults,nosuch \
		shim work names '=1+1' $'a",\n\\b' twin twin $'\xff'
}

test_csv() {
	count_odd_names
	kpshim export --to CSV -o new/out.csv out.json
	python3 -c 'import csv, json; print(json.dumps(list(csv.DictReader(open("new/out.csv", newline="")))))' >rows
	expect rows 'map(.name)[1:] == ["\u0027=1+1", "a\",\n\\b", "twin", "twin", "\ufffd"], all(.nosuch == "")'
	expect_all rows out.json '(.[0] | map(.["task-clock"] | tonumber)) == [.[1].threads[] | count("task-clock")]'
	must_fail 2 'also an input' kpshim export --to csv -o out.json out.json
	must_fail 2 'No space' kpshim export --to csv -o /dev/full out.json
}

test_perf_stat() {
	count_odd_names
	kpshim export --to perf-stat out.json >ours
	expect_all ours out.json '(.[0]["counter-value"] | tonumber * 1e6 | round) == (.[3] | count("task-clock")),
		.[2]["counter-value"] == "<not supported>"'
}

test_perf_stat_has_the_shape_of_the_original() {
	need_perf
	shape() { grep -m1 '^{' "$1" | jq -c 'map_values(type) + {unit, "metric-unit"}'; }
	skip_unless 'this perf has no usable -j' perf stat -j -o theirs -e task-clock true
	skip_unless 'this perf has no usable -j' shape theirs
	count_odd_names
	kpshim export --to perf-stat out.json >ours
	expect_equal "$(shape ours)" "$(shape theirs)"
}

test_benchmarks() {
	fake_runs . d 30 10 20
	kpshim export --to bencher --name build d >bencher.json
	kpshim export --to github d >github.json
	expect bencher.json 'keys == ["build"], (.build | keys == ["page-faults", "task-clock"],
		.["task-clock"] == {value: 2e7, lower_value: 1e7, upper_value: 3e7})'
	expect github.json 'length == 2,
		.[0] == {name: "regions nested: task-clock", unit: "ns", value: 2e7, range: "± 10000000", extra: "3 runs"}'
}

test_prometheus() {
	count_odd_names
	kpshim export --to prometheus out.json >out.prom
	expect_equal "$(awk '/^kpshim_events_total/ { print $NF }' out.prom)" "$(jq '.totals["page-faults"].value' out.json)"
	expect_equal "$(sed 's/ [^ ]*$//' out.prom | grep -v '^#' | sort | uniq -d)" ''
}

# label_values METRIC LABEL    Of out.prom, sorted.
label_values() {
	grep "^$1{" out.prom | grep -o "[{,]$2=\"[^\"]*" | cut -d'"' -f2 | LC_ALL=C sort -u | paste -sd '|'
}

expect_distinct_series() {
	need promtool
	expect_equal "$(sed 's/ [^ ]*$//' out.prom | grep -v '^#' | LC_ALL=C sort | uniq -d)" ''
	exits 0 promtool check metrics <out.prom
}

test_prometheus_keeps_threads_apart() {
	KPSHIM_EVENTS=page-faults shim work names $'a\tb' $'a\x01b' 'a\x01b' $'a\ufffdb' $'c\td'
	kpshim export --to prometheus out.json >out.prom
	expect_equal "$(label_values kpshim_thread_events_total thread)" $'a\\\\x01b|a\\\\x01b (2)|a\\\\x09b|a\ufffdb|c\ufffdd|work'
	expect_distinct_series
}

test_prometheus_keeps_tags_apart() {
	KPSHIM_TAGS=$'a-b=1,a_b=2,A_B=3,a_b_2=4,Only-One=5,\xfe=6,\xff=7' shim work pages 1
	kpshim export --to prometheus out.json >out.prom
	expect_in out.prom 'tag_a_b_4="1",tag_a_b="2",tag_a_b_3="3",tag_a_b_2="4",tag_only_one="5"' '="6"' '="7"'
	expect_distinct_series
}

test_prometheus_keeps_regions_events_and_commands_apart() {
	local twins='.events[0] as $event | .events = [("e\t", "e\u0001") as $name | $event + {name: $name}]
		| {"e\t": {value: 1}, "e\u0001": {value: 2}} as $counts | .totals = $counts
		| .threads = [.threads[0] | .counters = $counts | .regions = [{name: ("r\t", "r\u0001"), calls: 1, counters: $counts}]
			| .name = ("", null) | .tid += (.name | type | length)]'
	fake_runs "$twins"' | .process.command = ["c\t"]' one 1
	fake_runs "$twins"' | .process.command = ["c\u0001"]' two 1
	kpshim export --to prometheus one two >out.prom
	expect_equal "$(grep -c '^kpshim_region' out.prom)" 8
	expect_equal "$(grep -c '^kpshim_thread' out.prom)" 8
	expect_distinct_series
}

test_prometheus_times_are_seconds() {
	fake_runs '.process.elapsed_ns = 25e8 | .threads[0].regions[0].counters["task-clock"] = {value: 25e7}' d 1500
	kpshim export --to prometheus d >out.prom
	value_of() { grep "^kpshim_$1" out.prom | awk '{ print $NF + 0 }'; }
	expect_equal "$(value_of clock_seconds_total)" 1.5
	expect_equal "$(value_of thread_clock_seconds_total)" 1.5
	expect_equal "$(value_of 'region_clock_seconds_total.*region="outer"')" 0.25
	expect_equal "$(value_of elapsed_seconds)" 2.5
}

test_promtool_accepts_it() {
	need promtool
	count_odd_names
	for input in out.json "$SAMPLES"; do
		kpshim export --to prometheus "$input" >out.prom
		exits 0 promtool check metrics <out.prom
	done
}

test_perfetto() {
	KPSHIM_OUTPUT=d/ shim work snapshots
	kpshim export --to perfetto d >trace
	expect_all trace d/*[0-9].json '.[1] as $report | $report.threads[1] as $thread | .[0]
		| .otherData.clock == "monotonic", (.traceEvents
		| any(.name == "process_name" and .args.name == "work" and .pid == $thread.pid),
		any(.name == "thread_name" and .args.name == "touch-700" and .tid == $thread.tid),
		(one(.[] | select(.ph == "X" and .tid == $thread.tid)).ts * 1000
			| near($report.process.started_monotonic_ns + $thread.start_ns; 2)),
		(def area($name): map(select(.name == $name)) | [range(1; length) as $i
			| .[$i - 1].args["events/s"] * (.[$i].ts - .[$i - 1].ts) / 1e6] | add;
		(area("page-faults (thread \($thread.tid))") | near($thread | faults; 1)),
		(area("page-faults") | near($report | faults; 1))))'

	kpshim export --to perfetto "$SAMPLES/watch.jsonl" >cpus
	expect cpus '.traceEvents | map(select(.ph == "C").name) | unique
		== ["cs", "cs (cpu 0)", "cs (cpu 1)", "task-clock", "task-clock (cpu 0)", "task-clock (cpu 1)"]'
}

test_a_gpu_beside_a_cpu() {
	support make_recording i915 | kpshim import - -o gpu.json
	jq '.process.started_monotonic_ns = 1000002000000' "$SAMPLES/shim.json" >cpu.json
	prints 0x3 kpshim report gpu.json cpu.json
	kpshim export --to perfetto gpu.json cpu.json >trace
	expect trace '.traceEvents | map(select(.ph == "X") | {(.name): .ts}) | add
		| .["context 0x1"] == 1000001000, .main == 1000002000'
	kpshim export --to html gpu.json cpu.json >page.html
	browse page.html \
		'all(".lanes").length === 1 && all(".lanes .lane").length === 5' \
		'text(".lane span") === "GPU context 0x1"'
}
