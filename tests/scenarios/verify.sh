# `kpshim doctor --verify`, and the read in user space that `doctor` makes.

# build_falsifier COMPILER
build_falsifier() {
	need "$1"
	"$1" -O2 -D_GNU_SOURCE -I"$ROOT" -shared -fPIC -o falsify.so "$ROOT/tests/hosts/verify/falsify.c"
}

# copy_parts FOLDER FILE...
copy_parts() {
	mkdir "$1"
	(cd "$BUILD" && cp "${@:2}" "$OLDPWD/$1")
}

test_this_machine_is_right_whatever_the_settings() {
	need_breakpoints 1
	need_simulator
	mkdir tmp
	TMPDIR=$PWD/tmp KPSHIM_ONLY=other KPSHIM_SOURCE=accounting KPSHIM_OUTPUT=$PWD/tmp/out.json \
		kpshim doctor --verify >said
	expect_in said "Linux $(uname -r)" "$(kpshim --version)" ' 0 wrong' \
		'right    '{'page faults '{'for each thread','from accounting','from outside'},'simulated '{instructions,branches}} \
		'right    breakpoints '{'for each thread','from outside'}': within 0.00%'
	expect_equal "$(ls -A tmp)" ''
}

test_without_a_pmu_it_says_what_it_skips() {
	need_perf
	if has_pmu; then skip 'this machine has hardware counters'; fi
	copy_parts bin kpshim kpshim-workload libkpshim.so
	bin/kpshim doctor --verify >said
	expect_in said 'no PMU' 'built without its simulator' 'skipped  '{'instructions for each thread',branches,scaling} \
		'skipped  '{'user-space reads','each core type','instructions from outside','simulated instructions'}
}

test_an_ordinary_user_can_verify_from_any_folder() {
	need_perf
	need_paranoid_level -le 2
	copy_parts 'a b:c' kpshim kpshim-workload libkpshim.so
	chmod -R a+rX .
	TMPDIR=/tmp unprivileged 'a b:c/kpshim' doctor --verify >said
	expect_in said 'right    page faults '{'for each thread','from accounting','from outside'}
}

test_where_perf_kills_accounting_is_left() {
	copy_parts bin kpshim kpshim-workload libkpshim.so
	sandbox killing bin/kpshim doctor --verify >said
	expect_in said SystemCallFilter 'right    page faults from accounting' '1 right, 0 wrong'
}

test_counts_that_are_too_high_are_wrong_on_every_path() {
	need_breakpoints 1
	need_simulator
	build_falsifier cc
	FALSIFY=more LD_PRELOAD=$PWD/falsify.so exits 1 kpshim doctor --verify >said
	expect_in said 'bug report' falsify.so 'page-faults:u for a known 500' 'kpshim-workload pages 0 500 1000 1500' \
		'WRONG    '{'page faults '{'for each thread','from accounting','from outside'},'simulated '{instructions,branches}} \
		'WRONG    breakpoints '{'for each thread','from outside'}
}

test_counters_that_stop_are_wrong_and_the_other_paths_right() {
	need_perf
	build_falsifier cc
	copy_parts bin kpshim kpshim-workload libkpshim.so
	FALSIFY=less LD_PRELOAD=$PWD/falsify.so exits 1 bin/kpshim doctor --verify >said
	expect_in said 'WRONG    page faults for each thread' 'right    page faults from '{accounting,outside}
}

test_missing_and_broken_parts() {
	copy_parts bin kpshim
	must_fail 2 'kpshim-workload is not beside this command' bin/kpshim doctor --verify
	cp /bin/false bin/kpshim-workload
	must_fail 2 'does not run here' bin/kpshim doctor --verify
	cp "$BUILD/kpshim-workload" bin
	TMPDIR=/nonexistent must_fail 2 'set TMPDIR' bin/kpshim doctor --verify
	prints 'the shim is not beside this command' bin/kpshim doctor --verify
	echo 'no library' >bin/libkpshim.so
	exits 1 bin/kpshim doctor --verify >said
	expect_in said 'no report was written' 'cannot be preloaded'
}

test_the_workload_needs_no_newer_libc_than_the_shim() {
	readelf -V "$BUILD/kpshim-workload" | grep -o 'GLIBC_[0-9.]*' >versions
	expect_equal "$(echo GLIBC_2.17 | sort -V - versions | tail -1)" GLIBC_2.17
}

test_without_the_loader_of_glibc_musl_runs_the_workload() {
	need musl-gcc
	need_perf
	copy_parts bin kpshim kpshim-workload libkpshim.so
	LC_ALL=C sed -i 's|/ld-linux|/no-linux|' bin/kpshim-workload
	bin/kpshim doctor --verify >said
	expect_in said 'right    page faults '{'for each thread','from accounting','from outside'}
}

test_the_emulated_pmu_is_right_until_it_is_falsified() {
	job() {
		# The simulator is slow under emulation, and has its own test there.
		rm /share/kpshim/kpshim-simulator
		kpshim doctor >closed
		echo 1 >/proc/sys/kernel/perf_user_access
		kpshim doctor >open
		kpshim doctor --verify >root || echo failed >>root
		echo 2 >/proc/sys/kernel/perf_event_paranoid
		# A pinned event holds a counter, as the NMI watchdog does.
		perf stat -o /dev/null -a -e r8:D su nobody -c 'kpshim doctor --verify' >user
		FALSIFY=less LD_PRELOAD=/bin/falsify.so kpshim doctor --verify >falsified || echo "status $?" >>falsified
	}
	build_falsifier aarch64-linux-gnu-gcc
	GUEST_FILE=falsify.so in_guest job
	expect_in closed 'no   regions read them' perf_user_access=1
	expect_in open 'yes  regions read them'
	for file in root user; do
		expect_in $file ' 0 wrong' 'skipped  branches' 'right    '{scaling,'user-space reads','core type armv8'} \
			'right    '{instructions,'page faults'}' '{'for each thread','from outside'}
	done
	expect_not_in root failed
	expect_in falsified 'status 1' 'WRONG    '{'instructions for each thread',scaling,'core type armv8'} \
		'right    instructions from outside'
}
