# kpshim run and snap.

# `work serve <in` runs until descriptor 9 is closed.
open_input() {
	rm -f in ready
	mkfifo in
	exec 9<>in
}

test_passes_stdio_and_status_through() {
	echo in | exits 7 kpshim run -o d -- sh -c 'cat; echo said >&2; exit 7' >out 2>err
	echo in | cmp out
	expect_in err said task-clock '1 run, 2 processes'
	touch plain
	must_fail 127 "cannot run 'nosuch'" kpshim run nosuch
	must_fail 127 'Permission denied' kpshim run --outside ./plain
	must_fail 2 'name the command' kpshim run -r 3
	must_fail 2 'cannot write reports' kpshim run -o plain true
	expect_valid_reports
}

test_the_command_starts_as_it_would_have() {
	look() (
		trap '' CHLD HUP
		ulimit -Sn 500
		"$@" grep -hE 'Sig(Blk|Ign)|open files' /proc/self/status /proc/self/limits
		"$@" ls /proc/self/fd
	)
	look env >bare
	look kpshim run -q --outside >counted
	diff bare counted
	prints libm.so.6:/ env LD_PRELOAD=libm.so.6 kpshim run -q printenv LD_PRELOAD
}

test_passes_signals_on() {
	open_input
	kpshim run -q -o d work serve <in &
	await ls ready
	kill -USR1 $!
	await exists 'd/*snapshot*'
	kill -TERM $!
	exits 143 wait $!
	expect_all d/* 'map([.trigger, .process.signal]) | sort == [["fatal-signal", 15], ["run", 15], ["signal", null]]'
}

test_nothing_is_counted_twice_or_lost() {
	build_static
	for source in auto accounting; do
		KPSHIM_SOURCE=$source kpshim run -q -o $source \
			sh -c 'work touch 2000; ./static touch 3000; work killed 4000; true'
		kpshim report --json $source >$source.json
		expect $source.json '(faults | within(9000; 10200)), (.unattributed["page-faults"].value | within(7000; 8000))'
	done
	expect_all auto.json auto/* 'map(faults) | .[0] == (.[1:] | add)'
	expect_valid_reports
}

test_a_killed_command_has_a_result() {
	must_fail 137 'killed by signal 9' kpshim run -o d work killed 1500
	expect d/* 'faults | within(1500; 1800)'
}

test_a_survivor_is_counted_once() {
	open_input
	kpshim run -q -o d sh -c '/bin/true; (echo 3000; cat in) | work serve & until [ -e ready ]; do sleep 0.1; done' 9>&-
	exec 9>&-
	await exists 'd/kpshim.work.*'
	kpshim report --json d >merged.json
	expect merged.json '(faults | within(3000; 5000)), warns("outlived")'
}

test_works_without_perf() {
	for filter in refusing killing; do
		sandbox $filter kpshim run -q -o $filter work pages 1000
		kpshim report --json $filter >$filter.json
		expect $filter.json '(faults | within(1000; 1500)), event("page-faults").source == "accounting"'
	done
}

test_repeats_never_mix_with_older_runs() {
	mkdir d
	echo mine >d/notes
	kpshim run -q -o d -r 2 work touch 5000
	before=(d/*)
	says '3 runs, 3 processes' kpshim run -o d -r 3 --warmup 2 sh -c 'echo >>count'
	expect_equal "$(wc -l <count)" 5
	ls "${before[@]}"
	says 'left out 2 older runs' kpshim report --json d >merged.json
	expect merged.json '.nr_runs == 3, (faults | within(0; 999))'

	kpshim run -q -o d --append sh -c 'echo >>count'
	kpshim report d >text 2>&1
	expect_in text 'read 4 runs'
	must_fail 1 'stopped after 1 of 3' kpshim run -r 3 false
	prints 'run 2 of 2' on_terminal 80 kpshim run -r 2 true
}

test_any_directory_name() {
	mkdir 'a b'
	cp "$SHIM" "$BUILD/kpshim" 'a b'
	'./a b/kpshim' run -q -o '100%p x' work pages 7
	expect_all '100%p x'/* 'map(.threads | length) | sort == [0, 2]'
}

test_secrets_stay_out() {
	KPSHIM_ARGS=0 KPSHIM_TAGS=a=b kpshim run -q -o d echo hunter2
	expect_all d/* '.[] | .process.command == ["echo"], .tags.a == "b"'
}

test_snap_prints_the_path() {
	open_input
	KPSHIM_SIGNAL=RTMIN+2 KPSHIM_OUTPUT=d/ shim_in_background work serve <in 9>&-
	await ls ready
	cp "$(kpshim snap $!)" one.json
	cp "$(kpshim snap $!)" two.json
	exec 9>&-
	wait $!
	expect_all one.json two.json 'map(.sequence) == [1, 2]'
}

test_snap_spares_a_process_that_would_die() {
	# spared WORDS [ARGUMENT OF ENV...]
	spared() {
		open_input
		env "${@:2}" work serve <in 9>&- &
		await ls ready
		must_fail 2 "$1" kpshim snap --timeout 200ms $!
		exec 9>&-
		wait $!
	}
	spared 'not counting'
	spared 'not counting' LD_PRELOAD="$SHIM" KPSHIM_ONLY=other
	spared '=none' LD_PRELOAD="$SHIM" KPSHIM_SIGNAL=none
	spared ignores --ignore-signal=USR1 LD_PRELOAD="$SHIM"
	spared 'no file came' --block-signal=USR1 LD_PRELOAD="$SHIM"
	must_fail 2 'no process' kpshim snap 2147483647
}
