# shellcheck shell=bash
# What the suites of libkpshim-hpc.so share.

HPC=$BUILD/libkpshim-hpc.so
export CPATH=$ROOT/tests/hosts/hpc OMP_NUM_THREADS=2

# As `shim`, with both libraries.
hpc() {
	SHIM=$SHIM:$HPC shim "$@"
}

# calls FILE    Prints NAME=CALLS for each region, over all threads, on one line.
calls() {
	jq -r '[.threads[].regions[]?] | group_by(.name) | map("\(.[0].name)=\(map(.calls) | add)") | join(" ")' "$1"
}
