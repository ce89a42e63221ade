# Rows and totals against known work.

expect_known_faults() {
	expect out.json '(1000, 2000, 4000) as $n | thread("touch-\($n)")
		| (faults | within($n; $n + 15)), .start_routine == "toucher", .start_ns < .end_ns'
	expect out.json '.threads[0].start_routine == "main", (faults | within(7000; 7300))'
	expect_valid_reports
}

test_threads_get_their_faults() {
	silently shim work pages 1000 2000 4000
	expect_known_faults
	expect out.json '.final, .trigger == "exit", .process.exit_code == 0, (.events | length) == 12'
}

test_unprivileged() {
	share_build
	unprivileged env KPSHIM_OUTPUT=out.json LD_PRELOAD="$SHIM" work pages 1000 2000 4000
	expect_known_faults
}

test_unprivileged_counts_are_marked() {
	need_perf
	need_paranoid_level -eq 2
	share_build
	unprivileged env KPSHIM_OUTPUT=out.json LD_PRELOAD="$SHIM" work pages 1000
	expect out.json 'event("page-faults").scope == "user", event("context-switches").source == "accounting"'
}

test_no_false_zero_for_switches() {
	share_build
	unprivileged env KPSHIM_OUTPUT=out.json LD_PRELOAD="$SHIM" work sleeps 100 300
	expect out.json '(100, 300) as $n | thread("sleep-\($n)") | count("context-switches") | within($n * 0.9; $n * 2)'
}

test_perf_refused() {
	sandbox refusing env KPSHIM_OUTPUT=out.json LD_PRELOAD="$SHIM" work pages 1000 2000 4000
	expect_known_faults
	expect out.json '(.events[:4][] | .source == "accounting"), count("cycles") == null,
		(event("cycles").reason | contains("seccomp"))'
}

test_accounting_never_calls_perf() {
	need_strace
	KPSHIM_SOURCE=' Accounting ' strace -f -o trace -E LD_PRELOAD="$SHIM" -E KPSHIM_OUTPUT=out.json \
		work pages 1000 2000 4000
	expect_not_in trace perf_event_open
	expect_known_faults
}

test_perf_only_gives_null() {
	sandbox refusing env KPSHIM_SOURCE=perf KPSHIM_OUTPUT=out.json LD_PRELOAD="$SHIM" work pages 10
	expect out.json '(.totals[], .threads[].counters[]) | .value == null'
	expect_valid_reports
}

test_every_ending_has_a_row() {
	shim work endings
	KPSHIM_SOURCE=accounting KPSHIM_OUTPUT=accounts.json shim work endings
	for report in out.json accounts.json; do
		expect $report 'range(100; 700; 100) as $n | thread("touch-\($n)") | faults | within($n; $n + 60)'
		expect $report '[.threads[] | .start_routine + " " + .state] == ["main running", "toucher exited",
			"exiter exited", "stayer exited", "c11_thread exited", "keyed exited", "stayer running"]'
	done
	expect_valid_reports
}

test_stripped_routines_are_stable() {
	strip -o bare "$(which work)"
	address=$(nm "$(which work)" | awk '$3 == "toucher" { sub(/^0+/, "", $1); print $1 }')
	for _ in first again; do
		shim ./bare pages 1
		expect out.json --arg address "$address" '.threads[1].start_routine == "bare+0x\($address)"'
	done
}

test_constructors_and_destructors() {
	shim early run
	expect out.json '.threads[0] | faults | within(7000; 7500)'
	expect out.json '.threads[1] | .start_routine == "early_thread", (faults | near(500; 15))'
}

test_four_breakpoints_are_exact() {
	need_breakpoints 4
	KPSHIM_EVENTS=$(work breakpoints 4) shim work writes 100 250 700
	expect out.json '[.threads[] | [.counters[].value]]
		== [[2, 2, 2, 2], [100, 200, 300, 400], [250, 500, 750, 1000], [700, 1400, 2100, 2800]]'
	expect out.json '[.totals[] | .value, .partial] == [1052, null, 2102, null, 3152, null, 4202, null]'
}

test_unseen_threads_are_unattributed() {
	KPSHIM_OUTPUT=alone.json shim work stranger
	KPSHIM_OUTPUT=pool.json shim work stranger 10
	expect_all alone.json pool.json '.[] | (.threads[0] | faults < 200),
		(.unattributed["page-faults"].value | within(2900; 3200))'
	expect_valid_reports
}

test_unseen_threads_make_a_total_partial() {
	need_perf
	KPSHIM_EVENTS=$(work breakpoints 1) shim work stranger 10
	expect out.json '.totals[] | .partial or .value == null'
}

test_snapshots_are_cumulative() {
	shim work snapshots
	expect_all out.snapshot-{1,2}.json out.json '
		map([.trigger, .final, .sequence]) == [["signal", false, 1], ["signal", false, 2], ["exit", true, null]],
		(map(.threads[0] | faults) | .[1] - .[0] | near(500; 30)),
		(.[] | thread("touch-700") | .state == "running" and (faults | near(700; 15)))'
	expect_valid_reports
}

test_any_text_is_valid_json() {
	LC_ALL=de_DE.UTF-8 KPSHIM_TAGS=$' a = b=c ,,\xff="' shim work names $'\xff\xfe' $'"\\\n\x01' grüße
	expect out.json '[.threads[1:][].name] == ["\ufffd\ufffd", "\"\\\n\u0001", "grüße"],
		.process.command[4] == "grüße", .tags == {a: "b=c", "\ufffd": "\""}'
	expect_valid_reports
}

test_own_work_stays_out() {
	shim /bin/true
	expect out.json 'faults | within(0; 15)'
}

test_creation_stacks() {
	expect_equal "$(KPSHIM_STACKS=1 shim work creators)" $'3\n3'
	expect out.json '[.threads[].created_at] == [null, 0, 0, 0, 1], (.stacks | length) == 2,
		(.stacks[0] | index("main") < index("make_pool")), (.stacks[1] | index("make_logger") > 0)'
	expect_valid_reports
}

agrees_with_perf_stat() {
	need_perf
	need "$1"
	seq 4000000 >input
	"$@" >bare
	perf stat -x, -o perf -e task-clock,page-faults env LD_PRELOAD="$SHIM" KPSHIM_OUTPUT=d/ "$@" >shimmed
	cmp bare shimmed
	expect_all d/* --argjson ms "$(perf_count perf task-clock)" \
		'map(count("task-clock")) | add / 1e6 | within($ms * 0.93 - 60; $ms)'
	expect_all d/* --argjson faults "$(perf_count perf page-faults)" \
		'map(faults) | add | within($faults * 0.97 - 3000; $faults)'
	expect_all d/* 'max_by(count("task-clock"))
		| (.threads | length) > 2, .unattributed["task-clock"].value < count("task-clock") * 0.03'
	expect_valid_reports
}

test_pigz_agrees_with_perf_stat() { agrees_with_perf_stat pigz -c -n -p4 input; }
test_xz_agrees_with_perf_stat() { agrees_with_perf_stat xz -c -T2 -1 input; }
test_python_agrees_with_perf_stat() { agrees_with_perf_stat /usr/bin/python3 "$ROOT/tests/hosts/threads.py"; }
test_node_agrees_with_perf_stat() { agrees_with_perf_stat node "$ROOT/tests/hosts/threads.js"; }
test_java_agrees_with_perf_stat() { agrees_with_perf_stat java "$ROOT/tests/hosts/Threads.java"; }
