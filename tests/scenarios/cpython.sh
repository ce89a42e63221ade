# CPython's own tests, with and without the shim: a case has the same outcome.

PYTHON=/usr/bin/python3

# run_module MODULE FOLDER [VARIABLE=VALUE...]    Leaves a line for each case in FOLDER/outcomes.
run_module() {
	mkdir "$2"
	# A background job starts with SIGINT ignored. Status 2 means that cases failed, which is an outcome.
	env -C "$2" --default-signal TMPDIR="$PWD/$2" "${@:3}" \
		$PYTHON -m test --timeout 400 --junit-xml results.xml --verbose "$1" >"$2/log" 2>&1 ||
		[[ $? = 2 ]] || fail "$1 did not finish ($2): $(tail -n 30 "$2/log")"
	support outcomes "$2/results.xml" >"$2/outcomes"
}

# same_outcomes MODULE FEWEST_PASSES
same_outcomes() {
	skip_unless "needs CPython's tests" $PYTHON -c "import test.$1"
	run_module "$1" bare &
	run_module "$1" shimmed LD_PRELOAD="$SHIM" KPSHIM_OUTPUT="$PWD/reports/"
	wait $!

	test "$(grep -c ' passed$' bare/outcomes)" -ge "$2"
	diff bare/outcomes shimmed/outcomes >differences ||
		fail "without (<) and with (>) the shim: $(cat differences; sed -En '/^(FAIL|ERROR): /,/^$/p' {shimmed,bare}/log)"
	# The interpreter that ran the cases was counted to its end.
	grep -lZ -e --junit-xml -r reports | xargs -0 cat >interpreters
	expect_all interpreters 'any(.trigger == "exit" and faults > 1000)'
}

test_threading() { same_outcomes test_threading 150; }
test_signal() { same_outcomes test_signal 40; }
test_os() { same_outcomes test_os 200; }
test_subprocess() { same_outcomes test_subprocess 250; }
