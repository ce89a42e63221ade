# shellcheck shell=bash source-path=SCRIPTDIR
# Runs the function test_$2 of tests/scenarios/$1.sh. scenario.c reads the files that this leaves.

# The test's folder is $ASIDE/work. What is no part of the scene goes beside it.
ASIDE=$PWD
mkdir work && cd work || exit

. "$KPSHIM_TEST_ROOT/tests/support/prelude.sh"
. "$KPSHIM_TEST_ROOT/tests/support/verdicts.sh"
. "$KPSHIM_TEST_ROOT/tests/support/needs.sh"

# The trap also runs in subshells whose status nobody reads, as in `echo "$(false)"` and `<(false)`.
set -o errexit -o errtrace -o nounset -o pipefail
shopt -s inherit_errexit
trap 'on_error "$?" "$BASH_COMMAND"' ERR

# shellcheck source=/dev/null
. "$ROOT/tests/scenarios/$1.sh"
"test_$2"
: >"$ASIDE/finished"
