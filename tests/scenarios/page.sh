# The page of a report, in Chromium at two widths. Each `browse` also checks for cut numbers, NaN and faint text.

# page_of ARGUMENT...
page_of() {
	kpshim export --to html -o page.html "$@"
}

test_text_stays_text() {
	jq '"</script><script>alert(1)</script><!--" as $evil | .threads[1].name = "<script>"
		| (.process.command[1], .warnings[0], .tags.a, .stacks[][0], .threads[0].start_routine) = $evil' \
		"$SAMPLES/sampled.json" >a.json
	page_of a.json
	exits 1 grep -E '(src|href)="[^d]' page.html
	browse page.html \
		'rows("Threads")[0].thread === "<script>" && all("main script").length === 0 && document.scripts.length === 2' \
		'text("h1").includes("alert(1)")' \
		'titles().join() === "Hottest functions,Flame graph,Threads,Counters over time,Thread lifetimes,Notes"' \
		scheme:dark 'getComputedStyle(document.body).colorScheme === "dark"' \
		'click:named("button", "Light")' 'getComputedStyle(document.body).colorScheme === "light"'
}

test_a_helper_with_four_callers_comes_first() {
	need_perf
	run_without_losses d --sample cpu-clock:u -I 50ms -- pipeline stages 200 150 100 50
	page_of d
	browse page.html \
		'titles()[0] === "Hottest functions" && rows("Hottest functions")[0].function === "checksum"' \
		'Math.abs(parseFloat(rows("Hottest functions")[0].self) - 55) < 12' \
		'wide:rows("Hottest functions")[0]["called by"].startsWith("4: parse, ")' \
		'click:named("th button", "total")' 'parseFloat(rows("Hottest functions")[0].total) > 90' \
		'click:named(".row button", "checksum")' \
		'all(".match").length === 4 && isInSight(document.activeElement) && document.activeElement.matches(".match")' \
		'text(".found") === `${rows("Hottest functions").find((row) => row.function === "checksum").total} matched, in 4 places`' \
		'click:named(part("Threads") + " .row button", "store")' \
		'all(".match").length === 1 && !text(part("Hottest functions")).includes("compress")' \
		'all(".lanes .lane").length === 1 && text(part("Counters over time")).includes("Only store")' \
		'text(".card b") === rows("Threads").find((row) => row.thread === "store")["task-clock"]' \
		'isInSight(all(".chosen", all(part("Threads"))[0])[0])' \
		key:Escape 'all(".match").length === 0' key:Escape 'all(".lanes .lane").length === 5'
}

test_the_flame_graph_by_keyboard() {
	page_of "$SAMPLES/sampled.json"
	browse page.html \
		'click:all(part("Search functions"))[0]' type:HEAVY \
		'/^7\d.\d% matched, in 1 place/.test(text(".found")) && text(".match") === "heavy_caller"' \
		'focus:all(".match")[0]' key:ArrowRight key:Enter \
		'document.activeElement.textContent === "light_caller" && document.activeElement.style.width === "100%"' \
		'text(".found") === "Nothing in view matches."' \
		'click:all("h1")[0]' key:Escape 'all(".match").length === 1' \
		'click:all(".match")[0]' 'text(".found") === "100.0% matched in view, in 1 place"' \
		'focus:all(part("Search functions"))[0]' key:Escape '/^7\d.\d% matched,/.test(text(".found"))'
}

test_figures_stay_in_sight_in_a_deep_graph() {
	jq '.stacks[] |= ["[truncated]"] + [range(100) | "level\(.)"] + .' "$SAMPLES/sampled.json" >a.json
	page_of a.json
	browse page.html \
		'text(part("Flame graph")).includes("100.0% is under [truncated]") && !text(part("Hottest functions") + " td").includes("truncated")' \
		'point:named(".flame button", "heavy_caller")' \
		'text(".figures b") === "heavy_caller" && isInSight(all(".figures")[0]) && !isInSight(named(".flame button", "all"))'
}

test_a_rare_deep_stack_waits_to_be_asked_for() {
	jq '.threads[1].profile += [.threads[1].profile[0] + {stack: (.stacks | length), value: 1e6, samples: 1}]
		| .stacks += [[range(100) | "level\(.)"]]' \
		"$SAMPLES/sampled.json" >a.json
	page_of a.json
	browse page.html \
		'window.height = () => all(".flame")[0].offsetHeight, height() < 500' \
		'click:all(part("Search functions"))[0]' type:level99 'all(".match").length === 1' key:Escape 'height() < 500' \
		'click:named("button", "Show all 100 levels")' 'height() > 2000'
}

test_a_thread_without_samples_says_so() {
	jq 'del(.threads[0].profile) | .threads[0].counters[.events[] | select(.status == "sampled").name] = {value: 0, samples: 0}' \
		"$SAMPLES/sampled.json" >a.json
	page_of a.json
	browse page.html \
		'focus:all(part("Thread"))[0]' key:ArrowDown 'text(".figures span").startsWith("100.0%") && text(".choice").includes("uneven")' \
		key:ArrowDown '/^work \d+ has no samples of /.test(text(".figures")) && all(".flame button").length === 0' \
		'text(part("Hottest functions")).includes("has no samples")'
}

test_the_busiest_of_many_threads_are_listed() {
	need_perf
	run_without_losses d --sample cpu-clock:u -- pipeline crowd 2000
	page_of d
	browse page.html \
		'["parse", "compress", "encrypt_all", "store"].every((name) => options("Thread").slice(1, 6).some((option) => option.startsWith(name)))' \
		'/^1,80\d more threads did less/.test(options("Thread").at(-1))' \
		'click:all(part("Filter the threads"))[0]' type:job-2 \
		'rows("Threads")[0].thread === "job-2" && rows("Threads", "tfoot")[0].thread === "Sum of 112"' \
		'click:named("th button", "thread")' \
		'rows("Threads").slice(9, 13).map((row) => row.thread).join() === "job-28,job-29,job-200,job-201"' \
		'click:all(part("Filter the threads"))[0]' type:x 'text(part("Threads") + " [role=status]") === "No thread matches “job-2x”."' \
		key:Escape 'rows("Threads").length === 15'
}

test_ten_thousand_threads() {
	shim stress threads 10000
	page_of out.json
	browse page.html within:2 \
		'all("*").length < 3000 && named("button", "Show more").innerText.includes("of 10,00")' \
		'click:all(part("Filter the threads"))[0]' type:main 'rows("Threads").length === 1'
}

test_a_build_opens_by_program() {
	need make cc
	for name in a b c d e f; do
		seq -f "int $name%g(int n) { return n * n / 7; }" 100 >source-$name.c
	done
	kpshim run -q -e page-faults -o d -- make -s -j4 CC=cc CFLAGS='-O1 -Wall -Wextra -Wshadow -Wconversion' source-{a..f}.o
	page_of d
	kpshim report --json --by program d >programs.json
	browse page.html \
		"window.cc1 = $(jq '.threads[] | select(.program == "cc1").counters["page-faults"].value' programs.json), true" \
		'text(".switch [aria-pressed=true]") === "program" && rows("Threads")[0].program === "cc1"' \
		'rows("Threads")[0]["page-faults"] === cc1.toLocaleString("en") && parseFloat(rows("Threads")[0].share) > 40' \
		'click:named(".row button", "cc1")' \
		'rows("Threads", "tbody", 1).map((row) => row.thread.match(/^cc1 … source-(.)\.c .{0,45}$/)[1]).sort().join("") === "abcdef"' \
		'click:named(".switch button", "command")' 'click:all(part("Filter the commands"))[0]' 'type:cc1 -Wshadow' \
		'rows("Threads", "tfoot").map((row) => [row.command, row["page-faults"]]).join() === `Sum of 6,${cc1.toLocaleString("en")}`'
}

test_ranks_and_their_regions() {
	for rank in 2 10 1; do
		OMPI_COMM_WORLD_RANK=$rank KPSHIM_EVENTS=page-faults KPSHIM_OUTPUT=d/ shim regions team 100 $((100 * rank))
	done
	page_of --by region d
	browse page.html \
		'titles()[0] === "Regions" && rows("Regions")[0].region === "step" && text("h3") === "Spread over ranks"' \
		'rows("Threads").map((row) => row.rank).slice(0, 3).join() === "10,2,1"' \
		'focus:all(part("Rows by"))[0]' key:ArrowDown key:ArrowDown \
		'rows("Regions").map((row) => row.rank).sort().join() === "1,10,2"' \
		'click:named(".row button", "10")' 'rows("Regions").length === 1 && text(".choice b") === "rank 10 (3 threads)"' \
		'click:named(".choice button", "Show all")' 'rows("Regions").length === 3'
	kpshim report --json --by region d >merged.json
	page_of merged.json
	browse page.html 'rows("Regions")[0].region === "step" && !text("main").includes("Spread")'
}

test_each_thread_shows_its_life() {
	KPSHIM_EVENTS=task-clock,@wait shim blocked naps 100
	jq '.threads[0].counters += ({"user-time": 1, "system-time": 2, "run-queue-time": 3, "blocked-time": 14}
		| map_values({value: (. * 1e7)}))' out.json >a.json
	page_of a.json
	browse page.html \
		'all("td .life")[0].ariaLabel === "5.0% busy, 10.0% in the kernel, 15.0% waiting for a CPU, 70.0% blocked"' \
		'click:named(".row button", "blocked")' '/blocked\s+140 ms\s+70.0%/.test(text(".lives"))'
}

test_a_snapshot_says_that_it_is_one() {
	KPSHIM_OUTPUT=d/ shim work snapshots
	page_of d/*snapshot-1.json
	browse page.html 'document.title.endsWith("(not finished)") && isInSight(named(".notice", "Not finished"))' \
		'text(".facts").includes("so far")'
	page_of d
	browse page.html '!/not finished|so far/i.test(text("main"))'
}

test_the_reason_for_an_unknown_count_can_be_read() {
	need_perf
	(ulimit -n 64 && KPSHIM_EVENTS=task-clock,alignment-faults shim simulated crowd 100)
	page_of out.json
	browse page.html \
		'/n\/a in alignment-faults, for \d+ rows: .*ulimit/.test(text(part("Threads")))'
}

test_ratios_and_multiplexed_counts_emulated() {
	job() {
		KPSHIM_EVENTS=$1 shim work loops 100000000 200000000 2>said
	}
	KPSHIM_GUEST_SHIFT=1 in_guest job cycles:u,instructions:u,Instructions:u,INstructions:u,INStructions:u,INSTructions:u,INSTRuctions:u,INSTRUctions:u
	page_of out.json
	browse page.html \
		'/^instructions:u\s+~?(29|30)\d M\s+0.(49|50|51) IPC\s+scaled: ran \d\d/.test(all(".card")[1].innerText)' \
		'/^(39|40)\d M \(\d\d%\)$/.test(rows("Threads")[0]["cycles:u"])' \
		'text(part("Threads")).includes("the count is scaled up")' \
		'click:all(".under button").at(-1)' '/IPC of INSTRUctions:u\s*0.(49|50|51)/.test(text(".others"))'
}
