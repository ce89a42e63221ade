# A report has all that its process did, once, and nothing else; or its loss is told.

# shellcheck source=tests/support/unharmed.sh
. "$ROOT/tests/support/unharmed.sh"

test_a_failed_exec_counts_once_wherever_reports_go() {
	local output
	: >unexecutable
	echo text >no_program && chmod +x no_program
	unharmed_and_counted '' pasts failed_execs ./unexecutable ./no_program ./missing .
	KPSHIM_OUTPUT=/dev/stdout shim pasts failed_execs ./unexecutable ./no_program ./missing . | cat >piped.jsonl
	KPSHIM_OUTPUT=/dev/stdout shim pasts failed_execs ./unexecutable ./no_program ./missing . >redirected.jsonl
	for output in reports piped.jsonl redirected.jsonl; do
		kpshim report --json $output >merged
		expect merged '(faults | near(15000; 1000)), .nr_processes == 1'
	done
}

test_after_a_failed_exec_a_stream_gets_the_rest_of_each_row() {
	echo text >no_program && chmod +x no_program
	KPSHIM_OUTPUT=/dev/stdout shim pasts failed_exec_in_company ./no_program | cat >piped.jsonl
	expect_all piped.jsonl '(map(faults) | add | near(6500; 300)), ([.[].threads[] | faults] | add | near(6500; 300)),
		([.[].threads[0] | region("around")] | (map(faults) | add | near(3500; 50)), map(.calls) == [1, 0]),
		([.[].threads[].name] | unique == ["a (1, b)"])'
}

test_an_exec_that_works_after_one_that_failed_counts_once() {
	: >unexecutable
	KPSHIM_OUTPUT=/dev/stdout shim pasts failed_execs ./unexecutable /bin/true | cat >piped.jsonl
	kpshim report --json piped.jsonl >merged
	expect merged 'faults | near(6000; 1000)'
}

test_regions_go_on_after_a_jump_out_of_a_handler() {
	local source
	for source in auto accounting; do
		unharmed '' KPSHIM_SOURCE=$source pasts jumps
		expect reports/*.json '[.threads[].regions[]? | select(.name | endswith("after"))]
			| length == 30, (.[] | .calls == 10, (faults | near(100; 10)))'
	done
}

test_a_region_is_whole_at_every_instruction_of_its_calls() {
	local source
	skip_unless 'only on x86-64 can a program step through itself' test "$(uname -m)" = x86_64
	for source in auto accounting; do
		unharmed '' KPSHIM_SOURCE=$source KPSHIM_EVENTS=page-faults,task-clock,minor-faults pasts steps
		cat reports/*.json >all
		expect_all all 'length > 40, ([.[].threads[].regions[]? | [faults, count("minor-faults")]] | unique[]
			| if all(near(100; 20)) or all(near(200; 20)) then true else . end)'
	done
}

test_nothing_from_before_an_exec_is_reported_after_it() {
	local source thread only
	for source in auto accounting; do
		for thread in main thread; do
			for only in '' work; do
				rm -rf reports
				KPSHIM_SOURCE=$source KPSHIM_ONLY=$only KPSHIM_OUTPUT=reports/ shim pasts heavy $thread work touch 1
				expect reports/*work*.json '(.process | (.max_rss_bytes // 0) < 50e6), (., .threads[]
					| faults < 2000, count("task-clock") < 150e6, (count("context-switches") // 0) < 300)'
			done
		done
	done
}

test_an_image_after_an_exec_has_its_own_peak_memory() {
	KPSHIM_OUTPUT=reports/ shim pasts heavy main work touch 5000
	expect reports/*work*.json --argjson page "$(getconf PAGESIZE)" '.process.max_rss_bytes - 5000 * $page | within(-2e6; 20e6)'
}

# expect_loss_to_be_told STATUS SCRIPT    The script's process cannot write its report.
expect_loss_to_be_told() {
	rm -rf reports
	exits "$1" sh -c "$2"
	exits "$1" kpshim run -q -o reports sh -c "echo \$\$ >pid; $2" 2>&1 | cat >errors
	expect_in errors "process $(cat pid) could not write its report" 'File too large'
	expect_equal "$(find reports -name '.*')" ''
	kpshim report --json reports >merged
	expect merged '.totals["task-clock"].partial'
}

test_a_report_beyond_the_file_size_limit_is_told() {
	expect_loss_to_be_told 3 'ulimit -f 0; exit 3'
	expect_loss_to_be_told 0 'ulimit -f 1; exec work touch 1'
	expect_loss_to_be_told 143 'ulimit -f 0; kill $$'
}

test_without_kpshim_run_a_loss_leaves_nothing() {
	mkdir reports
	KPSHIM_OUTPUT=reports/ exits 3 shim sh -c 'ulimit -f 0; exit 3' 2>&1 | cat
	expect_equal "$(ls -A reports)" ''
}

test_a_report_on_a_full_disk_is_told() {
	skip_unless 'user namespaces are refused here' unshare -Urm mount -t tmpfs none .
	mkdir reports
	unshare -Urm sh -c 'mount -t tmpfs -o size=4k none reports && echo >reports/filler &&
		! kpshim run -q -o reports true && ls -A reports' >left 2>errors
	expect_in errors 'could not write its report' 'No space left'
	expect_equal "$(cat left)" filler
}

test_a_strange_umask_loses_no_report() {
	local mask
	share_build
	for mask in 0777 0477 0277 0177; do
		unprivileged kpshim run -q -o inner-$mask sh -c "umask $mask; work pages 1000; umask" >printed
		expect_equal "$(cat printed)" $mask
		(umask $mask && unprivileged kpshim run -q -o outer-$mask work pages 1000)
		(umask $mask && unprivileged env KPSHIM_OUTPUT=alone-$mask/new/ LD_PRELOAD="$SHIM" work pages 1000)
		for folder in {inner,outer,alone}-$mask; do
			unprivileged kpshim report --json "$folder" >merged
			expect merged 'thread("touch-1000") | faults >= 1000'
		done
	done
}

test_unseen_work_marks_every_event_of_the_shim() {
	kpshim run -q -o run -e task-clock,@wait -- sh -c 'env -u LD_PRELOAD work burn 100; true'
	kpshim report --json run >merged
	expect merged '.totals | del(.["task-clock"]) | length == 8, .[].partial'
}

test_a_long_report_is_no_unseen_work() {
	kpshim run -q -o runs -r 3 -- work brief 5000 2 2
	expect_all runs/*.run.json 'any(.totals | has("user-time") | not)'
}
