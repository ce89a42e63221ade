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
