# The names of packages, for each package manager.

# with_only MANAGER COMMAND...    The PATH has no other package manager, and this one must not be run.
with_only() {
	mkdir -p "$1"
	ln -sf "$(which awk)" "$(which cat)" "$(which uname)" "$(which dirname)" "$1"
	printf '#!/bin/sh\n: >ran\n' >"$1/$1"
	chmod +x "$1/$1"
	PATH=$PWD/$1 "${@:2}"
}

test_other_systems_are_told_their_own_names() {
	says 'dnf install make gcc glibc-devel libpfm-devel' with_only dnf "$ROOT/scripts/packages" build
	says 'apk add make gcc musl-dev linux-headers' with_only apk "$ROOT/scripts/packages" build
	says 'No apk package is known for what Debian calls: libpfm4-dev' with_only apk "$ROOT/scripts/packages" build
	says "equivalents of Debian's: make gcc libc6-dev" with_only other "$ROOT/scripts/packages" build
	exits 1 test -e ran
	must_fail 1 'jansson-devel libpfm-devel' with_only dnf "$ROOT/scripts/check-dependencies" shim /bin/false
}

test_no_set_keeps_a_debian_name_of_a_library() {
	local manager
	for manager in dnf apk; do
		"$ROOT/scripts/packages" --list $manager build release test guest soak bench lint | tr ' ' '\n' >$manager.names
		expect_in $manager.names make
	done
	exits 1 grep -e '-dev$' dnf.names
	exits 1 grep -E '^lib(c6|pfm4|jansson|dw|elf|iberty|zstd|expat1|python)|-devel$|^python3-(yaml|jsonschema)' apk.names
}

test_every_package_that_the_build_asks_for_is_in_a_set() {
	local part name
	"$ROOT/scripts/packages" --list apt build release | tr ' ' '\n' >sets
	for part in shim command static; do
		must_fail 1 'Missing packages: lib' with_only apt-get "$ROOT/scripts/check-dependencies" $part /bin/false
		sed -n 's/^Missing packages: //p' "$ASIDE/stderr" | tr ' ' '\n' >asked
		while read -r name; do grep -Fx "$name" sets; done <asked
	done
	must_fail 1 'needs dpkg-dev' with_only dnf "$ROOT/scripts/check-dependencies" deb cc
}

test_bad_arguments_are_refused() {
	must_fail 2 "no set 'biuld'" "$ROOT/scripts/packages" --list dnf biuld build
	must_fail 2 "no set 'biuld'" with_only dnf "$ROOT/scripts/packages" biuld
	must_fail 2 'takes apt, dnf or apk' "$ROOT/scripts/packages" --list pacman build
}
