# kpshim report, and how every subcommand reads its input.

test_stored_reports_open_whole() {
	kpshim report --json "$SAMPLES/shim.json" >shim.json
	kpshim report --json "$SAMPLES/sampled.json" >sampled.json
	kpshim report --json "$SAMPLES/watch.jsonl" >watch.json
	expect_all shim.json "$SAMPLES/shim.json" \
		'map(del(.trigger, .nr_runs, .nr_processes, .nr_commands, .nr_ranks, .repeats, .outcomes, .threads[]["program", "command"])) | .[0] == .[1]'
	expect_all sampled.json "$SAMPLES/sampled.json" 'map(del(.trigger, .nr_runs, .batch_started_at, .nr_commands, .nr_ranks, .repeats, .outcomes, .threads[].command)) | .[0] == .[1]'
	expect_all watch.json "$SAMPLES/watch.jsonl" '.[0].intervals == (.[1:] | map(del(.report)))'
	expect_valid_reports
}

test_any_saved_form_reads_the_same() {
	cp "$SAMPLES/shim.json" original
	kpshim report original >clean
	jq -cS '.future = {x: [1]} | .threads[0].new = 1.5' original >newer
	sed 's/$/\r/' original >crlf
	printf '\xef\xbb\xbf\n ' | cat - original original >marked_and_doubled
	for file in newer crlf marked_and_doubled; do
		kpshim report $file | cmp clean
	done
	kpshim REPORT --by=' Thread' - <original | cmp clean
}

test_bad_files_name_their_cause() {
	refused() {
		cat >d/bad.json
		must_fail 2 "$1" kpshim report d
		must_fail 2 'd/bad.json: ' kpshim compare "$good" d
		must_fail 2 'd/bad.json: ' kpshim export --to csv d/bad.json
	}
	good=$SAMPLES/shim.json
	mkdir d e
	head -c 900 "$good" | refused 'cut short'
	refused empty </dev/null
	echo '{"name": 1}' | refused 'no kpshim report'
	echo '[]' | refused 'no kpshim report'
	refused 'not JSON' </bin/true
	printf '[%.0s' {1..100000} | refused 'nested too deeply'
	jq '.version = 2' "$good" | refused 'version is 2'
	iconv -t UTF-16 "$good" | refused UTF-16
	jq '.totals[].value = -1' "$good" | refused "'value' must be"
	jq '.threads[1].created_at = 9' "$good" | refused "'created_at' must be"
	jq 'del(.events)' "$good" | refused "'events' must be"
	must_fail 2 'no report' kpshim report e
	must_fail 2 'No such file' kpshim report nothing
	must_fail 2 'not JSON' kpshim report /dev/zero
}

test_every_grouping() {
	for rank in 0 1; do
		PMI_RANK=$rank KPSHIM_OUTPUT=d/ shim sh -c 'work pages 1000 3000; regions nested; true'
	done
	for by in thread name routine process program rank region; do
		kpshim report --by $by --json d >$by.json
		kpshim report --by $by d >$by.txt
	done
	expect_all {thread,name,routine,process,program,rank}.json 'map(.threads | length) == [12, 5, 3, 6, 3, 2],
		(map(faults) | unique | length == 1), all(.nr_runs == 2 and .nr_processes == 6)'
	expect routine.json 'one(.threads[] | select(.start_routine == "toucher"))
		| .nr_threads == 4, (faults | near(8000; 60)), .metrics.imbalance > 1'
	prints 400 grep -E 'outer/inner +20 ' region.txt
	expect_in thread.txt 'pool toucher: 4 threads'
	must_fail 2 'no rows for CPUs' kpshim report --by cpu d
	must_fail 2 'takes thread, name' kpshim report --by colour d
	expect_valid_reports
}

test_repeats_give_the_median_and_commands_add_up() {
	fake_runs . d 50 10 30 90 20
	fake_runs '.process.command = ["other"]' e 7
	kpshim report --json d e d/1.json >merged.json
	expect merged.json 'count("task-clock") == 37e6, .nr_runs == 6, .trigger == "merge"'
}

test_an_event_that_one_process_lacks_is_partial() {
	KPSHIM_OUTPUT=d/ KPSHIM_EVENTS=task-clock,page-faults \
		shim sh -c 'work touch 1000; KPSHIM_EVENTS=task-clock work touch 5000; true'
	kpshim report --json d >merged.json
	expect merged.json '.nr_processes == 3, (faults | within(1000; 2000)),
		.totals["page-faults"].partial, (.totals["task-clock"].partial | not)'
}

test_an_event_that_one_rank_could_not_count_is_partial() {
	fake_runs '.process.rank = 0' first 10
	fake_runs '.process.rank = 1 | (.totals, .threads[].counters)["page-faults"] = {value: null, reason: "refused"}' second 20
	kpshim report --json first second >merged.json
	expect merged.json '.totals["page-faults"].partial, count("task-clock") == 3e7, (.totals["task-clock"].partial | not)'
	expect_all merged.json first/1.json 'map(faults) | .[0] == .[1]'
}

test_stale_descendants_are_left_out() {
	KPSHIM_OUTPUT=d/out.json shim trees fork
	KPSHIM_OUTPUT=d/out.json shim trees fork
	says '1 stale run' kpshim report --json d >merged.json
	expect merged.json '.nr_processes == 2, (faults | within(3000; 3400))'
}

test_snapshots_show_the_change() {
	KPSHIM_EVENTS=page-faults shim work snapshots
	kpshim report out.snapshot-2.json out.snapshot-1.json >text
	grep -E '^page-faults +5[0-2][0-9]( |$)' text
	grep -E 'touch-700.* 0$' text
	prints '2 to the end' kpshim report .
	kpshim report --json . >merged
	expect_all merged out.json 'map(faults) | .[0] == .[1]'
}

test_derived_figures_and_running_shares() {
	fake_runs '.process.elapsed_ns = 5e8
		| .events += (["instructions", "branches", "branch-misses"] | map({name: .}))
		| .events[] |= {name, status: "counted", source: "perf", scope: "user+kernel", unit: (.unit // "count")}
		| (.totals, .threads[0].counters) += {cycles: {value: 3e9, raw: 15e8, enabled_ns: 100, running_ns: 50},
			instructions: {value: 45e8}, branches: {value: 1000}, "branch-misses": {value: 25}}' d 1000
	kpshim report d >text
	expect_in text '2.00 CPUs used' '3.00 GHz' '1.50 IPC' '2.50% missed' 'ran 50.0%' '3.00 G (50%)' \
		3,000,000,000 ██████████
	prints 'not counted: cycles: this machine has no' kpshim report "$SAMPLES/shim.json"
}

test_fits_the_terminal_and_cannot_steer_it() {
	shim work names $'\e[2J\n' 日本語の名 $'a\u202eb'
	for width in 40 60 80; do
		test "$(NO_COLOR=1 on_terminal $width kpshim report out.json '2>/dev/null' | wc -L)" -le $width
	done
	prints $'\e[1m' on_terminal 80 kpshim report out.json
	NO_COLOR=1 on_terminal 80 kpshim report out.json >plain
	expect_not_in plain $'\e'

	LC_ALL=C kpshim report out.json >ascii
	expect_in ascii '\x1b[2J\x0a' 'a\xe2\x80\xaeb'
	expect_not_in ascii █

	kpshim report out.json | grep ' named ' | while read -r line; do
		wc -L <<<"${line%% named *}|"
	done >widths
	expect_all widths 'unique | length == 1'
}

test_a_run_is_not_superseded_by_its_own_batch() {
	for year in 2025 4052; do
		mkdir $year
		jq ".process.started_at = \"$year-01-01T00:00:00.000Z\" | .batch_started_at = \"2026-01-01T00:00:00.000Z\"" \
			"$SAMPLES/shim.json" >$year/report.json
		kpshim report --json $year >merged
		expect_all merged "$SAMPLES/shim.json" '.[0].nr_runs == 1, (map(faults) | .[0] == .[1])'
	done
}

test_ten_thousand_ranks_in_little_memory() {
	mkdir d
	jq -c 'range(10000) as $i | .run_id = "r\($i)" | .process.rank = $i | .host.name = "n\($i % 64)"
		| .threads += [range(6) as $n | .threads[1] | .counters[].value = 0]' "$SAMPLES/shim.json" |
		split -a4 -l1 --additional-suffix=.json - d/
	kpshim run -q -o cost kpshim report --by name --json d >merged.json
	expect_all merged.json "$SAMPLES/shim.json" '.[0].nr_runs == 10000, (map(faults) | .[0] == .[1] * 10000)'
	expect cost/*.run.json '.process.max_rss_bytes | within(1; 34e6)'
}

test_help_and_the_manual_name_every_option() {
	sed 's/\\-/-/g' "$ROOT/docs/man/kpshim.1" >manual
	for name in run watch snap report compare export import list doctor; do
		kpshim $name --help | grep "^usage: kpshim $name"
		prints "  $name " kpshim --help
		kpshim help $name | grep -oE -- '--[a-z-]+' >>options || expect_equal "${PIPESTATUS[*]}" '0 1'
	done
	mapfile -t options <options
	expect_in manual "${options[@]}"
}

test_lists_and_advice() {
	must_fail 2 "did you mean 'report'" kpshim reprot
	must_fail 2 'unknown option --colour' kpshim report --colour x
	kpshim list ' Page-F' | grep -E '^page-faults +yes.*software'
	sandbox refusing kpshim list | grep -E '^cycles +no'
	prints SystemCallFilter=perf_event_open sandbox killing kpshim doctor
}

test_completion() {
	offer() {
		bash -c '. "$0"; COMP_WORDS=(kpshim "$@") COMP_CWORD=$#; _kpshim; echo "${COMPREPLY[*]}"' \
			"$ROOT/cli/completion.bash" "$@"
	}
	expect_equal "$(offer com)" compare
	expect_equal "$(offer export --to pe)" 'perf-stat perfetto'
	expect_equal "$(offer run --wa)" --warmup
	expect_equal "$(offer run -e cs,minor)" cs,minor-faults
}
