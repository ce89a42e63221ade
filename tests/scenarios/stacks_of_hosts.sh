# A host's code runs only on stacks that it would have had, and its own stacks change nothing.

# shellcheck source=tests/support/unharmed.sh
. "$ROOT/tests/support/unharmed.sh"

test_sa_onstack_without_an_alternate_stack_means_the_threads_own() {
	unharmed_and_counted '0 of 16 astray' own_stacks large_handlers
}

test_a_handler_that_comes_with_a_snapshot_runs_on_the_threads_stack() {
	unharmed_and_counted '0 of 2 astray' own_stacks nested
}

test_a_handler_that_comes_while_the_shim_works_runs_on_the_threads_stack() {
	local work
	for work in signals snapshots threads; do
		unharmed_and_counted '0 astray' own_stacks pestered $work
	done
}

test_no_handler_runs_inside_a_fatal_signal() {
	unharmed_and_counted SIGTERM own_stacks nested_in_fatal
}

test_a_small_or_freed_alternate_stack_does_not_change_a_death() {
	local stack thread
	for stack in small freed; do
		for thread in '' thread; do
			unharmed SIGTERM own_stacks bad_stack $stack term $thread
			unharmed SIGABRT own_stacks bad_stack $stack abort $thread
			unharmed SIGILL own_stacks bad_stack $stack trap $thread
		done
	done
}

test_a_snapshot_stays_off_an_alternate_stack_that_the_host_does_not_use() {
	local stack
	for stack in small freed reused; do
		unharmed_and_counted '' own_stacks bad_stack $stack snapshot
		unharmed_and_counted '' own_stacks bad_stack $stack snapshot thread
	done
}

test_a_handler_that_just_fits_its_alternate_stack_still_does() {
	unharmed_and_counted '0 of 2 astray' own_stacks tight_stack
}

test_a_conservative_collector_survives_snapshots() {
	skip_unless 'needs libgc' test -e "$(cc -print-file-name=libgc.so.1)"
	unharmed '' collected lists
	expect_all reports/*.json 'any(.trigger == "signal"), any(.trigger == "exit")'
}
