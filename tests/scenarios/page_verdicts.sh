# The pages of comparisons and suites.

test_a_verdict_with_the_spread_of_its_repeats() {
	local faults='.totals["page-faults"] = {value: (if $ms % 100 == 2 then 157 else $ms % 100 + 37 end)}'
	fake_runs "$faults" base 100 101 102 103 104
	fake_runs "$faults" new 200 201 202 203 204
	exits 1 kpshim compare base new --limit task-clock=5% --limit elapsed=1s --html >page.html
	browse page.html \
		'text(".verdict.bad") === "A limit was exceeded: task-clock +98.0%, from 102 ms to 202 ms. The limit is 5%."' \
		'window.total = (event) => rows("Totals").find((row) => row.event === event), true' \
		'total("task-clock").change === "+98.0%" && total("task-clock").verdict === "exceeded"' \
		'/s$/.test(total("elapsed").change) && total("elapsed").verdict === "within the limit"' \
		'wide:total("page-faults")["base, median"] === "40"' \
		'text(".sides .notice").startsWith("One run of 5.")' \
		'/157\s+5 runs: median 40, from 37 to 157/.test(named(".sides .card", "page-faults").innerText)' \
		'text(".chart .note") === "base 100 ms to 104 ms · new 200 ms to 204 ms"' \
		'focus:chart("task-clock").plot' key:Home '/^base, run \d: 100 ms$/.test(chart("task-clock").readout)' \
		'narrow:click:all(part("Totals") + " .under button").at(-1)' 'narrow:/base, median\s*102 ms/.test(text(".others"))'
}

test_without_limits_it_says_higher_or_lower() {
	fake_runs . base 200 201 202 203 204
	fake_runs . new 100 101 102 103 104
	kpshim compare base new --html >page.html
	browse page.html 'text(".verdict.good") === "Lower: task-clock -49.5%, from 202 ms to 102 ms. No limit was set."'
	kpshim compare new/1.json base/1.json --html >page.html
	browse page.html 'text(".verdict").startsWith("Higher: task-clock +100.0%")' \
		'wide:rows("Totals")[0]["base, one run"] === "100 ms"'
}

test_the_flame_graph_of_a_difference() {
	need_perf
	run_without_losses base --sample cpu-clock:u -- pipeline stages 150 50 50 50
	run_without_losses new --sample cpu-clock:u -- pipeline stages 50 250 50 50
	kpshim compare base new --html >page.html
	browse page.html \
		'window.frame = (name) => named(part("Flame graph of the difference") + " .flame button", name), true' \
		'window.redness = (name) => getComputedStyle(frame(name)).backgroundColor.match(/\d+/g).reduce((red, value, at) => red - (at === 2) * value), true' \
		'redness("compress") > 30 && redness("parse") < -30' \
		'point:frame("compress")' '/ms → .* ms: \+\d+ ms \(\+\d+\.\d%\)$/.test(text(".figures span"))' \
		'click:frame("parse")' 'frame("compress") === undefined' key:Escape 'frame("compress") !== undefined'
}

test_a_suite_has_a_row_that_opens_for_each_benchmark() {
	need_simulator
	mkdir base new
	echo 1000000 >base/size
	echo 2000000 >new/size
	cat >new/kpshim.yml <<-'END'
		simulate: true
		limits: {instructions: 1%}
		benchmarks:
		  - {name: job-10, run: [work, loops, 1000000]}
		  - {name: job-2, run: 'read size <size; exec work loops $size'}
		  - {name: pages, run: [work, pages, 1000], simulate: false, limits: {page-faults: 500}}
	END
	(cd new && exits 1 kpshim bench --base ../base --html) >page.html
	browse page.html \
		'text(".verdict.bad") === "1 benchmark exceeded, 2 within the limit."' \
		'rows("Benchmarks").map((row) => row.benchmark).join() === "job-2,job-10,pages" && !rows("Benchmarks")[2].change.includes("%")' \
		'all(".inside").length === 1 && rows("What moved")[0].difference === "+1,000,000"' \
		'click:all(part("What moved") + " .row button")[0]' 'text(".figures span").includes("+1,000,000")' \
		'click:named(".row button", "job-2")' 'all(".inside").length === 0' \
		'focus:named(".row button", "pages")' key:Enter 'titles().includes("Spread of the repeats")' \
		'click:named("th button", "benchmark")' 'click:named("th button", "benchmark")' \
		'rows("Benchmarks").map((row) => row.benchmark).join() === "pages,job-10,job-2"'
}
