# Older kernels and sandboxes: pretended on this one, and Linux 5.10 in the emulated guest.

WITHOUT_PIDFDS=(no_pidfds pidfds_refused no_pidfd_open)

# start_server [WRAPPER...]    It starts a thread for each number on descriptor 9, until that is closed.
start_server() {
	rm -f in ready
	mkfifo in
	exec 9<>in
	"$@" work serve <in 9>&- &
	server=$!
	await ls ready
}

stop_server() {
	exec 9>&-
	wait "$server"
}

# shim_on KERNEL OUTPUT COMMAND...
shim_on() {
	pretend "$1" env KPSHIM_OUTPUT="$2" LD_PRELOAD="$SHIM" "${@:3}"
}

in_old_guest() {
	need qemu-system-aarch64 aarch64-linux-gnu-gcc cpio
	export KPSHIM_GUEST_SUITE=bullseye
	skip_unless 'the mirror does not offer Linux 5.10' "$ROOT/scripts/pmu-guest" --fetch
	in_guest "$@"
}

test_the_shim_counts_on_old_kernels() {
	need_perf
	need_strace
	for kernel in linux_4_18 linux_5_4; do
		mkdir $kernel && cd $kernel || exit
		silently shim_on $kernel made/up/ work endings
		shim_on $kernel regions.json regions nested
		shim_on $kernel out.json work snapshots
		shim_on $kernel forked/ regions forked
		exits 139 shim_on $kernel fatal.json exits segv
		expect made/up/* 'event("page-faults").source == "perf",
			((100, 200, 300, 400, 500, 600) as $n | thread("touch-\($n)") | faults | within($n; $n + 60))'
		expect regions.json '.threads[1] | region("outer/inner") | faults | near(100; 10)'
		expect out.snapshot-1.json 'thread("touch-700") | .state == "running", (faults | near(700; 15))'
		expect_all forked/* 'map(faults) | length == 2, (max | within(200; 400)), min < 100'
		expect fatal.json '.process.signal == 11, (faults | within(1000; 1200))'
		cd ..
	done
	expect_valid_reports
}

test_totals_on_old_kernels_have_unseen_threads_or_say_so() {
	need_perf
	need_strace
	export KPSHIM_EVENTS=task-clock,page-faults,minor-faults:u
	shim_on linux_4_18 alone.json work stranger
	shim_on linux_4_18 pool.json work stranger 10
	expect_all alone.json pool.json '.[] | (.threads[0] | faults < 200), warns("outside the known threads"),
		(.totals["task-clock"] | .value > 5e7, .source == "accounting", (.partial | not)),
		.totals["minor-faults:u"].partial,
		if event("page-faults").scope == "user" then .totals["page-faults"].partial
		else .unattributed["page-faults"].value | within(2900; 3200) end'
	expect_valid_reports
}

test_subcommands_work_on_old_kernels() {
	need_perf
	need_strace
	for kernel in linux_4_18 linux_5_4; do
		pretend $kernel kpshim run -q -o $kernel/inside sh -c 'work pages 1000; work stranger'
		pretend $kernel kpshim run -q -o $kernel/outside -I 10ms work pages 1000
		pretend $kernel kpshim run -q -o $kernel/sampled --sample cpu-clock -- work callers 200
		pretend $kernel kpshim report --json $kernel/inside >$kernel/merged
		expect $kernel/merged 'event("page-faults").source == "perf", (faults | within(4000; 5000)),
			(thread("touch-1000") | faults | near(1000; 15))'
		expect $kernel/outside/* '(faults | within(1000; 1300)), (.threads | length) == 2'
		expect $kernel/sampled/* 'share_under("heavy_caller") > 0.4'
		pretend $kernel kpshim list >$kernel/list
		grep -E '^page-faults +yes' $kernel/list
		prints 'yes  perf events of your own' pretend $kernel kpshim doctor
	done
	expect_valid_reports
}

test_watch_without_pidfds() {
	for refusal in "${WITHOUT_PIDFDS[@]}"; do
		start_server
		pretend "$refusal" kpshim watch -p "$server" -e task-clock --duration 60s -o "$refusal.json" 9>&- &
		await ls "$refusal.json"
		must_fail 2 "name its process, $server" pretend "$refusal" kpshim watch \
			-p "$(find /proc/"$server"/task/* -maxdepth 0 ! -name "$server" -printf %f)"
		stop_server
		wait $!
		expect "$refusal.json" '.final, .process.elapsed_ns < 5e10, thread("touch-50").state == "exited"'
		must_fail 2 'no process' pretend "$refusal" kpshim watch -p 2147483647
	done
	expect_valid_reports
}

test_a_watch_without_pidfds_ends_with_the_last_thread() {
	mkfifo in
	exec 9<>in
	# Its first thread ends at once, and its parent never waits for it.
	sh -c 'work headless in & echo $! >pid; exec sleep 400' 9>&- &
	parent=$!
	await test -s pid
	await grep ') Z' "/proc/$(cat pid)/stat"
	pretend no_pidfds kpshim watch -p "$(cat pid)" -e task-clock -I 50ms --duration 60s -o out.json >lines 9>&- &
	await awk 'END { exit NR < 3 }' lines
	exec 9>&-
	wait $!
	kill $parent
	expect out.json '.final, .process.elapsed_ns < 5e10'
}

test_snap_without_pidfds() {
	start_server env KPSHIM_OUTPUT=d/ LD_PRELOAD="$SHIM"
	for refusal in "${WITHOUT_PIDFDS[@]}"; do
		cp "$(pretend "$refusal" kpshim snap "$server")" "$refusal.json"
		must_fail 2 'no process' pretend "$refusal" kpshim snap 2147483647
	done
	stop_server
	expect_all "${WITHOUT_PIDFDS[@]/%/.json}" 'map(.sequence) == [1, 2, 3]'
}

# In the guest, the next pid can be chosen.
test_a_reused_pid_is_left_alone() {
	job() {
		until_so() {
			until "$@" >/dev/null 2>&1; do sleep 0.01; done
		}
		KPSHIM_OUTPUT=first/ LD_PRELOAD=$SHIM work later never &
		pid=$!
		sleep 0.2
		kill -STOP "$pid"
		KPSHIM_SOURCE=accounting pretend no_pidfds kpshim watch -p "$pid" --duration 20s -o watch.json &
		watch=$!
		pretend no_pidfds kpshim snap --timeout 20 "$pid" 2>said &
		snap=$!
		until_so grep 'ShdPnd.*200$' "/proc/$pid/status"
		until_so ls watch.json
		kill -STOP "$watch" "$snap"
		kill -KILL "$pid"
		wait "$pid" || true
		echo $((pid - 1)) >/proc/sys/kernel/ns_last_pid
		KPSHIM_OUTPUT=second/ LD_PRELOAD=$SHIM work later watch.json &
		test $! = "$pid"
		sleep 1
		kill -CONT "$watch" "$snap"
		wait "$snap" || echo "status $?" >>said
		wait "$watch"
		kill "$pid"
		wait "$pid" || true
	}
	in_guest job
	expect_in said 'No such process' 'status 2'
	expect_all second/* 'map(.trigger) == ["fatal-signal"]'
	expect watch.json '.process.elapsed_ns < 1e10, [.threads[].name] == ["work"], faults < 100'
}

test_a_sandbox_without_accounts_gives_no_zeros() {
	need_strace
	shim_on gvisor shim.json regions nested
	pretend gvisor kpshim run -q -o inside work burn 50
	pretend gvisor kpshim run -q -o outside --outside work burn 50
	kpshim report --json inside >merged.json
	work callers 400000 &
	pretend gvisor kpshim watch -p $! --duration 1s -o watch.json
	kill $!
	expect_all shim.json merged.json outside/* watch.json '.[] | count("task-clock") > 0,
		(("page-faults", "context-switches", "cpu-migrations") as $name
			| (., .threads[]?, .threads[]?.regions[]? | count($name) == null),
			(event($name).reason | contains("CPU time alone")))'
	expect watch.json 'count("task-clock") | within(1e7; 3e9)'
	prints 'CPU time alone' pretend gvisor kpshim doctor
	expect_valid_reports
}

test_linux_5_10_from_outside() {
	job() {
		kpshim run -q --outside -r 5 -o run -e instructions:u,page-faults work loops 10000000 20000000 40000000
		kpshim run -q -o sampled --sample cycles -- work callers 100
		(sleep 1 && echo 1000 && echo 2000) | work serve &
		sleep 0.2
		kpshim watch -p $! -o watch.json
		kpshim doctor >findings
		# As before Linux 5.8.
		echo 37 >/tmp/last
		mount --bind /tmp/last /proc/sys/kernel/cap_last_cap
		echo 2 >/proc/sys/kernel/perf_event_paranoid
		su nobody -c 'kpshim watch -a' 2>refusal || true
	}
	in_old_guest job
	expect_all run/* 'length == 5, (.[] | (.host.kernel | startswith("5.10")), .lost_records == 0, .warnings == [],
		(.unattributed["instructions:u"].value // 0) == 0, (.threads[0] | count("instructions:u") | within(1; 1e6)),
		(range(3) as $i | .threads[$i + 1] | count("instructions:u") | near([1e7, 2e7, 4e7][$i]; 5000)))'
	expect sampled/* 'share_under("heavy_caller") | near(0.75; 0.1)'
	expect watch.json '.lost_records == 0, (.threads[] | count("instructions") > 0),
		(thread("touch-2000") | faults | near(2000; 15))'
	expect_in findings 'needs Linux 5.17'
	expect_in refusal CAP_SYS_ADMIN
	expect_valid_reports
}

test_linux_5_10_from_inside() {
	job() {
		export KPSHIM_EVENTS=instructions:u,task-clock,page-faults
		shim work loops 10000000 20000000
		KPSHIM_OUTPUT=regions.json shim regions loop 1000000 10
		KPSHIM_OUTPUT=unseen.json shim work stranger
	}
	in_old_guest job
	expect out.json '.warnings == [], ((1, 2) as $i | .threads[$i] | count("instructions:u") | near($i * 1e7; 5000))'
	expect regions.json '.threads[0] | region("loop") | count("instructions:u") / 10 | near(1e6; 1000)'
	expect unseen.json '.totals["instructions:u"].partial, (.unattributed["page-faults"].value | within(2900; 3200))'
	expect_valid_reports
}
