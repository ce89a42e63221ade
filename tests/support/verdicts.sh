# shellcheck shell=bash
# Assertions. A verdict goes to a file, so that neither a redirection nor a subshell can hide it.

# fail MESSAGE
fail() {
	local frame
	for ((frame = ${#FUNCNAME[@]} - 1; frame > 0; frame--)); do
		if [[ ${BASH_SOURCE[frame]-} = */tests/scenarios/* ]]; then
			printf '%s:%s: ' "${BASH_SOURCE[frame]#"$ROOT/"}" "${BASH_LINENO[frame - 1]}"
		fi
	done >>"$ASIDE/failures"
	printf '%.3000s\n' "$*" >>"$ASIDE/failures"
	exit 1
}

# skip REASON
skip() {
	printf '%s' "${1:?a skip says why}" >"$ASIDE/skipped"
	exit 1
}

on_error() {
	# A subshell has given the verdict already.
	if [ -s "$ASIDE/failures" ] || [ -s "$ASIDE/skipped" ]; then
		exit 1
	fi
	fail "status $1 from: $2"
}

# exits STATUS COMMAND...
exits() {
	local actual_status=0
	"${@:2}" || actual_status=$?
	[ "$actual_status" = "$1" ] || fail "status $actual_status, not $1, from: ${*:2}"
}

# must_fail STATUS WORDS COMMAND...    The words are on stderr.
must_fail() {
	local actual_status=0 actual_errors
	"${@:3}" 2>"$ASIDE/stderr" || actual_status=$?
	actual_errors=$(tr -d '\0' <"$ASIDE/stderr")
	[[ $actual_status = "$1" && $actual_errors = *"$2"* ]] ||
		fail "${*:3}: should exit with $1 and say '$2', but gave $actual_status and said: $actual_errors"
}

# prints WORDS COMMAND...    It succeeds, with the words on stdout.
prints() {
	"${@:2}" >"$ASIDE/stdout"
	expect_in "$ASIDE/stdout" "$1"
}

# says WORDS COMMAND...    It succeeds, with the words on stderr.
says() {
	must_fail 0 "$@"
}

# silently COMMAND...    It succeeds, with nothing on stdout or stderr.
silently() {
	"$@" >"$ASIDE/stdout" 2>&1 || fail "status $? from: $*: $(cat "$ASIDE/stdout")"
	[ ! -s "$ASIDE/stdout" ] || fail "$*: should be silent, but wrote: $(cat "$ASIDE/stdout")"
}

# expect_equal ACTUAL EXPECTED
expect_equal() {
	[ "$1" = "$2" ] || fail "got '$1', not '$2'"
}

# expect_in FILE WORDS...
expect_in() {
	local text words
	text=$(cat "$1")
	for words in "${2:?}" "${@:3}"; do
		[[ $text = *"$words"* ]] || fail "no '$words' in ${1##*/}: $text"
	done
}

# expect_not_in FILE WORDS...
expect_not_in() {
	local text words
	text=$(cat "$1")
	for words in "${2:?}" "${@:3}"; do
		[[ $text != *"$words"* ]] || fail "'$words' in ${1##*/}: $text"
	done
}

# expect FILE [JQ OPTION...] FILTER    The file has one JSON value, and the filter gives only true.
expect() {
	judge 'one(.[])' "$@"
}

# expect_all FILE... [JQ OPTION...] FILTER    The same, for the array of all the files' values.
expect_all() {
	judge . "$@"
}

judge() {
	local subject=$1 filter=${*: -1} results
	set -- "${@:2:$#-2}"
	results=$(jq -cs -L "$ROOT/tests/support" "include \"reports\"; [$subject | ($filter)]" "$@" 2>&1 </dev/null) ||
		fail "$*: $filter"$'\n'"$results"
	[[ $results =~ ^\[true(,true)*\]$ ]] ||
		fail "$*: $filter"$'\n'"gave ${results:0:300} for: $(jq -c 'del(objects | .host, .format, .version)' "$@" </dev/null)"
}

# Every report under the test's folder fits the schema and adds up.
expect_valid_reports() {
	validate . 2>"$ASIDE/stderr" || fail "an invalid report: $(tail -c 1500 "$ASIDE/stderr")"
}
