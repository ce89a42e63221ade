# Where each thread's life went.

LIFE='def life: count("user-time") + count("system-time") + count("run-queue-time") + count("blocked-time");'

has_four_verdicts() {
	rm -rf out
	kpshim run -q -o out "$@" lives kinds 400
	COLUMNS=100 kpshim report out >table
	grep -q 'computes .* busy' table && grep -q 'calls .* in the kernel' table &&
		grep -q 'starves .* waiting for a CPU' table && grep -q 'sleeps .* blocked' table
}

# On a loaded machine the first two really do wait for a CPU, so it may take a few tries.
four_verdicts() {
	for _ in {1..150}; do
		if has_four_verdicts "$@"; then break; fi
	done
	expect_in table ' busy' 'in the kernel' 'waiting for a CPU' ' blocked  ' 'starved or throttled'
	expect_equal "$(grep -c ' starves ' table)" 1
	kpshim report --json out >merged
}

test_four_kinds_of_thread_get_four_verdicts() {
	four_verdicts
	expect merged "$LIFE"'.threads[] | life == .end_ns - .start_ns'
	expect merged '(thread("sleeps") | count("blocked-time") | within(7.9e8; 9e8)), (thread("starves") | count("blocked-time") < 1e8),
		(thread("computes") | count("blocked-time") < 1e8, (count("user-time") + count("system-time")) / count("task-clock") > 0.7)'
}

test_the_same_from_outside() {
	need_perf
	four_verdicts --outside
	expect merged "$LIFE"'.threads[] | select(.name != "lives") | life / (.end_ns - .start_ns) | within(0.5; 1.001)'
}

test_an_ordinary_user_has_them() {
	share_build
	unprivileged kpshim run -q -o out sleep 0.2
	kpshim report --json out >merged
	expect merged "$LIFE"'(.threads[0] | life == .end_ns - .start_ns, count("blocked-time") > 1.9e8),
		(.events[-4:] | map(.name) == ["user-time", "system-time", "run-queue-time", "blocked-time"])'
}

test_bytes_and_switches() {
	KPSHIM_EVENTS='@wait,page-faults,User_Time' shim lives copy 2000
	expect out.json 'thread("copies") | (count("read-bytes") | near(2e6; 2000)), count("write-bytes") == 1e6,
		(count("voluntary-switches") | within(20; 40)), count("involuntary-switches") != null, count("User_Time") == count("user-time"),
		(region("copy").counters["blocked-time"] | .value == null and (.reason | contains("not for regions")))'
	shim lives copy 1
	expect out.json 'thread("copies") | region("copy").counters | has("blocked-time") | not'
}

test_a_sleeper_is_blocked_in_snapshots_and_not_in_pauses() {
	shim lives asleep
	expect out.snapshot-1.json '.process.elapsed_ns as $all | thread("sleeps") | count("blocked-time") | within(1e7; $all - 4.9e8)'
	expect_all out.snapshot-[12].json 'map(thread("sleeps") | count("blocked-time")) | .[1] - .[0] > 2.9e8'
	kpshim report out.snapshot-[12].json >table
	grep -E ' sleeps .* blocked' table
}

test_a_watched_sleeper_is_blocked() {
	sleep 300 &
	await grep -q '(sleep) S' /proc/$!/stat
	kpshim watch -p $! -I 100ms --duration 0.3s -o out.json
	kill $!
	expect out.json '.process.elapsed_ns as $all | count("blocked-time") / $all | within(0.99; 1.001)'
	expect out.json '[.intervals[] | count("blocked-time")] | length > 0 and all(. != null)'
}

test_unseen_threads_make_the_totals_partial() {
	build_static
	kpshim run -q -o out sh -c './static burn 200; true'
	kpshim report --json out >merged
	expect merged '.totals | .["blocked-time"].partial, (.["task-clock"].partial | not)'
}

test_starvation_is_told_in_a_comparison() {
	# with_wait MS FOLDER
	with_wait() {
		fake_runs '.events += (["user-time", "system-time", "run-queue-time", "blocked-time"] | map({name: ., status: "counted", source: "accounting", unit: "ns"}))
			| .totals += {"user-time": {value: 1e9}, "system-time": {value: 0}, "run-queue-time": {value: ('"$1"' * 1e6)}, "blocked-time": {value: 9e9}}' "$2" 1000
	}
	with_wait 400 calm
	with_wait 3000 starved
	says 'in starved, the run was starved or throttled: its threads waited for a CPU 75%' kpshim compare calm starved
	kpshim compare calm calm --json >result
	expect result '.warnings == []'
	prints 'times are doubtful' kpshim report starved
}

test_what_cannot_be_split_or_counted_says_so() {
	KPSHIM_EVENTS=task-clock:k says "'system-time' is that part" shim /bin/true
	KPSHIM_EVENTS=blocked-time:u says 'take no modifier' shim /bin/true
	KPSHIM_SOURCE=perf shim /bin/true
	expect out.json 'count("user-time") == null, (event("user-time").reason | contains("KPSHIM_SOURCE"))'
	pretend gvisor env LD_PRELOAD="$SHIM" KPSHIM_OUTPUT=out.json /bin/true
	expect out.json 'count("blocked-time") == null'
}
