# What is built and installed, and the rules that the source keeps.

test_the_handler_reaches_only_safe_functions() {
	"$ROOT/scripts/check-handler" "$BUILD"
	for call in 'malloc(1)' 'kp_libc()->dlerror()'; do
		sed "/^KP_EXPORT int close(/{n;s/\$/ static void *volatile kept; kept = $call;/}" "$ROOT/preload/hooks/descriptors.c" |
			cc -xc -c -fPIC -fvisibility=hidden -ffunction-sections -D_GNU_SOURCE -I"$ROOT" -o descriptors.o -
		must_fail 1 "can reach: ${call%%(*}" "$ROOT/scripts/check-handler" "$BUILD" descriptors.o
	done
}

test_includes_run_one_way() {
	cd "$ROOT"
	exits 1 grep -rE '#include "(formats|preload|cli)/' core
	exits 1 grep -rE '#include "(preload|cli)/' formats
	exits 1 grep -r '#include "cli/' preload
	exits 1 grep -r '#include "preload/' cli
}

test_the_core_neither_prints_nor_reads_the_environment() {
	exits 1 grep -rE '\b(getenv\(|printf\(|stderr[,)])' "$ROOT/core"
}

test_the_shim_needs_libc_alone() {
	expect_equal "$(readelf -d "$SHIM" | grep NEEDED | grep -o '\[.*')" '[libc.so.6]'
}

test_the_shim_exports_only_hooks_and_public_names() {
	names() { nm -D --defined-only "$1" | awk '{ sub(/@.*/, "", $3); print $3 }' | sort -u; }
	names "$SHIM" >ours
	names "$(cc -print-file-name=libc.so.6)" >libc
	expect_equal "$(comm -23 ours libc | sed '/^kpshim_/d')" __asan_default_options
}

test_clang_builds_a_working_shim() {
	need clang
	make -s -j2 -C "$ROOT" BUILD="$PWD/clang" CC=clang all
	SHIM=$PWD/clang/libkpshim.so shim work pages 1000
	expect out.json 'thread("touch-1000") | faults | near(1000; 15)'
}

test_a_missing_package_is_named() {
	must_fail 1 libjansson-dev "$ROOT/scripts/check-dependencies" shim cc -nostdinc
}

test_a_tarball_installs_and_uninstalls() {
	need git pkg-config
	skip_unless 'needs a git checkout' git -C "$ROOT" rev-parse HEAD
	make -s -C "$ROOT" BUILD="$PWD" dist
	tar xf kpshim-*.tar.gz
	rm kpshim-*.tar.gz
	make -s -j2 -C kpshim-* CFLAGS=-O0 install PREFIX="$PWD/usr" LIBDIR="$PWD/usr/lib64"

	LD_LIBRARY_PATH=$PWD/usr/lib64 KPSHIM_OUTPUT=preloaded.json LD_PRELOAD=libkpshim.so work touch 1
	expect preloaded.json .final

	cat >linked.c <<-'END'
		#include <kpshim.h>
		int main(void) { kpshim_region_begin("r"); kpshim_region_end("r"); }
	END
	PKG_CONFIG_PATH=$PWD/usr/lib64/pkgconfig pkg-config --cflags --libs kpshim >flags
	cc linked.c -Wl,--as-needed @flags
	LD_LIBRARY_PATH=$PWD/usr/lib64 KPSHIM_OUTPUT=linked.json ./a.out
	expect linked.json '.threads[0].regions[0].name == "r"'

	says touch-5 usr/bin/kpshim run -o reports work pages 5

	expect_equal "$(make -s -C kpshim-* uninstall PREFIX="$PWD/usr" LIBDIR="$PWD/usr/lib64")" ''
	expect_equal "$(find usr ! -type d)" ''
	make -s -C kpshim-* install DESTDIR="$PWD/stage"
	ls stage/usr/local/{lib/libkpshim.so,share/man/man1/kpshim.1}
}

test_manual_pages_are_well_formed() {
	need mandoc
	silently mandoc -Tlint -Wwarning "$ROOT"/docs/man/*
}
