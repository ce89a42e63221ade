# Each host runs with and without the shim: same stdout, stderr and status, and the right reports.

# unchanged COMMAND...    Runs it twice. `host` in it loads the shim the second time.
unchanged() {
	observe bare '' "$@"
	observe shimmed "$SHIM" "$@"
	case $(cat "$ASIDE/bare.status") in
	98 | 99 | 127) fail "$* is broken without the shim: $(cat "$ASIDE/bare.stderr")" ;;
	esac
	for part in stderr stdout status; do
		diff "$ASIDE"/{bare,shimmed}."$part" || fail "$*: the shim changes its $part"
	done
	expect_valid_reports
}

# The shell's own words on a death, which hold the command line, are dropped.
observe() {
	local status=0
	(PRELOAD=$2 "${@:3}") >"$ASIDE/$1.stdout" 9>"$ASIDE/$1.stderr" 2>/dev/null || status=$?
	echo "$status" >"$ASIDE/$1.status"
}

host() {
	host_under env "$@"
}

# host_under 'WRAPPER WORDS' COMMAND...    The wrapper itself runs without the shim.
host_under() {
	$1 env -u PRELOAD KPSHIM_OUTPUT=reports/ LD_PRELOAD="$PRELOAD" "${@:2}" 2>&9 9>&-
	return
}

# expect_reports FILTER    It can use the words below.
expect_reports() {
	expect_all reports/* '
		def worked: faults | within(1000; 1600);
		def exits($code): length == 1 and (.[0] | .final and .trigger == "exit"
			and .process.exit_code == $code and worked);
		def dies($signal): length == 1 and (.[0] | .trigger == "fatal-signal"
			and .process.signal == $signal and .process.exit_code == null and worked);
		def execs: length == 2 and (one(.[] | select(.trigger == "exec")) | .final and worked)
			and one(.[] | select(.trigger == "exit")).process.exit_code == 9;
		def family: .[0].run_id == .[1].run_id and (map(faults) | sort | length == 2
			and (.[0] | within(1000; 1200)) and (.[1] | within(2000; 2200)));
		def snapshots($count): map(select(.trigger == "signal")) | length == $count;
		def sandboxed: length == 1 and (.[0] | .trigger == "sandbox" and .final
			and .totals["page-faults"].partial and worked);
		def ends: any(.final);
		'"$1"
}

# check FILTER PROGRAM...
check() {
	unchanged host "${@:2}"
	expect_reports "$1"
}

test_return_from_main() { check 'exits(0)' exits return; }
test_exit() { check 'exits(3)' exits exit; }
test_posix_exit() { check 'exits(4)' exits _exit; }
test_c99_exit() { check 'exits(5)' exits _Exit; }
test_quick_exit() { check 'exits(6)' exits quick_exit; }
test_exit_group() { check 'exits(7)' exits exit_group; }
test_pthread_exit() { check 'exits(0), .[0].threads[0].state == "exited"' exits pthread_exit; }
test_lone_pthread_exit() { check 'exits(0)' exits lone_pthread_exit; }
test_exit_from_malloc() { check 'exits(8)' exits from_malloc; }

test_two_exits_at_once() {
	scene() {
		for _ in {1..30}; do
			host exits two_at_once
			echo $?
		done
	}
	unchanged scene
	expect_reports 'length == 30, all(.process.exit_code == 3)'
}

test_daemon() {
	scene() { host exits daemon | cat; }
	unchanged scene
	expect_reports family
}

test_execve() { check execs exits execve; }
test_execv() { check execs exits execv; }
test_execvp() { check execs exits execvp; }
test_execvpe() { check execs exits execvpe; }
test_execl() { check execs exits execl; }
test_execlp() { check execs exits execlp; }
test_execle() { check execs exits execle; }
test_fexecve() { check execs exits fexecve; }
test_execveat() { check execs exits execveat; }
test_failed_exec() { check 'exits(0)' exits failed_exec; }

test_sighup() { check 'dies(1)' exits signal 1; }
test_sigint() { check 'dies(2)' exits signal 2; }
test_sigpipe() { check 'dies(13)' exits signal 13; }
test_sigterm() { check 'dies(15)' exits signal 15; }
test_real_time_signal() { check 'dies(40)' exits signal 40; }
test_abort() { check 'dies(6)' exits abort; }
test_segv() { check 'dies(11)' exits segv; }
test_stack_overflow() { check 'dies(11)' exits overflow; }
test_sigpipe_at_flush() { check 'dies(13)' exits pipe_at_flush; }

test_stack_overflow_in_a_thread() {
	ulimit -s 1024
	check 'dies(11)' exits thread_overflow
}

test_the_core_shows_the_fault() {
	need gdb
	skip_unless 'cores do not go to the working directory here' grep -x core /proc/sys/kernel/core_pattern
	skip_unless 'the hard limit forbids cores' ulimit -Sc unlimited
	scene() {
		host exits segv
		gdb -batch -ex bt "$(which exits)" core* 2>&1 | grep -o -m1 '^#0.*scenario_segv' | tail -c14
		rm core*
	}
	unchanged scene
	expect_in "$ASIDE/shimmed.stdout" scenario_segv
	expect_reports 'dies(11)'
}

test_fork() { check family trees fork; }
test_fork_without_handlers() { check family trees _Fork; }
test_raw_fork() { check family trees raw_fork; }
test_clone() { check family trees clone; }
test_fork_and_exec() { check family trees fork_exec; }
test_vfork() { check family trees vfork; }
test_posix_spawn() { check family trees posix_spawn; }
test_fork_from_a_thread() { check 'family, (map(.threads | length) | sort == [1, 3])' trees from_thread; }
test_system() { check 'map(select(.process.command[0] == "trees")) | family' trees system; }
test_work_then_exec() { check 'map(.trigger) | sort == ["exec", "exit", "exit"]' trees work_then_exec; }

test_pid_namespaces() {
	need_user_namespaces
	check 'map(select(.process.pid == 1 and (faults | within(2000; 2200)))) | length == 3' trees namespaces
}

test_a_new_user_namespace() {
	need_user_namespaces
	check ends unshare -U true
}

test_untouched_signals() { check 'snapshots(1)' signals untouched; }
test_a_plain_handler() { check 'snapshots(2)' signals signal; }
test_a_siginfo_handler() { check 'snapshots(3)' signals siginfo; }
test_a_one_shot_handler() { check 'map(.process.signal) == [15]' signals one_shot; }
test_a_small_alternate_stack() { check 'snapshots(1)' signals small_stack; }
test_waiting_for_signals() { check 'snapshots(0)' signals waits; }
test_ignoring_across_exec() { check 'snapshots(0)' signals ignore_and_exec; }
test_a_shell_trap() { check 'snapshots(1)' bash -c 'trap "echo trapped" USR1; kill -USR1 $$; trap -p; echo on'; }

test_signals_as_init() {
	need_user_namespaces
	unchanged host_under 'unshare -Urpf' signals as_init
	expect_reports 'map(.trigger) == ["exit"]'
}

test_segv_as_init() {
	need_user_namespaces
	unchanged host_under 'unshare -Urpf' exits segv
	expect_reports 'dies(11)'
}

test_the_first_descriptor() { check ends descriptors first; }

test_the_first_descriptor_under_a_soft_limit() {
	need_descriptors 8192
	ulimit -Sn 1024
	check ends descriptors first
}

test_the_first_descriptor_with_accounting() {
	need_descriptors 8192
	KPSHIM_SOURCE=accounting check ends descriptors first
}

test_migrations_with_accounting() {
	need_two_cpus
	KPSHIM_SOURCE=accounting unchanged host descriptors migrate
	expect_reports '.[0].threads[1:] | map(count("cpu-migrations") | within(49; 60)) == [true, true]'
}

test_vanishing_thread_ids() { check '.[0].threads | length == 3001' descriptors vanishing_ids; }

test_vanishing_thread_ids_with_accounting() {
	KPSHIM_SOURCE=accounting check '.[0].threads | length == 3001' descriptors vanishing_ids
}

test_filling_the_soft_limit() {
	need_descriptors 8192
	ulimit -Sn 1024
	unchanged host descriptors fill 50
	expect_reports '.[0].threads | length == 51, all(.counters["page-faults"] | .value != null and .source == null)'
}

test_filling_the_hard_limit() {
	ulimit -n 1024
	scene() { test "$(host descriptors fill 1000)" -ge 900; }
	unchanged scene
	expect_equal "$(cat "$ASIDE/shimmed.status")" 0
	expect_reports '.[0].threads | length == 1001, all(count("task-clock", "page-faults", "context-switches") != null)'
}

test_filling_the_hard_limit_with_accounting() {
	ulimit -n 256
	scene() { KPSHIM_SOURCE=accounting host descriptors fill 0 >/dev/null; }
	unchanged scene
	expect_reports 'exits(0)'
}

test_the_limit_in_children() {
	need_descriptors 8192
	ulimit -Sn 1024
	check ends descriptors limit_in_children
}

test_closing_every_descriptor() {
	check 'exits(0), .[0].totals["page-faults"].source == null' descriptors close_all
}

test_taking_every_descriptor_over() {
	ulimit -n 1024
	check 'exits(0), .[0].totals["page-faults"].source == null' descriptors take_over
}

test_taking_every_descriptor_over_with_dup3() {
	ulimit -n 1024
	check 'exits(0), .[0].totals["page-faults"].source == null' descriptors take_over dup3
}

test_taking_every_descriptor_over_unseen() {
	ulimit -n 1024
	check 'exits(0)' descriptors take_over raw
}

test_closing_unseen() { check 'exits(0)' descriptors raw_close; }

test_a_shell_with_high_descriptors() {
	ulimit -n 220
	check ends bash -c 'for n in {195..205}; do eval "exec $n>>file; echo $n >&$n"; done; cat file; rm file'
}

test_chdir() { check 'exits(0)' descriptors chdir; }
test_no_more_files() { check 'exits(0)' descriptors no_more_files; }

test_chroot() {
	need_root
	check 'exits(0), .[0].threads[1].start_routine == "toucher"' descriptors chroot
}

test_dropping_root() {
	need_root
	check 'exits(0)' descriptors drop_root
}

test_dropping_root_and_dying() {
	need_root
	check 'map(.final) == [false]' descriptors drop_root and-die
}

test_seccomp_by_prctl() { check sandboxed sandbox prctl; }
test_seccomp_by_syscall() { check sandboxed sandbox syscall; }
test_a_rejected_filter() { check 'exits(0)' sandbox rejected; }

test_an_inherited_filter_that_kills() {
	unchanged host_under 'sandbox killing' work pages 1000
	expect_reports 'exits(0), .[0].events[0].source == "accounting"'
}

test_a_filter_that_kills_then_exec() {
	check 'map(.trigger) | sort == ["exit", "sandbox"]' sandbox killing work pages 1000
}

test_a_filter_that_forbids_reports() {
	says seccomp sandbox killing_rename env LD_PRELOAD="$SHIM" work touch 1
}

test_threads_in_constructors() { check ends early run; }
test_stacks_of_threads_in_constructors() { KPSHIM_STACKS=1 check '.[0].stacks | length > 1' early run; }
test_a_host_with_its_own_jansson() { check 'snapshots(1)' json_user run; }

build_sanitized() {
	gcc -D_GNU_SOURCE -I"$ROOT" -fsanitize="$1" -o "$1" "$ROOT/tests/hosts/work.c"
	skip_unless "gcc's $1 sanitizer does not start on this kernel" "./$1" pages 1
}

test_address_sanitizer() {
	build_sanitized address
	check '.[0].threads | length == 2' ./address pages 1000
}

test_thread_sanitizer() {
	build_sanitized thread
	check ends ./thread pages 1000
}

test_jemalloc() {
	need_library libjemalloc.so.2
	check ends env LD_PRELOAD="$SHIM:libjemalloc.so.2" stress storm 20
}

test_tcmalloc() {
	need_library libtcmalloc_minimal.so.4
	check ends env LD_PRELOAD="libtcmalloc_minimal.so.4:$SHIM" work endings
}

test_two_copies_report_once() {
	cp "$SHIM" copy.so
	KPSHIM_OUTPUT=reports/ LD_PRELOAD=$PWD/copy.so:$SHIM work pages 1000
	expect_reports 'exits(0)'
}

test_go_is_told_of_run() {
	build_go hello -buildmode=pie
	ldd hello >libraries
	skip_unless 'this Go links no libc' grep libc libraries
	shim ./hello >said 2>&1
	expect_equal "$(sed 's/.*kpshim run.*/advice/' said)" $'advice\nhello'
}
