# shellcheck shell=bash
# Servers that already run: several processes, trees, titles, and who owns an interval.

# start_chain [ARGUMENT OF ENV...]    top is the parent of mid, and mid of leaf.
start_chain() {
	rm -f ./*.in ./*.pid ./*.done
	mkfifo -m 666 top.in mid.in leaf.in
	env "$@" servers chain top mid leaf &
	await test -s top.pid -a -s mid.pid -a -s leaf.pid
	top=$(cat top.pid) mid=$(cat mid.pid) leaf=$(cat leaf.pid)
}

# order ROLE NUMBER
order() {
	rm -f "$1.done"
	echo "$2" >"$1.in"
	await ls "$1.done"
}

has_ended() {
	[ ! -e "/proc/$1" ] || grep ') Z' "/proc/$1/stat"
}

stop() {
	for role; do
		echo 0 >"$role.in"
		await has_ended "$(cat "$role.pid")"
	done
}

# watch_in_background FILE ARGUMENT...
watch_in_background() {
	kpshim watch -o "$@" >lines 2>said &
	watch=$!
	await ls "$1"
}

end_watch() {
	kill -INT "$watch"
	wait "$watch"
}

test_several_pids_are_watched_until_the_last_ends() {
	start_chain
	watch_in_background out.json -p "$top,$mid" -p "$leaf" -p "$top" -e page-faults
	order top 1000
	stop top
	order leaf 3000
	stop leaf mid
	wait "$watch"
	expect out.json '.final, .nr_processes == 3, (faults | near(4000; 300)),
		[.threads[].command] == ["srv: top", "srv: mid", "srv: leaf"], (.threads[2] | faults >= 3000)'
	expect_not_in said 'left out'
	expect_valid_reports
}

test_children_are_counted_or_said_to_be_left_out() {
	start_chain
	watch_in_background alone.json -p "$top" -e page-faults
	order leaf 2000
	end_watch
	expect alone.json 'faults < 100, warns("2 existing child processes are left out; --tree")'
	for source in auto accounting; do
		KPSHIM_SOURCE=$source watch_in_background $source.json -p "$top" --tree -e page-faults
		order leaf 2000
		end_watch
		expect $source.json --argjson leaf "$leaf" '(warns("left out") | not), (.threads | length == 3),
			(one(.threads[] | select(.pid == $leaf)) | faults | near(2000; 50))'
		expect_in said 'srv: leaf'
	done
	stop leaf mid top
	expect_valid_reports
}

test_a_tree_leaves_out_the_watch_itself() {
	kpshim watch -p $BASHPID --tree --duration 10ms -o out.json
	expect out.json '.threads | length > 0, all(.name != "kpshim")'
}

test_a_running_tree_is_sampled() {
	need_perf
	mkdir upgraded
	cp "$(command -v servers)" upgraded/
	start_chain PATH="$PWD/upgraded"
	rm upgraded/servers
	watch_in_background out.json -p "$top" --tree --sample cpu-clock -F 200
	stop mid
	order leaf -300
	end_watch
	stop leaf top
	expect out.json 'share_under("spin_for_client") > 0.8, share_under("main") > 0.8'
	expect_valid_reports
}

test_an_interval_names_its_threads() {
	start_chain
	watch_in_background out.json -p "$top" --tree -e page-faults -I 20ms
	order mid 500
	await grep threads lines
	order leaf 20000
	end_watch
	stop leaf mid top
	kpshim report --json out.json >merged.json
	kpshim report --json out.jsonl >logged
	expect_all out.json merged.json logged --argjson leaf "$leaf" --argjson top "$top" '.[]
		| [.intervals[].threads[]?] | all(.tid != $top),
		(map(select(.pid == $leaf and .tid == $leaf) | faults) | add | near(20000; 50))'
	kpshim report out.json >shown
	prints "$leaf srv: leaf" grep -A1 'most of it by' shown
	expect_valid_reports
}

test_an_interval_keeps_the_busiest_threads() {
	need_exact_threads
	run_without_losses d -e page-faults -I 100s servers crowd
	expect d/* '.intervals[0].threads | length == 32, (.[0] | faults | near(5000; 20))'
}

test_only_the_latest_intervals_keep_threads() {
	mkfifo top.in
	servers chain top &
	await test -s top.pid
	echo -300000 >top.in
	kpshim watch -p $! -e task-clock -I 1ms -o out.json >lines &
	until [ "$(wc -l <lines)" -gt 2200 ]; do sleep 0.2; done
	kill "$(cat top.pid)"
	wait $!
	expect out.json 'warns("latest 2000 intervals"), (.intervals[:-2000] | all(.threads == null))'
	expect_all out.json lines '.[0].intervals[-2000:] == .[-2000:], any(.[-2000:][]; .threads)'
}

test_snap_takes_several_pids_and_trees() {
	start_chain LD_PRELOAD="$SHIM" KPSHIM_OUTPUT=d/
	kpshim snap "$leaf" "$top" >paths
	mapfile -t paths <paths
	expect_all "${paths[@]}" 'map(.threads[0].command) == ["srv: leaf", "srv: top"]'
	says "not counting in process $BASHPID" kpshim snap --tree $BASHPID "$mid" >paths
	mapfile -t paths <paths
	expect_all "${paths[@]}" 'map(.threads[0].command) | sort == ["srv: leaf", "srv: mid", "srv: top"]'
	kpshim report "${paths[@]}" >shown 2>said
	expect_in shown 'srv: top' 'srv: mid' 'srv: leaf'
	expect_in said 'kpshim: there is no final report'
	must_fail 2 'no process 2147483647' kpshim snap 2147483647 "$top" >paths
	expect "$(cat paths)" ".process.pid == $top"
	stop leaf mid top
}

test_two_rounds_of_snapshots_show_what_changed() {
	start_chain LD_PRELOAD="$SHIM" KPSHIM_OUTPUT=d/ KPSHIM_EVENTS=page-faults
	order mid 9000
	kpshim snap --tree "$top"
	order leaf 2000
	kpshim snap --tree "$top"
	kpshim report d | sed -n '/^What changed in 3 processes/,$p' >shown
	stop leaf mid top
	grep -E 'srv: leaf .* 2,[0-9]{3}$' shown
	grep -E 'srv: mid .* [0-9]{1,3}$' shown
}

test_a_descendant_that_may_not_be_counted_makes_totals_partial() {
	need_perf
	share_build
	unprivileged bash -c 'sleep 400 & echo $$ >pids; /usr/bin/python3 -c "
import ctypes, os, time
ctypes.CDLL(None).prctl(4, 0)  # PR_SET_DUMPABLE
print(os.getpid(), file=open(\"hidden\", \"w\"), flush=True)
time.sleep(400)"; kill $!' &
	await test -s hidden
	unprivileged kpshim watch -p "$(cat pids)" --tree -e page-faults --duration 10ms -o out.json
	must_fail 2 "may not count process $(cat hidden)" \
		unprivileged kpshim watch -p "$(cat pids hidden)" -e page-faults --duration 10ms
	kill "$(cat hidden)"
	wait $!
	expect out.json '.totals["page-faults"].partial, warns("may not count 1 of"), (.threads | length == 2)'
}

test_titles_go_with_the_arguments() {
	start_chain LD_PRELOAD="$SHIM" KPSHIM_OUTPUT=d/ KPSHIM_ARGS=0
	KPSHIM_ARGS=0 kpshim watch -p "$top" --tree --duration 10ms -o watch.json
	stop leaf mid top
	shim work pages 1
	expect_all watch.json d/* out.json 'length == 5, (tostring | contains("srv:") | not),
		all(.[].threads[]; .command == null)'
}

test_a_command_has_titles_from_outside() {
	need_perf
	mkfifo top.in leaf.in
	kpshim run -q --outside -o d servers chain top leaf &
	await test -s top.pid -a -s leaf.pid
	order leaf -1200
	stop leaf top
	wait $!
	expect d/* '[.threads[].command] == ["srv: top", "srv: leaf"]'
}

test_a_run_that_goes_on_has_no_exit_status() {
	start_chain LD_PRELOAD="$SHIM" KPSHIM_OUTPUT=d/
	mkdir -p d
	must_fail 2 'no report yet, as the run still goes on' kpshim report d
	stop leaf
	says 'still goes on' kpshim report d >shown
	expect_not_in shown 'exit status'
	kpshim snap "$top"
	says 'kpshim: left out 1 process' kpshim report --json d >merged
	expect merged '.final == false, .process.exit_code == null'
	cp -r d copy
	says 'still goes on, or was killed' kpshim report copy >shown
	expect_not_in shown 'exit status'
	stop mid top
	kpshim report d >shown 2>&1
	expect_in shown 'exit status 0'
	expect_not_in shown 'goes on'
}

test_bad_lists_and_options_are_refused() {
	must_fail 2 "'x'" kpshim watch -p 1,x
	must_fail 2 "''" kpshim watch -p ,
	must_fail 2 'no process 2147483647' kpshim watch -p "$BASHPID,2147483647"
	must_fail 2 '--tree needs -p' kpshim watch -a --tree
	must_fail 2 'sampling needs -p' kpshim watch -a --sample
	must_fail 2 'name a process' kpshim snap --tree
}
