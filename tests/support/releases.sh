# shellcheck shell=bash
# For the tests of a release, and of the CI jobs that install one.

# Sets TARBALL and DEB. Tests run side by side, so they take turns at make.
# shellcheck disable=SC2034
make_release() {
	need dpkg-shlibdeps flock
	flock "$BUILD/obj/release.lock" make -s -C "$ROOT" BUILD="${BUILD#"$ROOT/"}" release
	TARBALL=$BUILD/release/$(grep -o 'kpshim.*tar\.gz$' "$BUILD/release/SHA256SUMS")
	DEB=$BUILD/release/$(grep -o 'kpshim.*deb$' "$BUILD/release/SHA256SUMS")
}

# main_job COMMAND SHIM    Runs, reports and compares, and sees that it is this shim that counts.
main_job() {
	rm -rf base new maps
	"$1" run -q -r 5 -o base -- work pages 1000
	"$1" run -q -r 5 -o new -- work pages 3000
	expect_all base/* '[.[].threads[] | select(.name == "touch-1000") | faults | near(1000; 15)] | length == 5 and all'
	prints touch-3000 "$1" report new
	"$1" compare base base --limit page-faults=2%
	exits 1 "$1" compare base new --limit page-faults=2%
	prints "$(realpath "$2")" "$1" run -q -o maps -- cat /proc/self/maps
	prints "$(realpath "${2%.so}-hpc.so")" "$1" run -q -o maps --regions mpi -- cat /proc/self/maps
}
