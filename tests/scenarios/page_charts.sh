# Values over time, on the page and in the peaks of `kpshim report`.

# watched FILE FIRST-MS LENGTH-MS MIGRATIONS    A watch of one CPU, with an interval for each count that jq gives.
watched() {
	jq -n --argjson from "$2" --argjson ms "$3" "[$4] as \$counts"'
		| def counters: {"cpu-migrations": (if . then {value: .} else {value: null, reason: "it was not read"} end)};
		($counts | add | counters) as $sum
		| {format: "kpshim-report", version: 1, run_id: "a", trigger: "watch", final: true, warnings: [], threads: [],
			process: {elapsed_ns: (($from + $ms * ($counts | length)) * 1e6)},
			events: [{name: "cpu-migrations", status: "counted", source: "perf", scope: "user+kernel", unit: "count"}],
			totals: $sum, cpus: [{cpu: 0, counters: $sum}],
			intervals: [$counts | to_entries[] | (($from + $ms * .key) * 1e6) as $start
				| {start_ns: $start, end_ns: ($start + $ms * 1e6), counters: (.value | counters)}]}' >"$1"
}

test_the_axis_starts_where_the_kept_intervals_do() {
	watched a.json 15000 1 'range(10000) | if . == 4321 then 9 else . % 3 end'
	kpshim report a.json >table
	grep -E '^cpu-migrations .* 9,000/s$' table
	kpshim export --to html a.json >page.html
	browse page.html \
		'window.shown = () => chart("cpu-migrations"), shown().times.join() === "16 s,18 s,20 s,22 s,24 s"' \
		'shown().peak === "peak 9,000/s" && shown().levels.join() === "0,5,000/s,10,000/s"' \
		'focus:shown().plot' key:Home 'shown().readout === "15.0000 s to 15.0010 s: 0/s"' \
		key:ArrowRight 'shown().readout === "15.0010 s to 15.0020 s: 1,000/s"' \
		'point:shown().plot@0.4321' 'shown().readout === "19.3210 s to 19.3220 s: 9,000/s"' \
		'tap:shown().plot@0.75' '/^22\.[45]\d+ s to .*: 2,000\/s$/.test(shown().readout)'
}

test_unknown_is_not_zero() {
	watched a.json 0 100 '5, 0, null, 5'
	kpshim export --to html a.json >page.html
	browse page.html \
		'window.shown = () => chart("cpu-migrations"), shown().plot.matches(".has-unknown")' \
		'all(".values")[0].getAttribute("d").match(/M/g).length === 2 && text(".chart").includes("Hatched")' \
		'tap:shown().plot@0.375' 'shown().readout === "100 ms to 200 ms: 0/s"' \
		'tap:shown().plot@0.625' 'shown().readout === "200 ms to 300 ms: not known"'
}

test_a_sliver_of_an_interval_has_no_peak_of_its_own() {
	watched a.json 0 100 '10, 20, 1'
	jq '.intervals[2].end_ns = 200010000' a.json >b.json
	kpshim report b.json >table
	grep -E '^cpu-migrations .* 210/s$' table
	kpshim export --to html b.json >page.html
	browse page.html 'chart("cpu-migrations").peak === "peak 210/s"'
}

test_a_real_watch_has_one_peak_and_rows_for_cpus() {
	local peak
	need_whole_cpus
	kpshim watch -a -e migrations -I 10ms --duration 1s -o a.json >/dev/null
	kpshim report a.json >table
	peak=$(sed -nE 's|^migrations .* ([0-9,.]+)/s$|\1|p' table)
	expect a.json --argjson peak "${peak//,/}" '.intervals | map(.length = .end_ns - .start_ns | .rate = 1e9 * count("migrations") / .length)
		| (map(.rate) | max) >= $peak - 1, (map(select(.length > 9e6).rate) | max) <= 1.25 * $peak'
	kpshim export --to html --by cpu a.json >page.html
	browse page.html \
		"chart('migrations').peak === 'peak $peak/s'" \
		"titles()[0] === 'CPUs' && rows('CPUs').length === Math.min($(jq '.cpus | length' a.json), 25)" \
		'rows("CPUs").every((row) => /^CPU \d+$/.test(row.cpu) && /\d/.test(row.migrations))' \
		'click:all(".row button")[0]' 'text(part("Counters over time") + " .scope") === `Only ${rows("CPUs")[0].cpu}`'
}

# A CPU's clock runs as fast as time does, so any other rate is a late reading.
test_a_reading_that_was_held_up_gives_no_false_peak() {
	need_whole_cpus
	need_strace
	strace -o /dev/null -P 'anon_inode:[perf_event]' -e trace=read -e inject=read:delay_enter=300ms:when=8 \
		kpshim watch -C 0 -e cpu-clock -I 50ms --duration 1s -o a.json >/dev/null
	expect a.json '.intervals | map((.end_ns - .start_ns) as $length | {$length, excess: (count("cpu-clock") - $length)})
		| any(.length > 25e7), all(.excess < 15e7)'
}

test_a_commands_late_reading_gives_no_false_peak() {
	need_perf
	need_strace
	strace -o /dev/null -P 'anon_inode:[perf_event]' -e trace=read -e inject=read:delay_enter=600ms:when="$(($(nproc) * 5))" \
		kpshim run -q --outside -e task-clock -I 50ms -o d -- work burn 1000
	expect d/* '.intervals | map((.end_ns - .start_ns) as $length | {$length, excess: (count("task-clock") - $length)})
		| any(.length > 55e7), all(.excess < 1e8)'
}

test_a_gpu_leads_with_its_metrics() {
	local data=$KPSHIM_TEST_DATA/i915-perf
	skip_unless 'the large recordings are not in KPSHIM_TEST_DATA' test -d "$data"
	kpshim import "$data/tgl.record" --metrics "$data/oa-tglgt2.xml" -o gpu.json
	kpshim export --to html gpu.json >page.html
	browse page.html \
		"window.busy = $(jq '.contexts[1].metrics.GpuBusy' gpu.json).toFixed(1), true" \
		'titles()[0] === "GPU metrics over time" && text(".chart b") === "GpuBusy" && chart("GpuBusy").levels.at(-1) === "100%"' \
		'chart("GpuTime").peak === "peak 3.00 ms" && chart("AvgGpuCoreFrequency").peak === "peak 1.00 GHz"' \
		'tap:chart("GpuBusy").plot@0.4' 'chart("GpuBusy").readout === `3 ms to 6 ms: ${busy}%, context 0x22`' \
		'rows("GPU contexts")[1].GpuBusy === `${busy}%`' \
		'click:all(part("Filter the metrics"))[0]' type:eustall 'all(".chart").length === 1' \
		type:s 'text(part("GPU metrics over time")).includes("No metric matches")' \
		key:Escape 'click:named("button", "Show all 34")' 'all(".chart").length === 34' \
		'text(".lane span") === "GPU context 0x11"'
}
