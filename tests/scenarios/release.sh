# The tarball and the Debian package.
# shellcheck source=tests/support/releases.sh
. "$ROOT/tests/support/releases.sh"

unpack_to() {
	make_release
	mkdir -p "$1"
	tar xf "$TARBALL" -C "$1" --strip-components=1
}

test_the_checksums_cover_both_files() {
	make_release
	cd "$BUILD/release"
	expect_equal "$(sha256sum --check --strict SHA256SUMS)" "${TARBALL##*/}: OK"$'\n'"${DEB##*/}: OK"
}

test_the_tarball_works_wherever_it_is_unpacked() {
	local place
	for place in plain 'with two blanks' 'a:colon'; do
		unpack_to "$place"
		main_job "$PWD/$place/bin/kpshim" "$place/lib/libkpshim.so"
	done
	mkdir links
	ln -s '../with two blanks/bin/kpshim' links/kpshim
	PATH=$PWD/links:$PATH main_job kpshim 'with two blanks/lib/libkpshim.so'
	SHIM=$PWD/plain/lib/libkpshim.so shim work pages 1000
	expect out.json 'thread("touch-1000") | faults | near(1000; 15)'
}

test_the_tarball_simulates_with_no_valgrind() {
	skip_unless 'the simulator was not built: it needs the package valgrind' test -x "$BUILD/kpshim-simulator"
	need_strace
	unpack_to 'a folder'
	strace -f -qq -e trace=%file -o opened 'a folder/bin/kpshim' run -q --simulate -o reports simulated marks
	expect reports/*.run.json '.threads[0] | region("outer") | count("instructions") | near(3e6; 200)'
	exits 1 grep /usr/libexec/valgrind opened
	expect_in 'a folder/share/doc/kpshim/NOTICES' 'GNU GPL' libcoregrind
}

test_the_command_of_the_tarball_loads_no_library() {
	need_perf
	need_strace
	unpack_to here
	readelf -ld here/bin/kpshim >headers
	expect_not_in headers INTERP NEEDED
	# A stripped program makes elfutils look for symbols elsewhere.
	strip -o bare "$(which work)"
	strace -o calls -e trace=openat here/bin/kpshim run -q --sample cpu-clock:u -o d -- ./bare callers 100
	expect_in calls /bare
	expect_not_in calls ld.so.cache libdebuginfod
}

test_the_tarball_has_every_subcommand() {
	local format
	need_perf
	unpack_to 'some place'
	PATH="$PWD/some place/bin:$PATH"
	kpshim run -q --sample cpu-clock:u -o sampled -- work callers 400
	expect sampled/* 'share_under("heavy_caller") | near(0.75; 0.1)'
	kpshim run -q --sample cpu-clock:u -o mangled -- profiled mangled
	expect mangled/* 'share_under("shapes::Circle::area") > 0.3'
	for format in csv html folded perfetto; do
		cmp <(kpshim export --to $format sampled) <("$BUILD/kpshim" export --to $format sampled)
	done
	cmp <(kpshim report sampled) <("$BUILD/kpshim" report sampled)
	support make_recording i915 | kpshim import - -o gpu.json
	support make_recording perf | kpshim import - -o perf.json
	expect_all gpu.json perf.json '.[].totals | length > 0'
	kpshim watch -p $$ -e page-faults:u --duration 10ms -o watched.json
	expect watched.json 'count("page-faults:u") != null'
	prints page-faults kpshim list
	prints 'the shim is beside this command' kpshim doctor
	prints 'right    page faults for each thread' kpshim doctor --verify

	mkfifo gate
	SHIM=$ASIDE/libkpshim.so
	cp 'some place/lib/libkpshim.so' "$SHIM"
	shim_in_background bash -c ': >ready; read -r <>gate'
	await exists ready
	kpshim snap $! >snapshot
	echo >gate
	wait $!
	expect "$(cat snapshot)" '.final == false'
}

test_the_tarball_brings_libpfm_for_the_command_and_the_shim() {
	local place events=PERF_COUNT_SW_PAGE_FAULTS:u
	need_perf
	for place in plain 'a blank' 'a:colon'; do
		unpack_to "$place"
		rm -rf inside loader.*
		LD_DEBUG=libs LD_DEBUG_OUTPUT=loader "$place/bin/kpshim" run -q -e $events -o inside -- work pages 1000
		expect_all inside/* --arg e $events 'one(.[].threads[] | select(.name == "touch-1000")) | count($e) | near(1000; 15)'
		grep -E 'calling init: .*(/lib/kpshim|/fd/[0-9]+)/libpfm.so.4' loader.*
	done
	plain/bin/kpshim run -q --outside -e $events -o outside -- work pages 1000
	expect outside/* --arg e $events 'count($e) > 1000'
	cmp <(LIBPFM_FORCE_PMU=skl plain/bin/kpshim list libpfm4) <(LIBPFM_FORCE_PMU=skl kpshim list libpfm4)

	# The program's own search path comes first, and other events leave it alone.
	export LD_LIBRARY_PATH=/own
	expect_equal "$(plain/bin/kpshim run -q -e $events printenv LD_LIBRARY_PATH)" "/own:$(pwd -P)/plain/lib/kpshim"
	expect_equal "$(plain/bin/kpshim run -q -e page-faults:u printenv LD_LIBRARY_PATH)" /own
}

test_the_tarball_has_the_header_the_manuals_and_the_notices() {
	local page library notice
	need pkg-config
	unpack_to here
	for page in "$ROOT"/docs/man/*; do
		cmp "$page" "here/share/man/man${page##*.}/${page##*/}"
	done
	echo 'int main(void) { kpshim_region_begin("r"); kpshim_region_end("r"); }' >linked.c
	PKG_CONFIG_PATH=$PWD/here/lib/pkgconfig pkg-config --cflags --libs kpshim >flags
	cc -include kpshim.h linked.c @flags
	KPSHIM_OUTPUT=linked.json ./a.out
	expect linked.json '.threads[0].regions[0].name == "r"'

	cd here/share/doc/kpshim
	cmp LICENSE "$ROOT/LICENSE"
	for library in c gcc jansson pfm unwind dw elf iberty zstd expat yaml z lzma bz2; do
		notice=$(awk -v name="lib$library.a" '$1 == name { print $2 }' NOTICES)
		grep -qi copyright "$notice"
	done
	expect_in licenses/common-licenses/LGPL-2.1 'GNU LESSER GENERAL PUBLIC LICENSE'
}

test_a_library_of_no_package_needs_its_notice() {
	unpack_to tree
	mkdir notices
	cp "$(cc -print-file-name=libz.a)" libown.a
	echo "$PWD/libown.a(member.o)" >map
	pack() { env -C "$ROOT" CC=cc "$@" packaging/make-tarball "$PWD/tree" "$PWD/packed.tar.gz" "$PWD/map"; }
	must_fail 1 'put it in DIR/libown.txt' pack
	echo 'Its terms' >notices/libown.txt
	pack NOTICES="$PWD/notices"
	prints 'Its terms' tar xOf packed.tar.gz tree/share/doc/kpshim/licenses/libown.txt
}

test_the_debian_package_works_unpacked() {
	make_release
	dpkg-deb --extract "$DEB" root
	main_job root/usr/bin/kpshim root/usr/lib/*/libkpshim.so
	prints libpfm4 dpkg-deb --field "$DEB" Depends
	expect_in root/usr/share/doc/kpshim/copyright 'MIT License' copyright.libjansson copyright.libiberty
	ls root/usr/{include/kpshim.h,share/man/man1/kpshim.1.gz,share/doc/kpshim/copyright.libjansson}
}

test_lintian_passes_the_debian_package() {
	need lintian
	make_release
	lintian --fail-on error,warning "$DEB" >&2
}
