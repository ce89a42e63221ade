# When the command cannot write, it says so, keeps what was there, and leaves nothing else.

SAMPLE=$ROOT/tests/samples/version-1/sampled.json

# size_limited BYTES COMMAND...    Its stderr goes through a pipe, which has no limit.
size_limited() {
	{ prlimit --fsize="$1" "${@:2}" 2>&1 >&3 3>&- | cat >&2; } 3>&1
}

expect_only_the_old_file() {
	expect_equal "$(ls -A out): $(cat out/old)" 'old: before'
}

# Runs a command while out/ is a full file system, and copies back what it leaves there.
on_full_disk() {
	unshare -Urm sh -c 'mkdir -p seen && mount --bind out seen && mount -t tmpfs -o size=4k none out &&
		cp seen/old out && { "$@"; status=$?; cp -R out/. seen; exit $status; }' sh "$@"
}

# expect_writes_to_fail CAUSE WRAPPER...
expect_writes_to_fail() {
	local format
	support make_recording i915 >gpu.record
	mkdir out && echo before >out/old
	for format in csv perf-stat bencher github prometheus perfetto folded html; do
		must_fail 2 "$1" "${@:2}" kpshim export --to "$format" -o out/old "$SAMPLE"
	done
	must_fail 2 "$1" "${@:2}" kpshim import -o out/old gpu.record
	must_fail 2 "$1" "${@:2}" kpshim run -q --outside -o out true
	expect_only_the_old_file
}

test_a_size_limit_leaves_no_temporary_file() {
	expect_writes_to_fail 'File too large' size_limited 10
}

test_a_full_disk_leaves_no_temporary_file() {
	skip_unless 'user namespaces are refused here' unshare -Urm mount -t tmpfs none .
	expect_writes_to_fail 'No space left' on_full_disk
}

test_a_watch_leaves_no_temporary_file() {
	need_perf
	mkdir out && echo before >out/old
	must_fail 2 'out/old: File too large' size_limited 10 kpshim watch -p $$ -e page-faults:u --duration 10ms -o out/old
	expect_only_the_old_file
	must_fail 2 'out/old: File too large' size_limited 10 \
		kpshim watch -p $$ -e page-faults:u --duration 10ms -o /dev/null --prometheus out/old
	expect_equal "$(ls -A out)" old
}

test_a_signal_during_a_write_leaves_no_temporary_file() {
	local signal
	need_strace
	mkdir out && echo before >out/old
	for signal in HUP INT QUIT TERM ALRM XCPU USR1 SEGV; do
		exits $((128 + $(kill -l $signal))) env --default-signal strace -o /dev/null -e inject=write:signal=$signal:when=2 \
			kpshim export --to html -o out/old "$SAMPLE"
		expect_only_the_old_file
	done
	env --ignore-signal=HUP strace -o /dev/null -e inject=write:signal=HUP:when=2 kpshim export --to html -o out/old "$SAMPLE"
	expect_in out/old '</html>'
}

test_output_that_is_cut_short_is_an_error() {
	must_fail 2 'File too large' size_limited 10 kpshim report "$SAMPLE" >short
	must_fail 2 'File too large' size_limited 10 kpshim compare --html "$SAMPLE" "$SAMPLE" >short
	must_fail 2 'No space left' kpshim --version >/dev/full
	must_fail 2 'No space left' kpshim --help >/dev/full
	must_fail 2 'No space left' kpshim export --help >/dev/full
}

test_a_watch_that_cannot_write_says_so_and_keeps_whole_lines() {
	need_perf
	must_fail 2 'No space left' kpshim watch -p $$ -e page-faults:u -I 10ms --duration 60s >/dev/full
	must_fail 2 'so it ends here' size_limited 4000 kpshim watch -p $$ -e page-faults:u -I 1ms --duration 1s -o out.json >/dev/null
	expect_all out.jsonl 'length > 1'
}

test_the_command_that_is_run_keeps_its_signals_and_umask() {
	local setting
	# shellcheck disable=SC2016
	echo 'umask; while read -r key value; do [ "$key" != SigIgn: ] || echo "$value"; done </proc/self/status' >show
	for setting in --default-signal --ignore-signal=XFSZ; do
		expect_equal "$(umask 0527 && env $setting kpshim run -q -r 2 sh show)" \
			"$(umask 0527 && env $setting sh show && env $setting sh show)"
	done
}
