# shellcheck shell=bash
# Holds a host under the shim against the same host without it.

# Prints what a command wrote, and how it ended. LIMITS is its soft:hard limit of descriptors.
outcome() {
	local status=0
	{ timeout -s KILL 120 prlimit ${LIMITS:+--nofile=$LIMITS} env "$@" >"$ASIDE/outcome" 2>&1 || status=$?; } 2>/dev/null
	cat "$ASIDE/outcome"
	if [ "$status" -gt 128 ]; then
		echo "SIG$(kill -l "$status")"
	elif [ "$status" != 0 ]; then
		echo "status $status"
	fi
}

# The same under the shim. reports/ then has only this command's reports.
outcome_with_shim() {
	rm -rf reports
	outcome KPSHIM_OUTPUT="${KPSHIM_OUTPUT-reports/}" LD_PRELOAD="$SHIM" "$@"
}

# unharmed OUTCOME COMMAND...    Each difference is a failure, but the test goes on to its other cases.
unharmed() {
	local actual
	actual=$(outcome "${@:2}")
	[ "$actual" = "$1" ] || fail "even without the shim, ${*:2} gave '$actual', not '$1'"
	actual=$(outcome_with_shim "${@:2}")
	[ "$actual" = "$1" ] || (fail "with the shim, ${*:2}${LIMITS:+ (limits $LIMITS)} gave '$actual', not '$1'") || true
}

# The same, and the shim did count it.
unharmed_and_counted() {
	unharmed "$@"
	exists 'reports/*.json' >/dev/null || (fail "${*:2}${LIMITS:+ (limits $LIMITS)} left no report") || true
}
