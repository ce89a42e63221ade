# The command on hardware counters, and on cgroups. A `job` that goes to the guest runs in BusyBox's sh.

SIX=r8:u,R8:u,r08:u,r008:u,r0008:u,instructions:u

count_from_outside() {
	kpshim run -q --outside -I 50ms -e instructions:u,cycles:u,page-faults -o d work loops 100000000 200000000
}

test_threads_from_outside_emulated() {
	in_guest count_from_outside
	expect d/* '(1, 2) as $i | .threads[$i] | count("instructions:u") / ($i * 1e8) | near(1; 0.01)'
	expect_valid_reports
}

test_threads_from_outside_native() {
	need_pmu
	count_from_outside
	expect d/* '(1, 2) as $i | .threads[$i] | count("instructions:u") / ($i * 1e8) | near(1; 0.05)'
	expect_valid_reports
}

# The guest's kernel does not report a thread's counts at its death.
test_threads_that_are_attached_to_late() {
	job() {
		kpshim run -q --outside -e "$1" -o six work loops 100000000 200000000
		kpshim run -q --outside -I 50ms -e "$1,R08:u,R008:u" -o eight work loops 200000000 400000000
		kpshim run -q --outside -e page-faults -o short work pages 1 30000
	}
	in_guest job $SIX
	expect six/* '(1, 2) as $i | .threads[$i].counters[]
		| .running_ns > .enabled_ns * 0.999, (.value / ($i * 1e8) | near(1; 0.01))'
	expect eight/* '(1, 2) as $i | .threads[$i].counters[] | .value / ($i * 2e8) | near(1; 0.03)'
	expect short/* '(faults | within(30001; 30200)), (thread("touch-30000") | faults | near(30000; 1000)),
		if warns("does not report") then thread("touch-1").counters[] | .partial or .value == null
		else thread("touch-1") | faults >= 1 end'
	expect_valid_reports
}

test_run_takes_each_counter_once() {
	job() {
		kpshim run -e "task-clock,$1" -o d work loops 100000000
		kpshim report --json d >merged.json
		printf '#!/bin/sh\nwork touch 1; LD_PRELOAD= work loops 200000000' >script
		chmod +x script
		kpshim run -q -o unseen ./script
		kpshim report --json unseen >unseen.json
		kpshim list >events
		kpshim doctor >advice
	}
	in_guest job $SIX
	expect merged.json '(.totals[] | .running_ns == .enabled_ns, (.partial | not)), (count("r8:u") / 1e8 | near(1; 0.001))'
	expect unseen.json '.totals.instructions.partial, (.totals["task-clock"].partial | not)'
	grep -E '^instructions +yes' events
	grep -E '^branches +no' events
	expect_in advice perf_user_access=1
}

sample_callers() {
	kpshim run -q --sample -o d -- work callers 600
}

test_sampling_cycles_emulated() {
	in_guest sample_callers
	expect d/* '(share_under("heavy_caller") | near(0.75; 0.05)), .totals.cycles.samples > 400, share_under("uneven") > 0.97'
}

test_sampling_cycles_native() {
	need_pmu
	sample_callers
	expect d/* 'share_under("heavy_caller") | near(0.75; 0.1)'
}

test_a_process_and_the_machine() {
	job() {
		sh -c 'sleep 1; exec work loops 100000000' &
		sleep 0.1
		kpshim watch -p $! -e instructions:u -o process.json
		kpshim watch -a -e instructions:u -I 100ms --duration 3s -o all.json >/dev/null &
		sleep 1
		perf stat -x, -o perf -a -e instructions:u work loops 300000000
		wait $!
	}
	in_guest job
	expect process.json '(.threads[-1] | count("instructions:u") / 1e8 | near(1; 0.01)),
		(.threads[0] | count("instructions:u") | within(1; 1e6))'
	expect all.json --argjson perf "$(perf_count perf instructions)" 'count("instructions:u") / $perf | within(1; 1.1)'
}

test_cgroups_of_both_versions() {
	job() {
		watch_cgroup() {
			mkdir "$1/job"
			kpshim watch -G job -e instructions:u,page-faults --duration 3s -o "$2.json" &
			sleep 1
			work loops 300000000
			perf stat -x, -o "$2.perf" -a -e instructions:u -G job \
				sh -c 'echo $$ >$0/job/cgroup.procs; work loops 100000000' "$1"
			wait $!
			rmdir "$1/job"
		}
		echo +cpu >/sys/fs/cgroup/cgroup.subtree_control
		watch_cgroup /sys/fs/cgroup v2
		sleep 2
		mkdir /tmp/v1
		mount -t cgroup -o perf_event none /tmp/v1
		watch_cgroup /tmp/v1 v1
	}
	in_guest job
	for version in v1 v2; do
		expect $version.json --argjson perf "$(perf_count $version.perf instructions)" \
			'count("instructions:u") | (. / 1e8 | near(1; 0.01)), (. / $perf | near(1; 0.001))'
	done
	expect_valid_reports
}
