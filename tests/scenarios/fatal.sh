# A process that gets a fatal signal ends by it, and soon.

# shellcheck source=tests/support/unharmed.sh
. "$ROOT/tests/support/unharmed.sh"

ESCAPES=(exit _exit quick_exit syscall exec abort ignore handle)

test_a_thread_that_kills_its_process_cannot_end_it_otherwise() {
	local call way
	for call in kill sigqueue pthread_kill; do
		for way in "${ESCAPES[@]}"; do
			unharmed SIGTERM doomed by_itself $call "$way"
		done
	done
}

test_no_thread_can_end_it_otherwise_while_the_report_is_written() {
	local way
	mkfifo fifo
	for way in "${ESCAPES[@]}"; do
		KPSHIM_OUTPUT=fifo unharmed SIGTERM doomed during_report fifo "$way"
	done
}

test_a_signal_is_not_lost_to_an_exec() {
	unharmed_and_counted '0 lost' doomed from_outside exec
}

test_a_signal_is_not_lost_to_an_exit() {
	unharmed_and_counted '0 lost' doomed from_outside exit
}

# dies_in_time READER [snapshot]
dies_in_time() {
	rm -f fifo && mkfifo fifo
	prints 'in time' doomed reader "$1" fifo doomed long_report "${@:2}"
	prints 'in time' doomed reader "$1" fifo env KPSHIM_OUTPUT=fifo LD_PRELOAD="$SHIM" doomed long_report "${@:2}"
}

test_a_reader_that_has_gone_or_stalls_delays_a_death_little() {
	dies_in_time gone
	dies_in_time stalled
}

test_a_slow_reader_delays_a_death_little() {
	dies_in_time slow
}

test_a_lock_on_the_stream_adds_no_delay() {
	dies_in_time locked
}

test_a_full_stderr_adds_no_delay() {
	dies_in_time mute
}

test_a_snapshot_under_way_adds_no_delay() {
	dies_in_time slow snapshot
	dies_in_time stalled snapshot
}
