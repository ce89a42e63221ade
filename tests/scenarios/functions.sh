# Reading simulated reports, and the functions of any report: tables, comparisons and exports.

ENGINE='Valgrind 3.19.0; caches 32K/8 + 32K/8, 8M/16, 64 B lines'
nr_simulated=0

# simulated FOLDER EDIT 'MODULE|FUNCTION|INSTRUCTIONS'...
# Adds a run of one thread to the folder. The first module is the program. Loads are the square root.
simulated() {
	local id=$1-$((++nr_simulated))
	mkdir -p "$1"
	jq -n --arg id "$id" --arg engine "$ENGINE" '
		($ARGS.positional | map(split("|") | {stack: (["[\(.[0])]", .[1]] - [""]), n: (.[2] | tonumber)})) as $rows
		| {syscalls: {value: 40}, instructions: {value: ($rows | map(.n) | add)},
			loads: {value: ($rows | map(.n | sqrt | floor) | add)}, "task-clock": {value: null}} as $counts
		| ($ARGS.positional[0] | split("|")[0]) as $program
		| {format: "kpshim-report", version: 1, run_id: $id, trigger: "run", final: true, nr_processes: 1,
			process: {pid: 7, executable: "/bin/\($program)", command: [$program], exit_code: 0,
				started_at: "2026-01-05T16:00:00.000Z", started_monotonic_ns: 5000, elapsed_ns: 7770000000},
			host: {name: "a", kernel: "6.1", arch: "x86_64", cpu: "one", simulator: $engine},
			events: [({name: ("syscalls", "instructions", "loads")}
					+ {status: "counted", source: "simulated", scope: "user", unit: "count"}),
				{name: "task-clock", status: "unavailable", reason: "it would measure the engine"}],
			totals: $counts, unattributed: ($counts | map_values(.value |= if . then 0 else . end)),
			threads: [{pid: 7, tid: 7, name: $program, program: $program, start_routine: "main",
				start_ns: 0, end_ns: 7770000000, counters: $counts,
				profile: [$rows | to_entries[] | {stack: .key, samples: 0}
					+ ({event: 2, value: (.value.n | sqrt | floor)}, {event: 1, value: .value.n})]}],
			stacks: ($rows | map(.stack)), warnings: []} | '"$2" --args "${@:3}" >"$id.json"
	mv "$id.json" "$1"
}

# usual FOLDER EDIT [MORE]    100 million instructions, and MORE in parse.
usual() {
	simulated "$1" "$2" "app|parse|$((60000000 + ${3-0}))" 'libz.so.1|deflate|30000000' \
		'libz.so.1||9999000' 'libc.so.6|parse|1000'
}

# has_line FILE PATTERN
has_line() {
	grep -Eq -- "$2" "$1" || fail "no line '$2' in: $(cat "$1")"
}

test_a_summary_has_functions_and_nothing_of_the_engine() {
	usual a . 1
	kpshim report a >said
	expect_in said "simulated by $ENGINE" 100,000,001
	has_line said '^ *7 +app +main +100.0% .* 100,000,001'
	has_line said '^parse +app +60.0% .* 60,000,001 +7,745$'
	expect_not_in said elapsed 7.77 samples 'CPUs used' RSS
	kpshim report --json a >merged.json
	expect merged.json '.process.elapsed_ns == null, .threads[0].end_ns == null, .host.simulator != null'
	expect_valid_reports
}

test_by_function_adds_up_threads() {
	usual a '.threads += .threads | .threads[1].tid = 8 | (.totals[].value | numbers) *= 2 | (.totals, .unattributed).instructions.value += 5'
	kpshim report --by function --top 3 a >said
	has_line said '^parse +app .* 120,000,000 '
	has_line said '^\(no symbol\) +libz.so.1 .* 19,998,000 '
	has_line said '^\(1 more\) .* 2,000 '
	has_line said '^\(unattributed\) .* 5 '
	kpshim report --by function --json a >all.json
	expect all.json '.functions | map([.name, .module, .counters.instructions.value]) == [["parse", "app", 120000000],
		["deflate", "libz.so.1", 60000000], ["[libz.so.1]", "libz.so.1", 19998000], ["parse", "libc.so.6", 2000]],
		(.[0].counters | keys == ["instructions", "loads"])'
	validate .
	kpshim report --by function all.json >again
	has_line again '^parse +libc.so.6 .* 2,000 '
}

test_by_function_sorts_by_any_event_with_a_profile() {
	usual a '.threads[0].profile[6].value = 9000'
	kpshim report --by function --sort loads --top 1 --json a >top
	expect top '.functions | map([.module, .counters.loads.value]) == [["libc.so.6", 9000]]'
	must_fail 2 "try 'instructions'" kpshim report --by function --sort syscalls a
	must_fail 2 'kpshim run --simulate' kpshim report --by function "$SAMPLES/shim.json"
}

test_a_sample_goes_to_its_innermost_function() {
	kpshim report --by function --json "$SAMPLES/sampled.json" >all
	# shellcheck disable=SC2016
	expect all --slurpfile from "$SAMPLES/sampled.json" '$from[0] as $r
		| [$r.threads[].profile[]? | select($r.stacks[.stack][-1] == "spin")] as $own
		| .functions[0] | .name == "spin", .module == null,
			[.counters[]] == [{value: ($own | map(.value) | add), samples: ($own | map(.samples) | add)}]'
	kpshim report --by function "$SAMPLES/sampled.json" >said
	has_line said '^function .* samples$'
	expect_not_in said heavy_caller
}

test_the_median_run_is_by_instructions() {
	usual a '.totals.syscalls.value = 41' 900
	usual a '.totals.syscalls.value = 42' 500
	usual a . 100
	kpshim report --json a >merged
	expect merged '.totals.instructions.value == 100000500'
}

test_snapshots_show_what_each_function_did_between_them() {
	local snapshot='.run_id = "one" | .final = false | .trigger = "signal" | .sequence'
	simulated a "$snapshot = 1" 'app|load|5000' 'app|serve|1000'
	simulated a "$snapshot = 2" 'app|serve|3000' 'app|load|5000'
	simulated a "$snapshot = 3 | .process.elapsed_ns *= 2" 'app|serve|4500' 'app|load|5000'
	kpshim report a >said
	has_line said '^serve +app +100.0% .* 3,500 '
	expect_not_in said 'load ' lasted 7.77
	simulated a '.run_id = "one" | .process.started_monotonic_ns = 4000' 'app|serve|4600' 'app|load|5000'
	kpshim report a >said 2>&1
	expect_not_in said 'no final report'
}

test_one_run_a_side_is_a_verdict() {
	usual base .
	usual new '.host.cpu = "two" | .host.kernel = "6.8" | .process.elapsed_ns *= 2' 12345
	exits 1 kpshim compare base new --limit instructions=0.01% >said 2>&1
	has_line said '^instructions +100,000,000 +100,012,345 +\+12,345 +\+0.012% +0.01% +exceeded$'
	has_line said '^function parse +app +instructions +60,000,000 +60,012,345 +\+12,345 +\+0.021%$'
	expect_not_in said noise 'single run' elapsed warning deflate
	prints 'within the limit' kpshim compare base new --strict --limit instructions=12345
	exits 1 kpshim compare base new --limit instructions=12344
	prints '| function parse | app | instructions | 60,000,000 | 60,012,345 | +12,345 |' kpshim compare base new --markdown
	kpshim compare base new --json >result
	expect result '.simulated, (.events | map(.event) == ["syscalls", "instructions", "loads"]),
		.moved[0] == {kind: "function", name: "parse", module: "app", event: "instructions",
			base: 60000000, new: 60012345, change: 12345}'
}

test_a_rise_of_exactly_the_limit_is_within_it() {
	usual base .
	usual new . 700000
	usual more . 700001
	exits 0 kpshim compare base new --strict --limit instructions=0.7%
	exits 1 kpshim compare base more --limit instructions=0.7%
}

test_functions_are_matched_across_builds() {
	simulated base . 'app-old|parse.constprop.0|500' 'app-old|scan|300' 'app-old||70' 'app-old|dropped|9' \
		'libz.so.1.2.13|deflate.isra.0|200' 'libz.so.1.2.13||50' 'app-old|app::run::h0123456789abcdef|40' \
		'libstd-0123456789abcdef.so|std[0123456789abcdef]::rt.llvm.123|30' 'app-old|ns::f [clone .cold]|20' \
		'app-old|main.part|8' 'libc.so.6|scan|7' 'app-old|_ZN2ns1gEv.part.0|6'
	simulated new . 'app-new|parse|501' 'app-new|scan.part.0|200' 'app-new|scan.part.0.cold|100' 'app-new||70' \
		'libz.so.1.3|deflate|200' 'libz.so.1.3||50' 'app-new|app::run::hfedcba9876543210|40' \
		'libstd-fedcba9876543210.so|std[fedcba9876543210]::rt.llvm.77|30' 'app-new|ns::f|20' \
		'app-new|main.part|10' 'libm.so.6|scan|7' 'app-new|ns::g|6'
	kpshim compare base new --by function --limit instructions=1% --json >result
	expect result '.moved | map([.name, .module, .base, .new]) | sort == [["dropped", "app-old", 9, null],
		["main.part", "app-new", 8, 10], ["parse", "app-new", 500, 501],
		["scan", "libc.so.6", 7, null], ["scan", "libm.so.6", null, 7]]'
}

test_overloads_match_a_baseline_without_parameters() {
	simulated old . 'app|ns::f|300' 'app|ns::Less::operator()|40' 'app|ns::size|5'
	simulated base . 'app|ns::f(int)|100' 'app|ns::f(char (*)(int))|200' \
		'app|ns::Less::operator()(int) const|40' 'app|ns::size() const|5'
	simulated new . 'app|ns::f(int)|150' 'app|ns::f(char (*)(int))|200' \
		'app|ns::Less::operator()(int) const|40' 'app|ns::size() const|5'
	kpshim compare old new --by function --limit instructions=50% --json >result
	expect result '.moved | map([.name, .base, .new]) == [["ns::f", 300, 350]]'
	kpshim compare base new --by function --limit instructions=50% --json >result
	expect result '.moved | map([.name, .base, .new]) == [["ns::f(int)", 100, 150]]'
}

test_tables_keep_the_own_name_of_a_long_function() {
	local map='std::map<std::basic_string<char, std::char_traits<char> >, std::vector<int, std::allocator<int> > >'
	simulated base . "app|storage::Index<$map>::rebalance($map const&)|500"
	simulated new . "app|storage::Index<$map>::rebalance($map const&)|900"
	COLUMNS=110 prints 'storage::Index<..>::rebalance(std::map<..> const&)' kpshim report --by function base
	COLUMNS=60 prints rebalance kpshim report --by function base
	COLUMNS=80 prints rebalance kpshim compare base new
}

test_a_program_behind_a_wrapper_keeps_its_name() {
	simulated base . 'app|main|500'
	simulated new . 'sh|main|30' 'app|main|500'
	kpshim compare base new --by function --limit instructions=10% --json >result
	expect result '.moved | map([.module, .base, .new]) == [["sh", null, 30]]'
}

test_by_and_top_choose_what_is_listed() {
	local region='.threads[0].regions = [{name: "all", calls: 1, counters: .totals}]' by
	simulated base "$region" 'app|f'{1..30}'|1000000'
	simulated new "$region" 'app|f'{1..30}'|1000001'
	for by in thread region; do
		kpshim compare base new --by $by --json >result
		expect result ".moved | map([.kind, .change]) == [[\"$by\", 30]]"
	done
	prints '20 more moved' kpshim compare base new
	kpshim compare base new --by function --json >result
	expect result '(.moved | length == 25, all(.kind == "function")), .nr_unlisted == 5'
	kpshim compare base new --by function --top all --limit syscalls=0 --json >result
	expect result '.moved | map(.change) | add == 30'
	must_fail 2 'command, thread, region or function' kpshim compare base new --by cpu
}

test_sampled_functions_move_only_beyond_chance() {
	local scale='(.threads[].profile[]? | .value, .samples) |= (. * $by | round)'
	jq --argjson by 1.5 "$scale" "$SAMPLES/sampled.json" >near.json
	jq --argjson by 3 "$scale" "$SAMPLES/sampled.json" >far.json
	kpshim compare "$SAMPLES/sampled.json" near.json --by function --json >result
	expect result '.moved == [], .warnings == []'
	kpshim compare "$SAMPLES/sampled.json" far.json --by function --json >result
	expect result '.moved[0] | .name == "spin", .new == 3 * .base'
	says 'no event has counts for functions' kpshim compare "$SAMPLES/shim.json" "$SAMPLES/shim.json" --by function
}

test_what_would_measure_the_engine_takes_no_limit() {
	local event
	usual base .
	for event in elapsed task-clock cpu-clock page-faults faults minor-faults:u cs cpu-migrations; do
		must_fail 2 'would measure the engine' kpshim compare base base --limit "$event=5%"
	done
	must_fail 2 "did you mean 'instructions'" kpshim compare base base --limit instructoins=1%
}

test_simulated_is_never_held_against_real() {
	usual simulated .
	fake_runs '.process.command = ["app"]' real 100
	must_fail 2 'both sides with --simulate, or both without (simulated is simulated, and real is not)' kpshim compare simulated real
	must_fail 2 '(simulated is simulated, and real is not)' kpshim compare real simulated --limit instructions=1%
	mkdir both
	cp simulated/* real/* both
	must_fail 2 'both has both simulated and real runs' kpshim compare simulated both
	kpshim report --json both >merged.json
	must_fail 2 'both simulated and real runs' kpshim compare merged.json merged.json
}

test_another_engine_is_a_warning() {
	usual base .
	usual new '.host.simulator |= sub("3.19"; "3.22")'
	says "version or cache model differs: '$ENGINE' against 'Valgrind 3.22" kpshim compare base new --limit instructions=0
	simulated new . 'other|main|1'
	prints 'different simulators' kpshim report new
}

test_a_partial_total_is_inconclusive() {
	usual base .
	usual new '.totals.instructions.partial = true'
	prints 'a total is partial' kpshim compare base new --limit instructions=1%
	exits 1 kpshim compare base new --limit instructions=1% --strict
	prints '>=60,000,000' kpshim report --by function new
}

test_simulated_and_real_make_no_whole_total() {
	local format
	usual simulated .
	fake_runs '.process.command = ["app"]' real 100
	kpshim report --json simulated real >merged.json
	expect merged.json '([.totals[] | select(.value)] | length > 4, all(.partial)), .process.elapsed_ns == null,
		any(.warnings[]; test("simulated and real"))'
	prints '>=100,000,000' kpshim report real simulated
	for format in csv perf-stat bencher github prometheus folded; do
		must_fail 2 'export them apart' kpshim export --to $format simulated real
	done
}

test_exports_have_functions() {
	simulated a . 'app|a;b|900' 'libz.so.1||400' 'app|=f<x, y>|100'
	expect_equal "$(kpshim export --to folded a)" $'[app];a:b 900\n[libz.so.1] 400\n[app];=f<x, y> 100'
	prints '[app];a:b 30' kpshim export --to folded -e loads a
	must_fail 2 'no counts of that event' kpshim export --to folded -e syscalls a
	kpshim export --to csv --by function a >table
	expect_in table function,module,syscalls,instructions,loads,task-clock "\"'=f<x, y>\",app,,100,10,"
}

test_exports_have_no_time_of_the_engine() {
	local format
	usual a .
	for format in csv perf-stat bencher github prometheus perfetto; do
		kpshim export --to $format a >$format.out
		expect_in $format.out 100000000
		expect_not_in $format.out 7770 7.77 elapsed
	done
	expect perfetto.out '.traceEvents | map(select(.ph != "M") | [.ph, .args.instructions]) == [["i", 100000000]]'
	expect github.out 'all(.extra == "1 run, simulated")'
}

test_a_narrow_terminal_keeps_long_names() {
	simulated base . 'a-program-with-a-long-name|parser::read_one_record|60000000000'
	simulated new . 'a-program-with-a-long-name|parser::read_one_record|70000000000'
	COLUMNS=70 prints parser::read_one_record kpshim report --by function base
	COLUMNS=70 prints parser::read_one_record kpshim compare base new
}

test_the_page_has_functions() {
	simulated a . 'app|<b>parse</b>|60000001' 'libz.so.1||40000000'
	kpshim export --to html a >page.html
	browse page.html \
		'titles().join() === "Hottest functions,Flame graph,Threads,Notes"' \
		'text(".facts").includes("simulated by Valgrind") && !/elapsed|samples/.test(text("main"))' \
		'rows("Hottest functions").map((row) => [row.function, row.self]).join() === "<b>parse</b>,60.0%,(no symbol) in libz.so.1,40.0%"' \
		'wide:rows("Hottest functions")[0].instructions === "60,000,001"' \
		'click:named(".row button", "<b>parse")' 'text(".figures b") + text(".figures span") === "<b>parse</b>60.0%, 60,000,001"'
}

test_the_page_of_a_comparison_has_exact_amounts() {
	usual base .
	simulated new . 'app|parse|60012345' 'libz.so.1|deflate|30000000' 'libz.so.1||9998000' 'libc.so.6|parse|1000'
	kpshim compare base new --html >page.html
	browse page.html \
		'wide:Object.values(rows("Totals").find((row) => row.event === "instructions")).join(" ").includes("100,000,000 100,011,345 +11,345 +0.011%")' \
		'rows("What moved").slice(0, 2).map((row) => [row.name, row.difference]).join() === "parse,+12,345,(no symbol) in libz.so.1,-1,000"' \
		'click:named(".row button", "parse")' \
		'text(".figures span") === "60,000,000 → 60,012,345: +12,345 (+0.021%)" && all(".match").length === 1' \
		'click:named(".row button", "(no symbol)")' 'text(".figures span").startsWith("39,999,000 → 39,998,000")' \
		'focus:all(part("Widths"))[0]' key:ArrowDown 'named(".flame button", "parse") && !named(part("Flame graph of the difference") + " button", "deflate")' \
		'!/noise|elapsed/.test(text("main"))'
}

test_completion_offers_what_by_takes() {
	local command accepted
	for command in report compare; do
		must_fail 2 ' function' kpshim $command --by nothing
		accepted=$(sed -E 's/.* takes (.*), not .*/\1/; s/, | or / /g' "$ASIDE/stderr")
		# shellcheck disable=SC2016
		expect_equal "$(bash -c '. "$0"; COMP_WORDS=(kpshim "$1" --by ""); COMP_CWORD=3; _kpshim; echo "${COMPREPLY[*]}"' \
			"$ROOT/cli/completion.bash" $command)" "$accepted"
	done
}

test_two_real_builds_differ_in_one_function() {
	need_simulator
	cat >app.c <<-'END'
		static volatile long sink;
		__attribute__((noinline)) static void parse(long n) { while (n--) sink++; }
		__attribute__((noinline)) void steady(void) { for (long i = 0; i < 5000000; i++) sink--; }
		int main(void) { parse(ROUNDS); steady(); }
	END
	cc -O2 -DROUNDS=1000000 -o app-old app.c
	cc -O2 -DROUNDS=1002000 -o app-new app.c
	ln -s app-new app-now
	kpshim run --simulate -o base -- ./app-old 2>said
	has_line said '^steady +app-old '
	expect_not_in said elapsed samples
	kpshim run -q --simulate -o again -- ./app-old
	exits 0 kpshim compare base again --strict --limit instructions=0
	kpshim run -q --simulate -o new -- ./app-now
	exits 1 kpshim compare base new --limit instructions=0.01% --by function --json >result
	expect result '.warnings == [], (.moved | map(select(.module | startswith("app"))) | length == 1,
		(.[0] | .name == "parse", .change >= 2000, .change == 2000 * (.base / 1e6 | floor)))'
	kpshim export --to folded new >stacks
	expect_all new/*.json ".[0].totals.instructions.value == $(awk '{ sum += $NF } END { print sum }' stacks)"
	kpshim run -q -o real -- ./app-new
	must_fail 2 'cannot be held against real' kpshim compare real new
}
