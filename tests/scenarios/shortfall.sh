# What counting from outside misses, and on which CPUs it counts.

# The kernel drops a task's counters when it executes a file that it may not read.
make_unreadable() {
	need_perf
	share_build
	cp "$(command -v work)" hidden
	chmod 111 hidden
}

is_short() {
	expect "$1" '.totals["page-faults"].partial, warns("but the kernel accounts for")'
}

test_a_command_that_loses_its_counters_is_partial() {
	make_unreadable
	for options in --outside '--outside -e page-faults' ''; do
		# shellcheck disable=SC2086
		unprivileged kpshim run -q -o out $options sh -c './hidden loops 2000000000; true'
		kpshim report --json out >merged
		is_short merged
	done
	unprivileged kpshim run -q -o out --outside sh -c 'work loops 1000000000; work repeat 200000; work touch 50000'
	kpshim report --json out >merged
	expect merged '.totals["page-faults"].partial | not'
}

test_a_watched_process_that_loses_them_too() {
	make_unreadable
	mkfifo -m 666 go
	unprivileged sh -c 'echo $$ >pid; read -r _ <go; exec ./hidden loops 2000000000' &
	await test -s pid
	unprivileged kpshim watch -p "$(cat pid)" -I 10ms -o out.json &
	await test -s out.jsonl
	echo >go
	wait $!
	is_short out.json
}

# with_cpu_list LIST COMMAND...
with_cpu_list() {
	echo "$1" >list
	unshare -rm sh -c 'mount --bind list /sys/devices/system/cpu/online && exec "$@"' sh "${@:2}"
}

test_a_false_list_of_cpus_loses_nothing() {
	need_perf
	last=$(taskset -cp $$ | grep -oE '[0-9]+$')
	for list in 0 0-4000; do
		with_cpu_list $list kpshim run -q --outside -o out taskset -c "$last" work pages 3000
		kpshim report --json out >merged
		expect merged 'thread("touch-3000") | faults | near(3000; 30)'
	done
	cat >watched <<-'END'
		taskset -c "$1" work loops 1000000000000 &
		kpshim watch -p $! --duration 0.5s -o watched.json
		kill $!
	END
	for list in 0 0-4000; do
		with_cpu_list $list sh watched "$last"
		expect watched.json 'count("task-clock") > 5e6, (.totals["task-clock"].partial | not)'
	done
}

test_a_command_may_widen_its_affinity() {
	need_perf
	cpus=$(taskset -cp $$ | sed 's/.*: //')
	taskset -c "${cpus%%[-,]*}" kpshim run -q --outside -o out taskset -c "${cpus##*[-,]}" work pages 3000
	expect out/*.json 'thread("touch-3000") | faults | near(3000; 30)'
}

test_sampled_cycles_give_no_ratio() {
	# with_cycles STATUS
	with_cycles() {
		jq --arg status "$1" '.events |= .[:2] + ([["cycles", $status], ["instructions", "counted"]]
			| map({name: .[0], status: .[1], source: "perf", scope: "user+kernel", unit: "count"}))
			| .totals += {cycles: {value: 800}, instructions: {value: 1000}}' "$SAMPLES/shim.json" | kpshim report - >table
	}
	with_cycles counted
	expect_in table '1.25 IPC'
	with_cycles sampled
	expect_not_in table IPC GHz
}
