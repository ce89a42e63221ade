# The harness itself: no failure goes unseen.

# Runs a test with this body as the harness would. Its verdict is then in the folder `inner`.
run_inner() {
	rm -rf inner tree
	mkdir -p inner tree/tests/scenarios
	ln -s "$ROOT/tests/support" tree/tests/
	printf 'test_it() {\n%s\n:\n}\n' "$1" >tree/tests/scenarios/inner.sh
	KPSHIM_TEST_ROOT=$PWD/tree env -C inner bash "$ROOT/tests/support/run.sh" inner it || true
}

test_a_failure_is_seen_wherever_it_happens() {
	local body
	for body in 'false' 'false | cat' 'echo "$(false)"' 'local text=$(false; echo on)' 'cat <(false)' \
		'(false; true)' 'false 2>/dev/null' 'helper() { false; true; }; helper' 'no-such-program' \
		'{ false; true; } & wait' '(fail why) || true'; do
		run_inner "$body"
		[ -s inner/failures ] || fail "unseen: $body"
		expect_in inner/failures 'inner.sh:2: '
	done
}

test_false_assertions_fail() {
	local body
	for body in 'exits 1 true' 'must_fail 1 words false' 'must_fail 2 "" false' 'prints a echo b' \
		'says a echo a' 'silently echo a' 'silently false' 'expect_equal a b' 'expect_in a 1 2' \
		'expect_not_in a 2 1' 'expect_not_in missing 1' 'expect a ". == 1, . == 2"' 'expect a empty' \
		'expect a .' 'expect a a true' 'expect_all missing true' 'expect_all a "syntax error"' \
		'expect_valid_reports'; do
		run_inner "echo 1 >a; $body"
		[ -s inner/failures ] || fail "passed: $body"
	done
}

test_a_test_that_stops_early_has_not_finished() {
	local body
	for body in 'exit 0' 'echo "$unset_variable"' 'kill -KILL $$'; do
		run_inner "$body"
		[ ! -e inner/finished ] || fail "finished: $body"
	done
}

test_a_failure_that_is_asked_for_passes() {
	run_inner 'exits 3 sh -c "exit 3"; if text=$(false); then false; fi; text=$(false) || true'
	expect_equal "$(ls inner)" $'finished\nwork'
}

test_a_skip_says_why() {
	run_inner '(need no-such-program); false'
	expect_equal "$(ls inner)" $'skipped\nwork'
	expect_equal "$(cat inner/skipped)" 'needs no-such-program'
}

test_only_a_listed_skip_passes_ci() {
	tally() { awk -f "$ROOT/tests/support/tally.awk" -v expected="$ROOT/tests/expected-skips" "$@"; }
	printf 'ok - a::passes  (0.01s)\nok - a::skips  # SKIP needs root\n' >listed
	echo 'ok - a::skips  # SKIP needs gdb' >unlisted
	echo 'not ok - a::fails  (0.01s)' >failed
	prints '1 passed, 0 failed, 1 skipped' tally who=user listed
	exits 1 tally who=root listed who=user listed unlisted failed >said
	expect_in said 'as root, a::skips: this skip is not in' 'needs gdb' 'FAILED as user, a::fails'
	expect_equal "$(tail -n1 said)" '2 passed, 3 failed, 1 skipped'
	exits 1 tally /dev/null
}
