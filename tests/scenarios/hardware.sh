# The shim on hardware counters: in the emulated guest, and on a real PMU if there is one.
# A `job` that goes to the guest runs in BusyBox's sh.

# Keys are names as typed, so letter case makes several events of one.
SIX=instructions:u,Instructions:u,INstructions:u,INStructions:u,INSTructions:u,INSTRuctions:u
EIGHT=$SIX,INSTRUctions:u,INSTRUCtions:u

count_loops() {
	KPSHIM_EVENTS=$1 shim work loops 100000000 200000000 400000000 2>said
}

# expect_loops ERROR
expect_loops() {
	expect out.json --argjson error "$1" \
		'range(3) as $i | .threads[$i + 1].counters[].value / [1e8, 2e8, 4e8][$i] | near(1; $error)'
	expect_valid_reports
}

test_loops_are_exact_emulated() {
	job() {
		KPSHIM_EVENTS=$1 shim work loops 100000000 200000000 400000000
		KPSHIM_OUTPUT=default.json shim work loops 50000000
	}
	KPSHIM_GUEST_SHIFT=1 in_guest job $SIX
	expect_loops 0.0005
	expect out.json '.threads[].counters[] | .running_ns == .enabled_ns'
	expect default.json '(.threads[1] | count("cycles") / count("instructions") | near(2; 0.01)),
		event("cycles").group == event("instructions").group, event("cycles").group != event("page-faults").group,
		count("branches") == null, .warnings == []'
}

test_loops_are_exact_native() {
	need_pmu
	count_loops instructions:u
	expect_loops 0.02
}

test_multiplexed_loops_are_scaled_emulated() {
	in_guest count_loops $EIGHT
	expect_loops 0.02
	expect out.json 'any(.threads[1].counters[]; .running_ns < .enabled_ns * 0.9)'
}

test_multiplexed_loops_are_scaled_native() {
	need_pmu
	KPSHIM_EVENTS=$EIGHT shim work loops 4000000000
	expect out.json '.threads[1].counters[].value / 4e9 | near(1; 0.4)'
	expect_valid_reports
}

count_beside_perf_stat() {
	perf stat -x, -o perf -e instructions:u env KPSHIM_EVENTS=instructions:u KPSHIM_OUTPUT=out.json \
		LD_PRELOAD="$SHIM" work loops 100000000 200000000 400000000
}

test_totals_agree_with_perf_stat_emulated() {
	in_guest count_beside_perf_stat
	expect out.json --argjson perf "$(perf_count perf instructions)" 'count("instructions:u") / $perf | near(1; 0.002)'
}

test_totals_agree_with_perf_stat_native() {
	need_pmu
	count_beside_perf_stat
	skip_unless 'perf scales each core type of a hybrid CPU by itself' test "$(grep -c instructions perf)" = 1
	expect out.json --argjson perf "$(perf_count perf instructions)" 'count("instructions:u") / $perf | near(1; 0.03)'
}

test_a_large_group_is_split() {
	in_guest count_loops "{$EIGHT}"
	expect out.json '[.events[].group] == [0, 0, 0, 0, 0, 0, 1, 1], warns("split")'
	expect_loops 0.02
	expect_in said split
}

test_pinned_users_starve_a_group() {
	job() {
		pinned() {
			perf stat -o /dev/null -a -e "$1" env LD_PRELOAD="$SHIM" KPSHIM_OUTPUT="$2" KPSHIM_EVENTS="$3" \
				work loops 50000000
		}
		pinned r8:D,r8:D,r8:D,r8:D,r8:D starved.json '{r8,R8},cycles'
		pinned r8:D,r8:D,r8:D,r8:D,r8:D,r8:D evicted.json instructions:D,page-faults
		pinned cycles:D watchdog.json @default
	}
	in_guest job
	expect starved.json 'count("r8") == null, count("cycles") > 5e7,
		(.threads[1].counters.r8.reason | contains("never got"))'
	expect evicted.json 'faults > 0,
		(.threads[1].counters["instructions:D"] | .value == null, (.reason | contains("pinned")))'
	expect watchdog.json 'count("cycles", "instructions") > 5e7'
	expect_valid_reports
}

test_every_spelling_counts() {
	in_guest count_loops INST_RETIRED:u,arm_n1::inst_retired:u,r8:u,armv8_pmuv3/inst_retired/u,armv8_pmuv3/event=0x8/u
	expect out.json '.warnings == []'
	expect_loops 0.0005
}

test_paranoid_levels() {
	job() {
		for level in 3 2 1; do
			echo "$level" >/proc/sys/kernel/perf_event_paranoid
			su nobody -c "KPSHIM_OUTPUT=$level.json LD_PRELOAD=$SHIM work pages 1000"
		done
	}
	in_guest job
	expect_all {1,2,3}.json '.[] | thread("touch-1000") | (faults | near(1000; 15)), count("context-switches") != null'
	expect 3.json '.events[:4][].source == "accounting", count("cycles") == null,
		(event("cycles").reason | contains("paranoid is 3"))'
	expect 2.json 'event("cycles", "page-faults").scope == "user", event("context-switches").source == "accounting",
		count("cycles") > 0'
	expect 1.json '.events[:6][] | .scope == "user+kernel", .source == "perf"'
	expect_valid_reports
}

count_a_region() {
	KPSHIM_EVENTS=instructions:u shim regions loop 1000000 10
}

test_a_region_around_a_loop_emulated() {
	in_guest count_a_region
	expect out.json '.threads[0] | region("loop") | count("instructions:u") / 10 | near(1e6; 500)'
}

test_a_region_around_a_loop_native() {
	need_pmu
	count_a_region
	expect out.json '.threads[0] | region("loop") | count("instructions:u") / 10 | near(1e6; 20000)'
}

test_regions_read_in_user_space() {
	job() {
		# At random addresses, the loader makes a varying number of calls to align libraries.
		echo 0 >/proc/sys/kernel/randomize_va_space
		echo 1 >/proc/sys/kernel/perf_user_access
		export KPSHIM_EVENTS=instructions:u,cycles:u
		shim regions loop 1000000 10
		KPSHIM_OUTPUT=empty.json shim regions empty 10000
		KPSHIM_OUTPUT=wrap.json shim regions loop 1500000000 3
		for n in 10 10000; do
			perf stat -x, -o "calls-$n" -e raw_syscalls:sys_enter env KPSHIM_OUTPUT=/dev/null LD_PRELOAD="$SHIM" \
				regions empty "$n"
		done
		KPSHIM_EVENTS=$1 KPSHIM_OUTPUT=shared.json shim regions loop 20000000 10
	}
	in_guest job $EIGHT
	expect out.json '.threads[0] | region("loop") | count("instructions:u") / 10 | near(1e6; 500)'
	expect wrap.json '.threads[0] | region("loop") | count("instructions:u") / 3 | near(15e8; 500)'
	expect empty.json '.threads[0] | region("all") | count("instructions:u") / 10000 <= 328'
	expect shared.json '.threads[0] | region("loop") | .counters[].value / 2e8 | near(1; 0.02)'
	expect_equal "$(perf_count calls-10000 raw)" "$(perf_count calls-10 raw)"
	expect_valid_reports
}

test_short_tasks_are_estimated() {
	job() {
		export KPSHIM_EVENTS=$1
		kpshim run -q -o threads work brief 100 1000000 2
		kpshim run -q -o clocked -e "task-clock,$1" work brief 100 1000000 2
		kpshim run -q -o forks work brief_children 100 1000000
		kpshim run -q -o execs work brief_children 50 2 work brief 0 0 1000000
		kpshim run -q -o alone -e instructions:u work brief_children 50 2 work brief 0 0 1000000
		kpshim run -q -o outside --outside work brief 100 1000000 2
		kpshim run -q -o first -r 4 work brief 0 0 100000
		kpshim run -q -o base -r 3 --name helped work brief 1 2000 30000000
		kpshim run -q -o new -r 3 --name helped work brief 1 2000 60000000
	}
	in_guest job $EIGHT
	expect_valid_reports
	for kind in threads clocked forks execs alone outside; do
		kpshim report --json $kind >$kind.merged
	done
	expect_all {threads,forks,outside}.merged '.[] | .totals[] | (.value / 1e8 | near(1; 0.05)), .estimated > 1e7'
	expect_all {threads,forks,execs}.merged '.[] | any(.threads[].counters[]; .value == null), .unattributed[].estimated > 0'
	expect_all {threads,clocked}.merged '.[] | (.totals[].partial | not)'
	expect_all first/*.json 'map(.threads[]) | length == 4, (.[] | count("instructions:u") > 0)'
	expect_all {alone,execs}.merged '(.[0] | count("instructions:u")) as $true | .[1].totals[].value / $true | near(1; 0.08)'
	expect alone.merged '.unattributed["instructions:u"].value == 0'
	kpshim report --json base >base.merged
	expect base.merged 'any(.unattributed[]; .value == null), all(.unattributed[]; .value != 0)'
	exits 1 kpshim compare --limit instructions:u=5% base new
	says 'includes an estimate' kpshim compare --limit instructions:u=20% threads threads
	prints '% estimated' kpshim report threads
	prints ',estimated' kpshim export --to csv threads
	prints '"estimated" : true' kpshim export --to perf-stat threads
	prints ', estimated' kpshim export --to github threads
	prints 'kpshim_estimated_ratio{' kpshim export --to prometheus threads
}

# Ten processes of 1 ms, each with one region, of which two never got a counter.
test_regions_of_short_processes_are_estimated() {
	for side in 1 2; do
		mkdir $side
		for pid in {1..10}; do
			jq --argjson side $side --argjson pid "$pid" '
				{"task-clock": ({enabled_ns: 1e6} + if $pid > 2 then {value: ($side * 1e6), running_ns: 1e6}
					else {value: null, running_ns: 0, starved_ns: 1e6, reason: "it never got one"} end)} as $counts
				| del(.unattributed) | .run_id = "run-\($side)" | .process.pid = $pid | .events |= .[:1] | .totals = $counts
				| .threads = [{pid: $pid, tid: $pid, counters: $counts, regions: [{name: "part", calls: 1, counters: $counts}]}]
				' "$SAMPLES/shim.json" >"$side/$pid.json"
		done
	done
	kpshim report --json 1 2 >merged
	expect merged '.repeats[] | select(.event == "task-clock") | (.values | sort) == [1e7, 2e7], .estimated, (.partial | not)'
	prints '~20.0 ms' kpshim report --by region 2
	exits 1 kpshim compare --limit part:task-clock=5% 1 2 2>said
	expect_in said "'part:task-clock' includes an estimate"
}
