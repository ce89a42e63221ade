# Hooks keep the fine print, a host may use the snapshot signal, and ended threads cost nothing.

# shellcheck source=tests/support/unharmed.sh
. "$ROOT/tests/support/unharmed.sh"

test_a_threads_id_is_never_read_back() {
	unharmed_and_counted '' callers shared_id
	unharmed_and_counted '' callers freed_id
}

test_outputs_may_be_bad_pointers_or_the_inputs() {
	unharmed_and_counted '' callers odd_outputs
}

test_posix_spawn_keeps_its_version() {
	echo : >script && chmod +x script
	unharmed_and_counted $'ENOEXEC\nENOEXEC' callers spawn new ./script
	unharmed_and_counted "$(callers spawn old ./script)" callers spawn old ./script
}

test_quick_exit_and_pthread_kill_keep_their_versions() {
	unharmed_and_counted 'status 3' callers quick_exit new
	unharmed_and_counted $'destroyed\nstatus 3' callers quick_exit old
	unharmed_and_counted '' callers signal_ended_thread
}

test_signals_among_a_programs_own_processes_take_few_snapshots() {
	local sender call
	for sender in self parent child sibling; do
		for call in kill sigqueue tgkill; do
			silently signallers among $sender $call
			rm -rf reports
			KPSHIM_OUTPUT=reports/ shim signallers among $sender $call 2>errors
			cat reports/*.json >all
			expect_all all '(map(select(.trigger == "signal")) | length | within(1; 20)),
				([finals[].warnings[] | select(test("KPSHIM_SIGNAL"))] | length == 1)'
			[ "$(wc -l <errors)" -le 1 ] || fail "more than one warning: $(cat errors)"
		done
	done
}

test_other_senders_get_their_snapshots_after_a_flood() {
	local before round
	KPSHIM_OUTPUT=reports/ shim_in_background signallers then_listen >heard
	await grep -F 'heard 0.' heard
	before=$(ls reports | wc -l)
	for round in {1..24}; do
		case $((round % 3)) in
		0) kill -USR1 $! ;;
		1) kpshim snap $! ;;
		2) KPSHIM_OUTPUT=/dev/null shim sh -c 'kill -USR1 "$0"' $! ;;
		esac
		await grep -F "heard $round." heard
	done
	expect_equal "$(ls reports | wc -l)" $((before + 24))
}

test_a_job_under_the_shim_can_ask_its_own_programs_for_snapshots() {
	KPSHIM_OUTPUT=reports/ shim bash -ec 'signallers then_listen >heard &
		for round in {0..24}; do
			until grep -qF "heard $round." heard; do sleep 0.01; done
			ls reports | grep -c snapshot >>counts
			if ((round % 2)); then kpshim snap $!; else kill -USR1 $!; fi
		done
		kill $!'
	expect_all counts '.[-1] - .[0] == 24'
}

test_a_program_without_a_handler_gets_every_snapshot() {
	unharmed '' signallers unhandled
	expect_all reports/*.json 'map(select(.trigger == "signal")) | length == 30'
}

test_a_snapshot_of_20000_ended_threads_holds_up_no_other() {
	unharmed '' pasts long_snapshot
	[ "$(grep -o '"tid"' reports/*snapshot-1.json | wc -l)" -gt 20000 ]
}

test_a_go_library_keeps_its_signal_stacks() {
	need go
	cat >spin.go <<-'END'
		package main

		import "C"
		import "runtime"

		//export Spin
		func Spin() {
			done := make(chan bool)
			go func() {
				for i := 0; i < 200; i++ {
					runtime.GC()
				}
				close(done)
			}()
			for {
				select {
				case <-done:
					return
				default:
				}
			}
		}

		func main() {}
	END
	GOCACHE=$ASIDE/go-cache go build -buildmode=c-shared -o libspin.so spin.go
	cc -xc - -xnone ./libspin.so <<<'void Spin(void); int main(void) { Spin(); }'
	unharmed_and_counted '' ./a.out
}

test_without_catching_the_kernel_has_the_hosts_dispositions() {
	expect_equal "$(KPSHIM_CATCH=0 KPSHIM_SIGNAL=none shim sed -n /SigCgt/p /proc/self/status)" \
		"$(sed -n /SigCgt/p /proc/self/status)"
	expect out.json .final
}

test_snap_finds_a_long_path_with_a_pid_in_it() {
	local long
	long=$PWD/$(printf %0200d 1)/$(printf %0100d 2)
	for folder in "$PWD/short" "$long"; do
		KPSHIM_OUTPUT=$folder/%p/ shim_in_background signallers then_listen >heard
		await grep -F 'heard 0.' heard
		expect_equal "$(dirname "$(kpshim snap $!)")" "$folder/$!"
		kill $!
		rm heard
	done
}

test_pause_and_resume_do_not_depend_on_ended_threads() {
	KPSHIM_OUTPUT=/dev/null unharmed '' pasts pausing
}
