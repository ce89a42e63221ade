# kpshim run --sample.

test_whole_stacks_without_frame_pointers_or_privileges() {
	need_perf
	share_build
	unprivileged kpshim run -q --sample -o d -- sh -c 'work callers 600 600; true'
	expect d/* '(share_under("heavy_caller") | near(0.75; 0.05)), share_under("uneven") > 0.97,
		(one(.events[] | select(.status == "sampled")).name as $event | .totals[$event] | .samples > 500),
		(.events[-1].name as $event | .threads[] | count($event) == ([.profile[]?.value] | add // 0))'
	kpshim export --to folded d | grep -E ';uneven;heavy_caller;spin;burn_ms [0-9]+$'
	kpshim report d | grep -E 'uneven-600 .*% +burn_ms$'
	expect_valid_reports
	must_fail 2 'no samples' kpshim export --to folded "$SAMPLES/shim.json"
}

test_a_chosen_event_and_period() {
	need_perf
	run_without_losses d --sample page-faults --period 10 -- work pages 1000
	expect d/* 'thread("touch-1000").counters["page-faults"] | (.samples | near(100; 3)), .value == .samples * 10'
	must_fail 2 "cannot sample 'cylces'" kpshim run --sample cylces -- true
}

test_static_and_stripped_programs() {
	need_perf
	build_static
	objcopy --only-keep-debug "$(which work)" split.debug
	objcopy --strip-all --add-gnu-debuglink=split.debug "$(which work)" split
	strip -o bare "$(which work)"
	for program in static split bare; do
		kpshim run -q --sample cpu-clock:u -o $program.d -- ./$program callers 400
	done
	expect_all static.d/* split.d/* '.[] | share_under("heavy_caller") | near(0.75; 0.05)'
	expect bare.d/* 'share_under("[bare]") > 0.95'
}

test_mangled_names_jits_and_deep_stacks() {
	need_perf
	for name in mangled jit deep; do
		kpshim run -q --sample cpu-clock:u -o $name -- profiled $name
	done
	rm -f "/tmp/perf-$(jq .process.pid jit/*).map"
	expect mangled/* 'share_under("shapes::Circle::area") > 0.3, share_under("crunch::numbers") > 0.3'
	expect jit/* 'share_under("compiled: hot loop") > 0.8'
	expect deep/* 'share_under("[truncated]") > 0.8'
}

test_the_shims_helpers_leave_the_times_whole() {
	need_perf
	kpshim run -q --sample -o d -- work callers 1000 1000
	expect d/* '.totals["user-time"].partial == any(.threads[].counters["user-time"]; .partial or .value == null)
		or (.totals["user-time"].partial | not)'
}

test_a_repeats_peak_memory_is_not_kpshims() {
	need_perf
	kpshim run -q -r 4 --sample -o d -- work burn 50
	expect_all d/*.json 'map(.process.max_rss_bytes) | length == 4, max - min < 1.5e6'
}

test_lost_samples_are_shown() {
	need_perf
	# The kernel says how many it dropped only with the next sample on the same CPU.
	says 'records lost' kpshim run --sample cpu-clock -o d -- taskset -c "$(taskset -cp $$ | grep -oE '[0-9]+$')" \
		sh -c 'kill -STOP $PPID; work burn 1000; kill -CONT $PPID; sleep 0.3; work burn 200'
	expect d/* '.totals["cpu-clock"].partial, .lost_records > 100'
}
