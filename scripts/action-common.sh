# shellcheck shell=bash
# What the steps of action.yml share. Inputs and event data reach them only as variables.
set -euo pipefail
shopt -s inherit_errexit

# annotate notice|warning|error MESSAGE
annotate() {
	local message=${2//%/%25}
	echo "::$1 title=kpshim::${message//[$'\r\n']/ }" >&2
}

die() {
	annotate error "$*"
	exit 1
}

output() {
	echo "$1=${2//[$'\r\n']/ }" >>"$GITHUB_OUTPUT"
}

for variable in RUNNER_TEMP GITHUB_OUTPUT GITHUB_PATH; do
	[ -n "${!variable-}" ] || die "$variable is not set: this script runs as a step of action.yml"
done

# In a container, the checkout belongs to another user. Hooks must not run beside the token.
git() {
	command git -c safe.directory='*' -c core.hooksPath=/dev/null "$@"
}
