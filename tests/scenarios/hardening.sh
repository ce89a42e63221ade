# Builds with the flags that distributions use.

HARDENING='-O2 -fstack-protector-strong -fstack-clash-protection -fexceptions -fno-omit-frame-pointer'

# build_hardened COMPILER CFLAGS CPPFLAGS LDFLAGS TARGET...
build_hardened() {
	need "$1" make
	make -s -j2 -C "$ROOT" BUILD="$ASIDE/build" CC="$1" CFLAGS="$HARDENING $2" CPPFLAGS="-D_FORTIFY_SOURCE=3 $3" \
		LDFLAGS="-Wl,-z,relro,-z,now,--as-needed $4" "${@:5}"
}

# It also runs in the guest.
exercise() {
	KPSHIM_OUTPUT=threads.json shim work endings
	KPSHIM_OUTPUT=regions.json shim regions nested
	KPSHIM_OUTPUT=forked/ shim regions forked
	shim work snapshots
	KPSHIM_OUTPUT=fatal.json shim "$(which exits)" thread_overflow || echo $? >status
}

expect_exercised() {
	expect threads.json '(100, 200, 300, 400, 500, 600) as $n | thread("touch-\($n)") | faults | within($n; $n + 60)'
	expect regions.json '.threads[1] | region("outer/inner") | faults | near(100; 10)'
	expect_all forked/* 'length == 2'
	expect out.snapshot-2.json 'thread("touch-700").state == "running"'
	expect fatal.json '.process.signal == 11, faults > 1000'
	expect_equal "$(cat status)" 139
	expect_valid_reports
}

# try_natively COMPILER CFLAGS TARGET...
try_natively() {
	local branches=-fcf-protection
	[ "$(uname -m)" = x86_64 ] || branches=-mbranch-protection=standard
	build_hardened "$1" "$2 $branches" '' '' "${@:3}"
	SHIM=$ASIDE/build/libkpshim.so
	exercise
	expect_exercised
	# No call of a handler may have become one into libc.
	imports() {
		nm -Du "$1" | awk '{ sub(/@.*/, "", $2); print $2 }' | grep -v stack_chk | sort
	}
	expect_equal "$(comm -23 <(imports "$SHIM") <(imports "$BUILD/libkpshim.so"))" ''
}

test_gcc_with_lto() {
	# A partition for each file finds every one that assembly keeps to itself.
	try_natively gcc '-flto=auto -flto-partition=1to1' shim command
	"$ASIDE/build/kpshim" run -q -o run work pages 1000
	"$ASIDE/build/kpshim" export --to html -o page.html run
	expect_in page.html touch-1000 '</html>'
}

test_clang_with_lto() {
	try_natively clang -flto=thin shim
}

test_branch_protection_on_arm64() {
	local sysroot=$ROOT/build/guest/sysroot
	need qemu-system-aarch64 aarch64-linux-gnu-gcc
	skip_unless 'the emulated guest cannot be fetched: try scripts/pmu-guest --fetch' "$ROOT/scripts/pmu-guest" --fetch
	# Debian 12's static libraries would drop the mark, so it is forced. As they have no landing pads,
	# -fplt makes the calls into them direct, and this variable keeps out libgcc's constructor.
	printf '#!/bin/sh\nexec aarch64-linux-gnu-gcc "$@" -fplt\n' | install /dev/stdin "$ASIDE/cc"
	echo 'char __aarch64_have_lse_atomics;' | aarch64-linux-gnu-gcc -fvisibility=hidden -xc -c -o "$ASIDE/atomics.o" -
	build_hardened "$ASIDE/cc" -mbranch-protection=standard \
		"-idirafter $sysroot/usr/include -idirafter $sysroot/usr/include/aarch64-linux-gnu" \
		"-L$sysroot/usr/lib/aarch64-linux-gnu -Wl,-z,force-bti $ASIDE/atomics.o" shim
	job() {
		SHIM=/bin/libkpshim.so
		echo 1 >/proc/sys/kernel/perf_user_access
		KPSHIM_OUTPUT=/dev/null shim work mappings >smaps
		exercise
		export KPSHIM_EVENTS=instructions:u,Instructions:u,INstructions:u,cycles:u
		KPSHIM_OUTPUT=loop.json shim regions loop 1000000 10
		for n in 10 1000; do
			perf stat -x, -o "calls-$n" -e raw_syscalls:sys_enter env KPSHIM_OUTPUT=/dev/null LD_PRELOAD="$SHIM" \
				regions empty "$n"
		done
	}
	GUEST_FILE=$ASIDE/build/libkpshim.so KPSHIM_GUEST_CPU=max,pauth-impdef=on GUEST_FUNCTIONS=exercise in_guest job
	awk '/^[0-9a-f]+-/ { is_code = /r-xp.*libkpshim/ } is_code && /^VmFlags/' smaps >flags
	expect_in flags ' bt'
	expect_exercised
	expect loop.json '.threads[0] | region("loop") | .counters[].value / 10 | near(1e6; 1000)'
	# Reading them took no system call.
	[ "$(perf_count calls-1000 raw | cut -d. -f1)" -lt "$(($(perf_count calls-10 raw | cut -d. -f1) + 100))" ]
}
