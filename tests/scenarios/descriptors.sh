# The shim leaves the descriptors, locks and limit of its host alone.

# shellcheck source=tests/support/unharmed.sh
. "$ROOT/tests/support/unharmed.sh"

make_own_file() {
	seq 20000 >own
	cp own original
}

# take_over LIMITS RAISE CALL...    Every number becomes the host's while threads are in regions.
take_over() {
	local call kind
	need_descriptors 1024
	make_own_file
	for call in "${@:3}"; do
		for kind in file eventfd; do
			[ "$kind $call" != 'eventfd freopen' ] || continue
			LIMITS=$1 unharmed_and_counted '' takeover all $kind "$call" ${2:+"$2"}
			cmp own original
		done
	done
}

HOOKED=(dup2 dup3 close close_range closefrom syscall_dup3 syscall_close)
UNSEEN=(raw_dup3 raw_close raw_close_range freopen fclose)

test_numbers_taken_through_libc_stay_the_hosts() {
	take_over 512:512 '' "${HOOKED[@]}"
	take_over 256:1024 '' "${HOOKED[@]}"
}

test_numbers_taken_behind_our_back_stay_the_hosts() {
	take_over 512:512 '' "${UNSEEN[@]}"
	take_over 256:1024 '' "${UNSEEN[@]}"
}

test_numbers_taken_after_a_raise_of_the_limit_stay_the_hosts() {
	take_over 256:1024 libc "${HOOKED[@]}" "${UNSEEN[@]}"
}

test_numbers_taken_after_a_raw_raise_of_the_limit_stay_the_hosts() {
	take_over 256:1024 raw "${HOOKED[@]}"
}

test_the_lowest_numbers_can_be_taken_while_threads_start() {
	local call
	make_own_file
	for call in dup2 dup3 syscall_dup3; do
		unharmed_and_counted '' takeover lowest threads $call
	done
	cmp own original
}

test_the_lowest_numbers_can_be_taken_during_snapshots() {
	local call
	make_own_file
	for call in dup2 raw_dup3; do
		unharmed_and_counted '' takeover lowest snapshots $call
		unharmed_and_counted '' takeover lowest signals $call
	done
	cmp own original
}

test_a_snapshot_shifts_no_number() {
	unharmed_and_counted '' takeover next_number snapshots
	unharmed_and_counted '' takeover next_number signals
}

test_no_directory_is_held() {
	need_descriptors 1024
	umask 0
	LIMITS=256:1024 unharmed_and_counted '' takeover directories
	LIMITS=512:512 KPSHIM_OUTPUT=reports/%p/../out.json unharmed '' takeover directories
}

test_locks_on_the_program_and_its_libraries_last() {
	local file
	for file in "$BUILD/tests/hosts/takeover" "$(cc -print-file-name=libc.so.6)" "$SHIM"; do
		unharmed_and_counted '' takeover locked r "$file"
		unharmed_and_counted '' takeover locked r "$file" threaded
	done
}

test_locks_on_the_stream_of_reports_last() {
	local threaded
	need_descriptors 1024
	exec 7>>log
	for threaded in '' threaded; do
		KPSHIM_OUTPUT=/dev/fd/7 unharmed '' takeover locked w log $threaded
		LIMITS=256:1024 KPSHIM_OUTPUT=/dev/fd/7 unharmed '' takeover locked w log $threaded
	done
	expect_in log '"api"'
}

test_the_limit_is_the_hosts_however_it_asks() {
	local call
	need_descriptors 4096
	for call in getrlimit prlimit syscall raw sysconf getdtablesize proc dupfd; do
		LIMITS=256:4096 unharmed_and_counted '' fd_limit ask $call 256
	done
	LIMITS=256:4096 unharmed_and_counted '' fd_limit children 256
}

# No thread has had to fall back on accounting.
expect_threads_to_keep_their_counters() {
	expect reports/*fd_limit*.json '(.threads | length) > 40,
		(.threads[].counters["page-faults"] | .value != null and .source == null)'
}

test_the_whole_range_is_the_hosts_around_system() {
	local state
	need_descriptors 4096
	for state in running cancelled; do
		LIMITS=256:4096 unharmed $'256\n256' fd_limit around_system $state
		expect_threads_to_keep_their_counters
	done
}

test_the_whole_range_is_the_hosts_after_it_changes_its_limit() {
	local call limit
	need_descriptors 4096
	for call in setrlimit setrlimit64 prlimit syscall; do
		for limit in 100 300 3000; do
			LIMITS=256:4096 unharmed "$limit"$'\n'"$limit" fd_limit changed $call $limit
			expect_threads_to_keep_their_counters
		done
	done
}

test_chromium_runs_with_its_sandbox() {
	local browser=(HOME="$PWD" TMPDIR="$PWD" DBUS_{SYSTEM,SESSION}_BUS_ADDRESS=disabled: timeout 100
		chromium --headless --disable-gpu --no-first-run --disable-background-networking --disable-component-update
		--no-proxy-server '--host-resolver-rules=MAP * ~NOTFOUND' --dump-dom "file://$PWD/page.html")
	need chromium
	echo '<body><script>document.write("six" + "ty")</script>' >page.html
	share_build
	unprivileged env -u XDG_CONFIG_HOME -u XDG_CACHE_HOME "${browser[@]}" >bare || skip 'the sandbox of chromium does not work here'
	expect_in bare sixty
	unprivileged env -u XDG_CONFIG_HOME -u XDG_CACHE_HOME KPSHIM_OUTPUT=reports/ LD_PRELOAD="$SHIM" "${browser[@]}" >shimmed
	cmp bare shimmed
	exists 'reports/*chromium*.json'
}
