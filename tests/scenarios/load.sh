# Many threads, many signals, many processes, and real servers.

test_snapshots_at_the_worst_moments() {
	expect_equal "$(shim stress storm 400)" 'done'
	expect_all out.snapshot-* 'length >= 100'
	expect_valid_reports
}

test_a_flood_of_signals_does_not_starve_the_host() {
	KPSHIM_OUTPUT=/dev/null exits 0 timeout 120 env LD_PRELOAD="$SHIM" stress flood
}

test_twenty_thousand_threads() {
	shim stress threads 20000 >grown_kib
	expect grown_kib '. <= 20000 * 512 / 1024'
	expect out.json '.threads | length == 20001, all(faults >= 1)'
	expect_valid_reports
}

test_memory_is_bounded() {
	KPSHIM_SOURCE=accounting KPSHIM_EVENTS=page-faults shim stress threads 100100 20000 >grown_kib
	expect_all grown_kib 'last | numbers <= 300'
	expect out.json '(.threads | length) == 100002, warns("folded"),
		(.threads[-1] | .nr_threads == 20100, .start_routine == "one_page", faults >= 20100)'
	expect_valid_reports
}

test_make_adds_up() {
	need_perf
	perf stat -x, -o perf -e task-clock env LD_PRELOAD="$SHIM" KPSHIM_OUTPUT=reports/ \
		make -s -j4 -C "$ROOT" BUILD="$PWD/build" shim
	expect_all reports/* --argjson ms "$(perf_count perf task-clock)" '(map(.run_id) | unique | length == 1),
		(finals | map(count("task-clock")) | add / 1e6 / $ms | within(0.85; 1))'
}

test_dd_still_prints_its_progress() {
	mkfifo in
	shim_in_background dd if=in of=/dev/null 2>said
	exec 9>in
	kill -USR1 $!
	await grep records said
	exec 9>&-
	wait $!
	ls out.snapshot-1.json out.json
	expect_equal "$(grep -c 'records in' said)" 2
}

test_java_is_snapshotted() {
	need java
	mkfifo in
	exec 9<>in
	shim_in_background java "$ROOT/tests/hosts/Threads.java" wait <in >said
	await grep . said
	kill -USR1 $!
	await ls out.snapshot-1.json
	echo >&9
	wait $!
	expect out.snapshot-1.json 'any(.threads[]; .name == "VM Thread")'
}

test_servers_serve_through_snapshots() {
	need redis-server redis-benchmark nginx wrk
	prints 'no request failed' "$ROOT/scripts/soak" --seconds 2 --shim "$SHIM" --keep reports
	expect_all reports/nginx/* 'finals | length == 3, all(.process.exit_code == 0)'
	expect_valid_reports
}
