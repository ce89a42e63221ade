# Named benchmarks in reports, verdicts and exports.

# touch_pages FOLDER NAME PAGES [OPTION...]
touch_pages() {
	kpshim run -q -e page-faults -o "$1" --name "$2" "${@:4}" work pages "$3"
}

test_runs_of_one_name_are_repeats() {
	touch_pages out a 1000
	touch_pages out ' A ' 3000 --append
	touch_pages out a 2000 --append
	touch_pages out b 9000
	touch_pages out b 5000
	says '4 runs, 4 processes; 2 benchmarks' kpshim report --by benchmark --json out >merged
	expect merged '(.threads | map([.benchmark, (faults / 1000 | floor)]) | sort) == [["a", 2], ["b", 5]],
		(.benchmarks | map(.nr_runs)) == [3, 1], .benchmark == null'
	validate out merged
	must_fail 2 '--name is empty' kpshim run --name ' ' true
}

test_the_shim_takes_the_name_and_starts_a_run_with_it() {
	KPSHIM_OUTPUT=out/ shim sh -c 'for i in 1 2 3; do KPSHIM_NAME=" a" work pages 1000; done; KPSHIM_NAME=b sh -c "work pages 10; work pages 10"'
	kpshim report --json out >merged
	expect merged '.benchmarks | map([.benchmark, .nr_runs]) == [[null, 1], ["a", 3], ["b", 1]]'
	KPSHIM_NAME=c kpshim run -q --outside -o outside true
	expect outside/*.json '.benchmark == "c"'
}

test_names_are_never_added_up_in_a_verdict() {
	touch_pages base small 1000
	touch_pages base large 9000
	touch_pages base old 1000
	touch_pages new small 1500
	touch_pages new large 8000
	touch_pages new young 1000
	kpshim report --json base >base.json
	for baseline in base base.json; do
		exits 1 kpshim compare $baseline new --limit page-faults=5% --json >result
		expect result '.verdict == "exceeded", (.benchmarks | map([.name, .verdict]))
			== [["small", "exceeded"], ["large", "within the limit"], ["young", "new"], ["old", "removed"]]'
	done
	exits 0 kpshim compare base new --limit page-faults=90%
	exits 1 kpshim compare base new --limit page-faults=90% --strict
	must_fail 2 "no event 'cycles'" kpshim compare base new --limit cycles=5%
	must_fail 2 "no benchmark has a count of 'x:page-faults'" kpshim compare base new --limit page-faults=90% --limit x:page-faults=5%
	exits 1 kpshim run -q -e page-faults -o new --name large false
	exits 2 kpshim compare base new --limit page-faults=90% >table
	expect_in table '1 benchmark failed' 'within the limit'
}

test_a_baseline_without_a_name_gates_one_with_it() {
	kpshim run -q -e page-faults -o base work pages 1000
	touch_pages new a 2000
	exits 1 kpshim compare base new --limit page-faults=5%
	touch_pages new b 2000
	must_fail 2 'only base has commands without a name' kpshim compare base new --limit page-faults=5%
}

test_exports_have_an_entry_for_each() {
	need promtool
	touch_pages out 'a"' 1000
	touch_pages out b 5000
	kpshim export --to bencher out >measures
	expect measures 'map_values(.["page-faults"].value / 1000 | floor) == {"a\"": 1, "b": 5}'
	kpshim export --to github --name all out >entries
	expect entries 'map(.name) == ["all/a\": page-faults", "all/b: page-faults"]'
	kpshim export --to prometheus out >samples
	promtool check metrics <samples
	expect_equal "$(grep -c '^kpshim_events_total{command="b",benchmark="b",event="page-faults"} 5...$' samples)" 1
	kpshim export --to perf-stat out >lines
	expect_all lines 'map(.benchmark) == ["a\"", "b"]'
	kpshim export --to csv --by program out >table
	expect_in table $',page-faults,benchmark\r' $',"a"""\r' $',b\r'
	kpshim export --to html out >page.html
	browse page.html \
		'rows("Benchmarks").map((row) => row.benchmark).join() === "a\",b"' \
		'click:named(".row button", "b")' 'named(".row button", "touch-5000") !== undefined && !named(".row button", "touch-1000")'
}

test_a_sum_never_goes_by_one_of_its_parts() {
	for pages in 1000 5000; do kpshim run -q --append -e page-faults -o out work pages $pages; done
	kpshim export --to bencher out >each
	expect each 'map_values(.["page-faults"].value / 1000 | floor) == {"work pages 1000": 1, "work pages 5000": 5}'
	kpshim export --to bencher --name both out >sum
	expect sum '.both["page-faults"].value > 6000'
	kpshim report --json out | kpshim export --to bencher - >merged
	expect merged 'keys == ["the sum of 2 commands: work pages 1000, ..."]'
	prints 'the sum of 2 commands' kpshim report out
}

test_failed_and_partial_results_are_marked() {
	fake_runs 'if $ms == 3 then .process.exit_code = 4 else . end' failed 1 2 3
	fake_runs 'if $ms == 3 then .totals["page-faults"].partial = true else . end' partial 1 2 3
	for format in bencher github prometheus perf-stat csv; do
		says 'failed, with exit status 4' kpshim export --to $format failed >exported
		expect_in exported failed 'exit status 4'
		says 'partial totals of page-faults' kpshim export --to $format partial >exported
		expect_in exported partial
	done
	kpshim export --to bencher partial >exported
	expect exported '.[] | has("task-clock"), (has("page-faults") | not)'
}
