# shellcheck shell=bash
# What every test's shell knows.

ROOT=$KPSHIM_TEST_ROOT
BUILD=$KPSHIM_TEST_BUILD
SHIM=$BUILD/libkpshim.so
SAMPLES=$ROOT/tests/samples/version-1
PATH=$BUILD:${KPSHIM_TEST_HOSTS:+$KPSHIM_TEST_HOSTS:}$BUILD/tests/hosts:$PATH:/usr/sbin:/sbin
export LC_ALL=C.UTF-8
ulimit -Sc 0

# Runs a command under the shim, with reports going to out.json unless the caller says otherwise.
shim() {
	KPSHIM_OUTPUT=${KPSHIM_OUTPUT-out.json} LD_PRELOAD=$SHIM "$@"
}

# The same in the background, so that $! is the command's own pid.
shim_in_background() {
	KPSHIM_OUTPUT=${KPSHIM_OUTPUT-out.json} LD_PRELOAD=$SHIM "$@" <&0 &
}

# Makes this shell's `unprivileged` work: the build may be where only root can read it.
share_build() {
	mkdir -p "$ASIDE/bin"
	cp "$SHIM" "$BUILD/kpshim" "$BUILD/tests/hosts/work" "$ASIDE/bin"
	chmod -R a+rwX . "$ASIDE/bin"
	PATH=$ASIDE/bin:$PATH
	SHIM=$ASIDE/bin/libkpshim.so
}

unprivileged() {
	if [ "$EUID" = 0 ]; then
		setpriv --reuid=65534 --regid=65534 --clear-groups "$@"
	else
		"$@"
	fi
}

# perf mounts tracefs if it can, so it gets a mount namespace of its own.
perf() {
	if [ "$EUID" = 0 ] && unshare -m true 2>/dev/null; then
		unshare -m perf "$@"
	else
		command perf "$@"
	fi
}

perf_allowed() {
	grep -Eq '[0-9] +page-faults' <<<"$(perf stat -e page-faults true 2>&1 || true)"
}

has_pmu() {
	grep -Eq '[0-9] +[a-z_/]*instructions' <<<"$(perf stat -e instructions:u true 2>&1 || true)"
}

# One event's count in a file from `perf stat -x,`.
perf_count() {
	awk -F, -v event="$2" '$3 ~ "^" event { sum += $1 } END { printf "%.3f", sum }' "$1"
}

await() {
	for _ in $(seq 3000); do
		"$@" >/dev/null 2>&1 && return
		sleep 0.01
	done
	echo "gave up waiting for: $*" >&2
	return 1
}

exists() {
	compgen -G "$1"
}

free_port() {
	python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])'
}

# The distribution's Python is the one that has jsonschema.
validate() {
	support validate "$ROOT/docs/report.schema.json" "$@"
}

# in_guest FUNCTION [ARGUMENT...]
# Runs the function, which may call `shim`, in the emulated guest, and brings back the files that it leaves.
# GUEST_FILE names one more file for its /bin, and GUEST_FUNCTIONS one more function.
in_guest() {
	need qemu-system-aarch64 aarch64-linux-gnu-gcc cpio
	skip_unless 'the emulated guest cannot be fetched: try scripts/pmu-guest --fetch' "$ROOT/scripts/pmu-guest" --fetch
	{
		echo SHIM=/lib/libkpshim.so
		declare -f shim "$1" ${GUEST_FUNCTIONS:+"$GUEST_FUNCTIONS"}
		echo "(set -e; ${*@Q}) >&2"
		echo 'test $? = 0 && tar c . | base64'
	} >"$ASIDE/job"
	"$ROOT/scripts/pmu-guest" "$ASIDE/job" ${GUEST_FILE:+"$GUEST_FILE"} >"$ASIDE/files"
	base64 -d "$ASIDE/files" | tar x --no-same-owner --no-overwrite-dir -m
}

# run_without_losses FOLDER ARGUMENT...    On a busy machine, the kernel may drop records from a run.
run_without_losses() {
	for _ in {1..10}; do
		rm -rf "$1"
		kpshim run -q -o "$@"
		if jq -e '(.lost_records // 0) == 0' "$1"/*; then return; fi
	done
	fail "ten runs all lost records: ${*:2}"
}

# Writes one run of one thread for each value of task-clock (in ms) to a folder. `$1` edits each.
fake_runs() {
	local edit=$1 folder=$2 number=0 value
	mkdir -p "$folder"
	for value in "${@:3}"; do
		jq --arg id "$folder-$((++number))" --argjson ms "$value" '.run_id = $id | del(.unattributed)
			| (.totals, .threads[0].counters)["task-clock"] = {value: ($ms * 1e6 | round)} | .threads |= .[:1]
			| '"$edit" "$SAMPLES/shim.json" >"$folder/$number.json"
	done
}

# Runs a command on a terminal of this width, and prints what it wrote.
on_terminal() {
	script -qec "stty cols $1 rows 40; TERM=xterm ${*:2}" /dev/null | tr -d '\r'
}

# browse PAGE STEP...    A step is a click, a key, some typing, or JavaScript that must be true: see browser.js.
browse() {
	need chromium node
	node "$ROOT/tests/support/browser.js" "$@"
}

build_static() {
	cc -O2 -D_GNU_SOURCE -I"$ROOT" -static -o static "$ROOT/tests/hosts/work.c"
}

support() {
	/usr/bin/python3 "$ROOT/tests/support/$1.py" "${@:2}"
}

# build_go OUTPUT [OPTION...]
build_go() {
	need go
	GOCACHE=$ASIDE/go-cache go build -o "$@" "$ROOT/tests/hosts/hello.go"
}

paranoid_level() {
	cat /proc/sys/kernel/perf_event_paranoid
}
