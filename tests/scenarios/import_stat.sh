# kpshim import, of what 'perf stat record' wrote. What perf printed meanwhile is the oracle.

# record_counts OPTION... COMMAND...
record_counts() {
	need_perf
	perf stat record -o recording "$@" 2>printed
	kpshim import recording -o out.json
}

# printed_faults COLUMN    That column of perf's lines about page faults, as JSON.
printed_faults() {
	awk -v column="$1" '/ faults/ { print $column + 0 }' printed | jq -cs .
}

faults_of() {
	jq -c "[$1 | (.counters // .totals) | to_entries[] | select(.key | startswith(\"faults\")).value.value]" out.json
}

expect_every_output() {
	expect_valid_reports
	kpshim report out.json >/dev/null
	for format in csv perf-stat bencher perfetto html prometheus; do
		kpshim export --to $format out.json >/dev/null
	done
}

test_a_command() {
	record_counts -e task-clock:u,faults:u work pages 1000
	expect_equal "$(faults_of .)" "$(printed_faults 1)"
	expect out.json '(count("faults:u") | within(1000; 1200)), count("task-clock:u") > 0, event("task-clock:u").unit == "ns",
		.events[].status == "counted", .process.elapsed_ns > 0, .warnings == []'
	expect_every_output
}

test_a_pipe() {
	need_perf
	perf stat record -e faults:u -o - work pages 1000 >recording
	perf stat report -i - <recording 2>printed
	kpshim import - <recording >out.json
	expect_equal "$(faults_of .)" "$(printed_faults 1)"
	expect out.json '(count("faults:u") | within(1000; 1200)), .warnings == []'
}

test_intervals() {
	record_counts -I 20 -e faults:u,task-clock:u work callers 100
	sed -i 's/<not counted>/0/' printed
	expect_equal "$(faults_of '.intervals[]')" "$(printed_faults 2)"
	expect out.json '(.intervals | length > 3), intervals_add_up'
	expect_every_output
}

test_cpus() {
	need_whole_cpus
	record_counts -a -A -e faults work pages 1000
	expect_equal "$(faults_of '.cpus[]')" "$(printed_faults 2)"
	expect out.json 'count("faults") == ([.cpus[] | count("faults")] | add), count("faults") > 1000'
	expect_every_output
}

test_threads() {
	need_perf
	work repeat 100000000 &
	local pid=$!
	await grep -q work /proc/$pid/comm
	record_counts --per-thread -t $pid -e faults:u sleep 0.2
	kill $pid
	sed -i 's/<not counted>/0/' printed
	expect out.json "[.threads[] | .tid, .name] == [$pid, \"work\"]"
	expect_equal "$(faults_of '.threads[]')" "$(printed_faults 2)"
	expect_every_output
}

test_scaled_and_missing_counts() {
	for positions in 0 1; do
		support make_recording stat positions=$positions | kpshim import - >out.json
		expect out.json '(.totals | map_values(.value)) == {cycles: 280, instructions: null, energy: 16, duration_time: null},
			[.cpus[] | .cpu, count("cycles")] == [2, 200, 5, 80],
			[.intervals[] | .end_ns, count("cycles"), (.cpus[] | count("cycles"))] == [1e9, 140, 100, 40, 2e9, 140, 100, 40],
			(event("instructions").reason | contains("could not count")), (event("duration_time").reason | contains("without an id")),
			event("energy").unit == "Joules", (.totals.cycles.partial | not), .warnings == []'
	done
	prints 'event="energy"} 8.0' kpshim export --to prometheus out.json
	expect_every_output
}

test_a_cut_file_never_gives_zero() {
	support make_recording stat >whole
	for size in $(seq 152 24 "$(($(wc -c <whole) - 1))"); do
		head -c "$size" whole | kpshim import -
	done >reports
	expect_all reports '.[].totals[].value != 0, any(count("cycles") == 140)'
}
