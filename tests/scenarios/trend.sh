# kpshim trend. The statistics are in tests/unit/course.c.

SIMULATED='.host.simulator = "Valgrind" | .events = [{name: "instructions", status: "counted", source: "simulated", unit: "count"}]
	| .totals = {instructions: .totals["task-clock"]}'

# made_up FILE EDIT VALUES    A run for each task-clock, in ms, that jq's VALUES gives, at commits c0, c1...
# EDIT may use $i. The times run backwards in the file, so that its order cannot be what sorts them.
made_up() {
	jq --arg file "${1%.json}" "[$3] as \$values"' | del(.unattributed, .stacks) | .threads = [] | range($values | length - 1; -1; -1) as $i
		| .run_id = "\($file)-\($i)" | .benchmark = "parse" | .tags.commit = "c\($i)"
		| .process.started_at = (1790000000 + 60 * $i | todate | sub("Z"; ".000Z"))
		| .totals["task-clock"] = {value: ($values[$i] * 1e6 | round)} | '"$2" "$SAMPLES/shim.json" >"$1"
}

stepping() {
	made_up "$1" "${2-.}" 'range(40) | (if . < 25 then 100 else 120 end) + (. * . | sin)'
}

test_a_step_is_named_with_its_commit() {
	stepping a.json
	kpshim trend --json a.json >found
	expect found '.series[0] | .benchmark == "parse", .event == "task-clock", .unit == "ns", .drift == null,
		(.points | map(.tag) == [range(40) | "c\(.)"]), .points[0].value == 1e8,
		(.steps | length == 1, .[0].tag == "c25", .[0].previous_tag == "c24", (.[0].change_percent | near(20; 1)))'
	expect found '.series[1:] | map(.event) == ["page-faults", "elapsed", "max-rss"], all(.steps == [])'
	kpshim trend a.json >table
	expect_in table '1 benchmark at 40 points' '▁██' '1 step' 'c25'
	expect_not_in table page-faults
	made_up b.json . 'range(40) | 100 + 10 * (. * . | sin)'
	prints 'noise of ' kpshim trend b.json
}

test_simulated_steps_and_drift() {
	made_up a.json "$SIMULATED" 'range(200) | pow(1.0005; .) * (if . == 50 or . == 199 then 101 else 100 end)'
	kpshim trend --json a.json >found
	expect found '.series | length == 1, (.[0] | .exact, (.steps | map(.tag) == ["c50", "c51", "c199"]),
		(.drift.change_percent | near(10.3; 0.1)))'
	kpshim trend --top 1 a.json >table
	expect_in table '3 steps, drift' '+10.3%' '2 more'
}

test_a_point_is_the_median_of_its_repeats() {
	made_up a.json '.tags.commit = "c\($i / 3 | floor)"' '100, 900, 101, 150, 151, 149'
	kpshim trend --json a.json >found
	expect found '.series[0] | .points == [{tag: "c0", value: 101e6, nr_runs: 3}, {tag: "c1", value: 150e6, nr_runs: 3}],
		.steps[0].tag == "c1"'
}

test_baselines_give_what_their_reports_give() {
	local commit name
	for commit in 0 1 2; do
		for name in small large; do
			KPSHIM_TAGS=commit=c$commit kpshim run -q -r 3 --name $name -o runs/$commit/$name \
				work pages "$([ $name$commit = large2 ] && echo 3000 || echo 1000)"
			kpshim report --json runs/$commit/$name
		done | jq -s '{format: "kpshim-baseline", version: 1, benchmarks: .}' >$((9 - commit)).json
	done
	kpshim trend --json runs >of-runs
	kpshim trend --json 7.json 8.json 9.json >of-baselines
	expect_all of-runs of-baselines 'map(.series | map(select(.event == "page-faults"))) | .[0] == .[1],
		(.[0] | map([.benchmark, .steps[].tag]) == [["small"], ["large", "c2"]], .[0].points[0].nr_runs == 3)'
}

test_failed_runs_and_partial_totals_are_left_out() {
	stepping a.json 'if $i == 5 then .process.exit_code = 1 elif $i == 39 then .process += {exit_code: null, signal: 11}
		elif $i == 7 then .totals["task-clock"].partial = true else . end'
	says 'parse: left out failed runs at 2 points, last at c39 (signal 11)' kpshim trend --json a.json >found
	expect found '(.warnings[1] | contains("partial totals at 1 point, last at c7")),
		([range(40) | "c\(.)"] - (.series[0].points | map(.tag)) == ["c5", "c7", "c39"])'
	stepping a.json '.process.exit_code = 1'
	says 'never exited with 0' kpshim trend --json a.json >found
	expect found '.series[0] | .exit_code == 1, (.points | length == 40)'
	stepping a.json '.process.exit_code = 139'
	must_fail 2 'no run is left' kpshim trend a.json
}

test_other_ways_of_counting_are_other_series() {
	stepping real.json '.events[0] += {name: "instructions", unit: "count"} | .totals.instructions = .totals["task-clock"]
		| if $i >= 25 then .events[0].scope = "user" else . end'
	made_up simulated.json "$SIMULATED" 'range(40) | 7'
	kpshim trend --json real.json simulated.json >found
	expect found '.series | map(select(.event == "instructions") | [.basis, (.points | length), .steps[]])
		== [["simulated", 40], ["perf, user+kernel", 25], ["perf, user", 15]]'
}

test_a_step_that_came_with_another_machine_says_so() {
	stepping a.json 'if $i >= 25 then .host.cpu = "Slower" else . end'
	prints 'another CPU' kpshim trend a.json
	made_up b.json "$SIMULATED"' | .host.simulator += "\($i)"' '100, 105'
	prints 'another simulator' kpshim trend b.json
}

test_unnamed_commands() {
	stepping a.json 'del(.benchmark) | .process.command = ["build-\($i)/app"]'
	kpshim trend --json a.json >found
	expect found '.series[0] | .benchmark == "build-39/app", (.points | length == 40)'
	stepping a.json 'del(.benchmark) | .process.command = ["one"]'
	stepping b.json 'del(.benchmark) | .process.command = ["two"]'
	kpshim trend --json a.json b.json >found
	expect found '.series | map(select(.leading) | [.benchmark, .points[0].value]) == [["one", 1e8], ["two", 1e8]]'
}

test_reports_without_the_tag() {
	fake_runs 'del(.tags)' old 100 101 102
	fake_runs 'del(.tags)' new 200 201 202
	says 'each file or directory is a point' kpshim trend --json old new >found
	expect found '.series[0] | (.points | map(.tag) == ["old", "new"]), .steps[0].tag == "new"'
	kpshim trend --json old >found
	expect found '.series[0].points | map(.tag) == ["old/1.json", "old/2.json", "old/3.json"]'
	stepping a.json '.tags.Build = "b\($i)"'
	says "left out 3 runs without the tag 'commit'" kpshim trend old a.json
	prints b25 kpshim trend --tag ' build' a.json
	must_fail 2 "no report has the tag 'release'" kpshim trend --tag release a.json
}

test_bad_input() {
	echo '{"format": ' >cut.json
	must_fail 2 'name the reports' kpshim trend
	must_fail 2 'choose one of' kpshim trend --json --html cut.json
	must_fail 2 '--tag is empty' kpshim trend --tag '' cut.json
	must_fail 2 'cut.json: the file is cut short' kpshim trend cut.json
	must_fail 2 'missing: No such file' kpshim trend missing
	stepping a.json '.final = false | .trigger = "signal" | .sequence = 1'
	must_fail 2 'no final report' kpshim trend a.json
}

test_rows_are_passed_over_whatever_they_hold() {
	stepping a.json
	stepping b.json '.threads = [{name: "]\"}\\", counters: {}}] | .stacks = [["[[", "\\"]] | .process.command += ["threads"]'
	kpshim trend --json a.json >plain
	kpshim trend --json b.json | cmp - plain
	printf '{"threads": [\n1,\n2],\nwrong' >wrong.json
	must_fail 2 'invalid JSON at line 4' kpshim trend wrong.json
	echo '{"threads": [["a' | must_fail 2 'cut short' kpshim trend -
}

test_only_the_latest_points_are_used() {
	made_up a.json "$SIMULATED" 'range(5002) | 1'
	says 'only the latest 5000 points' kpshim trend --json a.json >found
	expect found '.series[0].points | length == 5000, .[0].tag == "c2"'
}

test_the_table_fits_and_cannot_steer_a_terminal() {
	stepping a.json '.benchmark = "\u001b[2J" + "long" * 40 | .tags.commit = "\($i + 10)" * 20'
	kpshim trend a.json >table
	expect_in table '\x1b[2J' ' 3535353535 '
	[ "$(wc -L <table)" -le 100 ]
	LC_ALL=C COLUMNS=60 kpshim trend a.json >table
	expect_in table '_##'
	[ "$(wc -L <table)" -le 60 ]
}

test_the_page() {
	stepping a.json '.benchmark = "</script><b>x" | .tags.commit += "<i>"'
	kpshim trend --html a.json >page.html
	browse page.html \
		'/The step is \+\d\d.\d% in task-clock of <\/script><b>x, at c25<i>/.test(text(".verdict"))' \
		'text("h2") === "</script><b>x" && all(".plot").length === 1 && all(".mark.up").length === 1' \
		'text("tbody td") === "c25<i>" && text(".levels").endsWith(" ms")' \
		'focus:all(".plot")[0]' key:Home 'text(".readout") === "c0<i>: 100 ms"' \
		key:PageDown '/^c25<i>: 120 ms, step \+\d\d.\d%$/.test(text(".readout"))' \
		key:ArrowLeft 'all(".plot")[0].ariaValueText.startsWith("c24")' \
		'point:all(".plot")[0]@0.995' 'text(".readout").startsWith("c39")' \
		'click:all("summary")[0]' 'all(".plot").length === 4'
}
