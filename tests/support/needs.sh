# shellcheck shell=bash
# What a test needs from the machine. Each of these skips the test, and says why.

# skip_unless REASON COMMAND...
skip_unless() {
	"${@:2}" >/dev/null 2>&1 || skip "$1"
}

# need PROGRAM...
need() {
	local program
	for program in "$@"; do
		skip_unless "needs $program" type -P "$program"
	done
}

need_root() {
	skip_unless 'needs root' test "$EUID" = 0
}

need_perf() {
	need perf
	skip_unless 'perf_event_open is refused here' perf_allowed
}

need_pmu() {
	need_perf
	skip_unless 'this machine has no hardware counters' has_pmu
}

need_whole_cpus() {
	need_perf
	skip_unless 'counting whole CPUs is refused here' perf stat -a -e cpu-clock true
}

need_strace() {
	need strace
	skip_unless 'tracing is refused here' strace true
}

need_user_namespaces() {
	skip_unless 'user namespaces are refused here' unshare -Urpf true
}

need_two_cpus() {
	skip_unless 'needs two CPUs' test "$(nproc)" -ge 2
}

# need_descriptors NUMBER
need_descriptors() {
	skip_unless "needs a hard limit of $1 descriptors" test "$(ulimit -Hn)" -ge "$1"
}

need_mount_namespaces() {
	need_root
	skip_unless 'mount namespaces are refused here' unshare -m true
}

# need_library SONAME
need_library() {
	skip_unless "needs $1" grep -F "$1" <<<"$(ldconfig -p)"
}

# need_breakpoints NUMBER    perf is the judge, so that a fault of ours cannot become a skip.
need_breakpoints() {
	need_perf
	skip_unless 'too few hardware breakpoints here' perf_counts_all "$(work breakpoints "$1")"
}

perf_counts_all() {
	perf stat -x, -o "$ASIDE/trial" -e "$1" true && ! grep '<not' "$ASIDE/trial"
}

# need_paranoid_level OPERATOR LEVEL    For example: -ge 2
need_paranoid_level() {
	skip_unless 'needs another level of perf_event_paranoid' test "$(paranoid_level)" "$1" "$2"
}

need_simulator() {
	skip_unless 'the simulator was not built: it needs the package valgrind' test -x "$BUILD/kpshim-simulator"
}

need_exact_threads() {
	need_perf
	kpshim run -q --outside -e cs -o "$ASIDE/exact" work pages 1
	if grep 'does not report' "$ASIDE"/exact/*; then
		skip "this kernel does not report a thread's counts at its end"
	fi
}
