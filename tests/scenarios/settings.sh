# Settings as people type them, and the files that they lead to.

test_a_bad_event_costs_only_itself() {
	KPSHIM_EVENTS=' Page-Faults , ,cylces,nosuch/x/, CS' shim sh -c 'work touch 100; true' 2>said
	expect_in said "did you mean 'cycles'" "no PMU 'nosuch'"
	expect_equal "$(grep -n "'cylces'" said | cut -d"'" -f2)" cylces
	expect_equal "$(grep -n "'cylces'" said | cut -d: -f1)" 1
	expect_all *.json '.[] | [.events[].name] == ["Page-Faults", "cylces", "nosuch/x/", "CS"],
		count("cylces") == null, count("Page-Faults") > 0, warns("cylces")'
	expect_valid_reports
}

test_a_machine_without_pmu_says_so() {
	need_perf
	if has_pmu; then skip 'this machine has hardware counters'; fi
	KPSHIM_EVENTS=cycles says 'no hardware counters' shim /bin/true
}

test_paranoid_level_is_named() {
	need_perf
	need_paranoid_level -ge 2
	share_build
	says 'needs 1 or less' unprivileged env KPSHIM_EVENTS=page-faults:k LD_PRELOAD="$SHIM" true
}

test_libpfm_names() {
	need_perf
	KPSHIM_EVENTS=PERF_COUNT_SW_PAGE_FAULTS,perf::faults:u \
		shim sh -c '! grep libpfm /proc/$$/maps && exec work touch 900'
	expect out.json '.totals[].value | within(900; 930)'
}

test_tracepoints() {
	need_mount_namespaces
	with_tracefs() { unshare -m sh -ec 'mountpoint -q /sys/kernel/tracing || mount -t tracefs none /sys/kernel/tracing
		exec "$@"' sh "$@"; }
	skip_unless 'no system call tracepoints here' with_tracefs ls /sys/kernel/tracing/events/syscalls
	with_tracefs env KPSHIM_EVENTS=syscalls:sys_enter_clock_nanosleep KPSHIM_OUTPUT=out.json \
		LD_PRELOAD="$SHIM" work sleeps 30 70
	expect out.json '[.threads[].counters[].value] == [0, 30, 70]'
}

test_many_events() {
	need_perf
	KPSHIM_EVENTS=$(seq -s, -f software/config=2,name=e%g/ 130) shim work pages 500
	expect out.json '(.events | length) == 128, warns("at most 128"), (.threads[1].counters[].value | near(500; 15))'
}

test_bad_values_warn_and_carry_on() {
	for setting in SIGNAL=KILL SIGNAL=RTMIN+99 SOURCE=magic ARGS=maybe TAGS=lonely EVENTS=@nope 'EVENTS={cs' STACKS=2; do
		env "KPSHIM_$setting" KPSHIM_OUTPUT="$setting.json" LD_PRELOAD="$SHIM" work touch 1 >said 2>&1
		[ "$(wc -l <said)" = 1 ] || fail "$setting should give one line: $(cat said)"
		expect "$setting.json" '.warnings | length == 1'
	done
	KPSHIM_RUN=junk KPSHIM_EVENTS='' KPSHIM_SIGNAL=' ' KPSHIM_ONLY=, silently shim work touch 1
}

test_another_signal_or_none() {
	KPSHIM_SIGNAL=sigusr2 shim signals raise 12
	KPSHIM_SIGNAL=RTMIN+3 KPSHIM_OUTPUT=rt.json shim signals raise 37
	ls out.snapshot-1.json rt.snapshot-1.json
	KPSHIM_SIGNAL=none exits 138 shim signals raise 10
	expect out.json '.process.signal == 10'
}

test_only_and_args() {
	KPSHIM_OUTPUT=d/ KPSHIM_ONLY='nothing, wo*' KPSHIM_ARGS=0 \
		shim sh -c 'cd /; work touch 5; /bin/true; work touch 6; true'
	expect_all d/* 'map(.process.command) == [["work"], ["work"]], .[0].run_id == .[1].run_id'
}

test_environment_gains_one_variable() {
	expect_equal "$(env -i A=1 LD_PRELOAD="$SHIM" env | cut -d= -f1 | sort)" $'A\nKPSHIM_RUN\nLD_PRELOAD'
}

test_file_names() {
	mkdir 100%p existing
	(
		cd 100%p
		KPSHIM_OUTPUT='' shim sh -c 'cd /; exec work touch 1'
		ls kpshim.sh.[0-9]*.exec-1.json kpshim.work.[0-9]*.json
	)
	KPSHIM_OUTPUT=existing shim work touch 1
	ls existing/kpshim.work.*.json
	SLURM_PROCID=4 KPSHIM_OUTPUT=a/%h/%e-%r.json shim work touch 1
	ls "a/$(uname -n)/work-4.json"
	KPSHIM_OUTPUT=by/%p/r.json shim trees fork
	expect_all by/*/r.json 'length == 2'
	shim sh -c 'exec env env work touch 1'
	ls out.exec-{1,2,3}.json out.json
	expect_valid_reports
}

test_a_later_run_replaces_the_first_file_only() {
	shim trees fork
	shim trees fork
	expect_all out.json out.*.json 'length == 3, (.[0].run_id as $id | map(select(.run_id == $id)) | length == 2)'
}

test_ranks_never_collide() {
	for rank in 0 1 2; do
		OMPI_COMM_WORLD_RANK=$rank shim work touch 1 &
	done
	wait
	expect_all *.json 'map(.process.rank) | sort == [0, 1, 2]'
}

test_streams_get_one_line_each() {
	KPSHIM_OUTPUT=/dev/stderr shim sh -c 'for i in 1 2 3 4; do stress threads 300 & done; wait; ls' \
		2>&1 >/dev/null | cat >lines
	expect_all lines --argjson lines "$(wc -l <lines)" \
		'length == $lines, (map(select(.threads | length == 301)) | length == 4)'

	mkfifo pipe
	cat pipe >got &
	KPSHIM_OUTPUT=pipe shim work snapshots
	wait $!
	test -p pipe
	expect_equal "$(wc -l <got)" 3

	KPSHIM_OUTPUT=pipe shim work snapshots
	KPSHIM_OUTPUT=/dev/null shim work touch 1
	test -c /dev/null
}

test_a_stream_that_fails_harms_nobody() {
	KPSHIM_OUTPUT=/dev/stdout shim sleep 0.2 | cat /dev/null
	KPSHIM_OUTPUT=/dev/full shim work touch 1
	mkfifo pipe
	exec 9<>pipe
	KPSHIM_OUTPUT=pipe shim stress threads 1000
}

test_an_unusable_path_is_said_at_start() {
	touch file
	KPSHIM_OUTPUT=file/x.json shim sh -c '/bin/true; echo ran' >said 2>&1
	expect_equal "$(cut -c1-31 said)" $'kpshim: cannot write reports to\nran'

	share_build
	mkdir -m 555 closed
	says 'Permission denied' unprivileged env KPSHIM_OUTPUT=closed LD_PRELOAD="$SHIM" true
}

test_no_half_report_under_a_file_size_limit() {
	(
		ulimit -f 1
		shim work pages 1 2 3
	)
	expect_equal "$(ls -A)" ''
}

test_no_half_report_on_a_full_disk() {
	skip_unless 'user namespaces are refused here' unshare -Urm mount -t tmpfs none .
	mkdir d
	unshare -Urm sh -ec 'mount -t tmpfs -o size=4k none d
		KPSHIM_OUTPUT=d/ LD_PRELOAD=$0 stress threads 100 >/dev/null
		ls -A d' "$SHIM" >left
	expect_equal "$(cat left)" ''
}

test_planted_links_are_not_followed() {
	need_root
	chmod 1777 .
	mkdir secret
	echo kept >secret/file
	unprivileged ln -s secret/file out.json
	unprivileged ln -s secret dir
	for output in out.json dir/ dir/x.json dir; do
		KPSHIM_OUTPUT=$output shim work touch 1
	done
	expect_equal "$(cat secret/*)" kept

	ln -s secret own
	KPSHIM_OUTPUT=own shim work touch 1
	ls secret/kpshim.*
}
