# kpshim run --off-cpu, against waits that the program times itself.

need_switches() {
	need_perf
	skip_unless "the kernel's call chains are refused here" perf record -N -e cpu-clock:k -o "$ASIDE/chains" true
}

test_a_lock_and_a_sleep_look_different() {
	need_switches
	kpshim run -q --off-cpu -I 50ms -o d -- blocked places | jq -s add >timed
	expect_all d/* timed '.[1] as $timed | .[0] | count("off-cpu-time") as $all
		| (event("off-cpu-time") | .status == "sampled" and .unit == "ns"),
		(share_under("take_lock") * $all / $timed.lock | within(0.7; 1.001)),
		(share_under("take_nap") * $all / $timed.naps | within(0.7; 1.001)),
		([.events[] | select(.status == "sampled")] | length == 1),
		$all == ([.intervals[] | count("off-cpu-time")] | add),
		$all == ([.threads[].moments[][3]] | add),
		all(.intervals[]; count("off-cpu-time") <= 2.1 * (.end_ns - .start_ns) + 5e7)'
	expect_valid_reports
	kpshim report d >table
	grep -E 'locker .* ms +1 +.*lock < take_lock' table
	grep -E 'sleep < take_nap' table
	kpshim export --to folded --by name d >stacks
	grep -E '^locker;.*;take_lock;.*\[kernel\].* [0-9]+$' stacks
	exits 1 grep -E 'schedule [0-9]+$' stacks
}

test_beside_samples() {
	need_switches
	kpshim run -q --off-cpu --sample cpu-clock -F 100 -o d -- sh -c 'blocked places; blocked naps 200'
	kpshim export --to folded d >busy
	kpshim export --to folded -e off-cpu-time d >blocked
	expect_equal "$(awk '{ sum += $NF } END { printf "%.0f", sum }' busy)" "$(jq '.totals["cpu-clock"].value' d/*)"
	expect_equal "$(awk '{ sum += $NF } END { printf "%.0f", sum }' blocked)" "$(jq '.totals["off-cpu-time"].value' d/*)"
	kpshim report --sort off-cpu-time d >table
	grep 'hottest functions, by cpu-clock' table
	grep 'blocked in' table
	kpshim export --to perfetto d >trace
	expect_all trace d/* '.[1] as $report | .[0].traceEvents
		| (map(select(.cat == "cpu-clock" and .ph == "i")) | length == $report.totals["cpu-clock"].samples),
		(one(.[] | select(.ph == "X" and (.name | endswith("< take_lock")))) | .dur > 1e5)'
}

test_the_page_shows_waits() {
	need_switches
	kpshim run -q --off-cpu -o d -- blocked places
	kpshim export --to html d >page.html
	browse page.html \
		'titles()[0] === "Waits" && text(part("Flame graph")).includes("were blocked")' \
		'rows("Waits").slice(0, 3).some((row) => /lock < take_lock/.test(row["blocked in"]) && /s$/.test(row["off CPU"]))' \
		'click:all(".row button").find((node) => node.innerText.includes("take_nap"))' \
		'text(".match").includes("sleep")' \
		'click:named(".row button", "locker")' \
		'!text(part("Waits")).includes("take_nap") && text(part("Waits")).includes("take_lock")'
}

test_a_preempted_thread_is_not_blocked() {
	need_switches
	kpshim run -q --off-cpu -o d -- blocked rivals
	expect d/* '[.threads[] | select(.name == "rival")] as $rivals
		| ($rivals | map(.end_ns - .start_ns) | max > 25e7),
		([$rivals[].profile[]?.samples] | add // 0) < 8, ($rivals | map(count("off-cpu-time")) | min < 5e7)'
}

test_a_wait_that_lasts_to_the_end() {
	need_switches
	mkfifo pipe
	exec 7<>pipe
	kpshim run -q --off-cpu -o d -- blocked survivor <pipe 7>&-
	exec 7>&-
	expect d/*.run.json '.process.elapsed_ns as $end_ns | one(.threads[] | select(.state == "running"))
		| count("off-cpu-time") > 1e8, (.moments[-1] | .[0] + .[3] == $end_ns)'
}

test_time_is_kept_when_stacks_are_lost() {
	need_switches
	kpshim run -q --off-cpu --stack-size 60 -o d -- sh -c 'kill -STOP $PPID; blocked naps 2000; kill -CONT $PPID'
	expect d/* 'share_under("[lost]") > 0.2, warns("[lost]"), (.totals["off-cpu-time"].partial | not),
		(thread("blocked").counters["off-cpu-time"] | .value > 19e7 and .samples > 1000),
		all(.events[]; .status != "sampled" or .name == "off-cpu-time")'
}

test_only_the_longest_waits_keep_their_times() {
	need_switches
	kpshim run -q --off-cpu --stack-size 1 -o d -- sh -c 'for i in 1 2 3 4; do blocked naps 3500 & done; wait'
	expect d/* '.shortest_wait_ns as $least | [.threads[].moments[]?[3]]
		| length <= 10000, $least > 0, min >= $least, (map(select(. > 19e7)) | length >= 4)'
	says 'only of waits of' kpshim export --to perfetto -o trace d
}

test_a_refusal_says_what_would_allow_it() {
	need_perf
	need_paranoid_level -eq 2
	share_build
	must_fail 2 'perf_event_paranoid is 2' unprivileged kpshim run --off-cpu -- touch ran
	must_fail 2 'kernel.perf_event_paranoid=1' unprivileged kpshim run --off-cpu --sample -- touch ran
	must_fail 2 'unset KPSHIM_SOURCE' env KPSHIM_SOURCE=accounting kpshim run --off-cpu -- touch ran
	exits 1 test -e ran
}
