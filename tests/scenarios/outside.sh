# kpshim run --outside, and kpshim watch.

# Starts a process that touches as many pages as each line on descriptor 9 says, until that is closed.
start_server() {
	mkfifo in
	exec 9<>in
	work serve <in 9>&- &
	server=$!
	await ls ready
}

test_each_thread_has_exactly_its_own_counts() {
	need_exact_threads
	build_static
	says 'a static program' kpshim run -r 30 -o d -e "task-clock,page-faults,$(./static breakpoints 1)" \
		./static writes 100 250 700
	expect_all d/* 'length == 30, (.[] | .unattributed[].value // 0 | . == 0),
		(.[] | (100, 250, 700) as $n | thread("touch-\($n)") | faults | within($n; $n + 15))'
	expect_valid_reports
}

test_each_thread_has_exactly_its_own_writes() {
	need_exact_threads
	need_breakpoints 1
	build_static
	kpshim run -q -r 30 -o d -e "task-clock,page-faults,$(./static breakpoints 1)" ./static writes 100 250 700
	expect_all d/* '.[] | .events[2].name as $event | [.threads[] | count($event)] == [2, 100, 250, 700]'
}

test_a_whole_tree_and_sigkill() {
	need_exact_threads
	share_build
	exits 137 unprivileged kpshim run -q --outside -o d sh -c 'work pages 1000; exec work killed 2000'
	expect d/* '.nr_processes == 2, [.threads[].name] == ["work", "work", "touch-1000", "touch-2000"],
		(thread("touch-2000") | .program == "work", (faults | near(2000; 15))),
		count("context-switches") > 0, all(.threads[]; .start_ns < .end_ns)'
	expect_valid_reports
}

test_go_programs() {
	need_exact_threads
	build_go hello -buildmode=pie
	says 'a Go program' kpshim run -o d ./hello
	expect d/* '(.threads | length) > 1, all(.threads[]; faults != null)'
}

test_32_bit_programs() {
	need_exact_threads
	GOARCH=386 build_go narrow
	skip_unless '32-bit x86 programs do not run here' ./narrow
	says 'a 32-bit program' kpshim run -o d ./narrow
	expect d/* '(.threads | length) > 1'
}

test_dropped_records_leave_the_totals_right() {
	need_exact_threads
	kpshim run -q --outside -e page-faults,task-clock -o d \
		sh -c 'kill -STOP $PPID; stress threads 20000 >/dev/null; kill -CONT $PPID'
	expect d/* '.lost_records > 0, warns("dropped"), (faults | within(20000; 45000)),
		.unattributed["page-faults"].value > 5000'
	expect_valid_reports
}

test_five_thousand_threads_have_rows() {
	need_exact_threads
	run_without_losses d --outside -e page-faults stress threads 5000
	expect d/* '(.threads | length) == 5001, all(.threads[]; faults >= 1)'
}

test_without_perf_there_are_totals() {
	sandbox refusing kpshim run -q --outside -o d work pages 1000
	expect d/* '(faults | within(1000; 1400)), warns("only totals")'
	expect_valid_reports
}

test_intervals_add_up_and_do_not_drift() {
	need_perf
	kpshim run -q -e task-clock,page-faults -I 20ms -o d work burn 1000
	expect d/* 'intervals_add_up, (.intervals[-21:-1] | map(.end_ns % 2e7) | min < 2e6),
		[.intervals[1:][].start_ns] == [.intervals[:-1][].end_ns]'
	kpshim report d | prints █ grep -A1 intervals
}

test_a_process_until_it_ends() {
	need_exact_threads
	start_server
	kpshim watch -p $server -e "task-clock,page-faults,$(work breakpoints 1)" -I 10ms -o out.json >lines 9>&- &
	await test -s lines
	printf '1000\n2000\n' >&9
	exec 9>&-
	wait $!
	expect out.json '.final, [.threads[].name] == ["work", "touch-50", "touch-1000", "touch-2000"],
		(thread("touch-2000") | faults | near(2000; 15)), (thread("touch-50") | faults < 5),
		(.threads[0] | faults < 100), .unattributed["page-faults"].value < 5, intervals_add_up'
	cmp lines out.jsonl
	expect_valid_reports
}

test_a_process_beside_perf_stat() {
	need_perf
	start_server
	kpshim watch -p $server -e page-faults -o out.json 9>&- &
	await ls out.json
	perf stat -x, -o perf -e page-faults -p $server -- sh -c 'echo 5000 >in; sleep 1'
	kill -INT $!
	wait $!
	exec 9>&-
	wait $server
	expect out.json --argjson faults "$(perf_count perf page-faults)" \
		'.final, .threads[0].state == "running", (faults | near($faults; 20))'
}

test_threads_that_still_run_have_rows() {
	need_exact_threads
	for source in auto accounting; do
		work later $source.json &
		KPSHIM_SOURCE=$source kpshim watch -p $! --duration 1500ms -o $source.json
		kill $!
		expect $source.json '(.process.elapsed_ns | within(15e8; 25e8)),
			(thread("touch-900") | .state == "running", (faults | near(900; 15)))'
	done
	expect_valid_reports
}

test_cpus_beside_perf_stat() {
	need_whole_cpus
	perf stat -a -x, -o perf -e page-faults bash -ec '
		kpshim watch -a -e cpu-clock,page-faults -I 50ms -o out.json --prometheus out.prom >/dev/null &
		until [ -s out.jsonl ]; do sleep 0.01; done
		work touch 50000
		kill $!
		wait'
	expect out.json --argjson faults "$(perf_count perf page-faults)" '(faults | within(50000; $faults)),
		(.cpus | length) == .host.nr_cpus, faults == (.cpus | map(faults) | add), intervals_add_up,
		(.process.elapsed_ns as $ns | .cpus[] | count("cpu-clock") / $ns | near(1; 0.2))'
	kpshim report --by cpu out.json | grep '^cpu '
	kpshim export --to csv out.json | grep '^cpu,'
	kpshim compare out.json out.jsonl --strict --limit page-faults=0
	grep 'kpshim_cpu_events_total.*cpu="0"' out.prom

	kpshim watch -C ' 0, 0 - 0' --duration 10ms >one.json
	expect one.json '[.cpus[].cpu] == [0]'
	expect_valid_reports
	must_fail 2 'CPU 9999 is not online' kpshim watch -C 9999
	must_fail 2 'no list of CPUs' kpshim watch -C 1-0
}

test_a_killed_watch_keeps_its_intervals() {
	need_whole_cpus
	kpshim watch -a -I 10ms -o d/out.json >lines &
	await awk 'END { exit NR < 20 }' lines
	kill -KILL $!
	exits 137 wait $!
	printf '{"start_ns": 5' >>d/out.jsonl
	for path in d d/out.json d/out.jsonl; do
		kpshim report --json $path
	done >merged
	expect_all merged '(map(.totals) | unique | length == 1),
		(.[] | (.intervals | length >= 20), warns("cut short"), intervals_add_up)'
}

test_a_long_watch_keeps_the_latest_intervals() {
	need_whole_cpus
	kpshim watch -C 0 -e cs -I 1ms -o d/out.json | head -n 10100 >/dev/null
	kpshim report --json d/out.jsonl >all
	kpshim report --json d >once
	expect d/out.json '(.intervals | length == 10000, . == sort_by(.start_ns)), warns("latest 10000")'
	expect_all d/out.json all 'map(.intervals[-10000:] | map(del(.cpus))) | .[0] == .[1]'
	expect_all d/out.json all once 'map(count("cs")) | unique | length == 1'
}

test_a_live_table() {
	need_perf
	work callers 200 2000 &
	prints 'The last interval' on_terminal 100 kpshim watch -p $! -I 100ms --duration 500ms
	kill $!
}

test_refusals_name_the_cause() {
	must_fail 2 'say what to watch' kpshim watch
	must_fail 2 'no process' kpshim watch -p 2147483647
	must_fail 2 'no cgroup' kpshim watch -G nosuch
	must_fail 2 'at least 1ms' kpshim watch -a -I fast
}

test_refusals_name_the_privilege() {
	need_perf
	need_paranoid_level -gt 0
	share_build
	must_fail 2 'needs 0 or less' unprivileged kpshim watch -a
}

# The software PMU stands in for an energy meter, in a made-up sysfs.
test_cpumask_scale_unit_and_hidden_cpus() {
	need_mount_namespaces
	need_whole_cpus
	need_two_cpus
	mkdir -p pmus/meter/events
	echo 1 | tee pmus/meter/{type,cpumask} >online
	echo config=0 >pmus/meter/events/energy
	echo 1e-9 >pmus/meter/events/energy.scale
	echo Joules >pmus/meter/events/energy.unit
	unshare -m sh -ec 'mount --bind pmus /sys/bus/event_source/devices
		kpshim watch -a -e cs,meter/energy/ --duration 200ms -o all.json
		kpshim watch -C 0 -e cs,meter/energy/ --duration 10ms -o none.json
		mount --bind online /sys/devices/system/cpu/online
		kpshim watch -a --duration 10ms -o online.json'
	expect all.json '[.cpus[] | select(.counters["meter/energy/"]).cpu] == [1],
		(count("meter/energy/") / .process.elapsed_ns | near(1; 0.2))'
	expect none.json 'count("meter/energy/") == null, (.events[1].reason | contains("cpumask"))'
	expect online.json '[.cpus[].cpu][:2] == [0, 1]'
	kpshim report all.json | grep -E 'meter/energy/ +0\.[0-9]+ Joules'
	expect_valid_reports
}
