/* What is built and installed, and the rules that the source keeps. */
#include "tests/support/support.h"

E2E_SUITE(project);

Test(project, the_handler_reaches_only_safe_functions)
{
	must("$ROOT/scripts/check-handler $BUILD");
	must("echo 'void *malloc(unsigned long); void *probe(void) { return malloc(1); }' | cc -xc "
	     "-c -o probe.o -");
	must_fail(1, "can reach: malloc", "$ROOT/scripts/check-handler $BUILD probe.o");
}

Test(project, includes_run_one_way)
{
	cr_expect_str_empty(run("cd $ROOT; grep -rE '#include \"(formats|preload|cli)/' core; grep "
				"-rE '#include \"(preload|cli)/' formats; "
				"grep -r '#include \"cli/' preload; grep -r '#include \"preload/' "
				"cli; grep -rE '\\b(getenv\\(|printf\\(|stderr[,)])' core")
				    .out);
}

Test(project, the_shim_needs_libc_alone)
{
	cr_expect_str_eq(
		must("readelf -d $SHIM | grep NEEDED | grep -v ld-linux | grep -o '\\[.*'"),
		"[libc.so.6]\n");
}

Test(project, the_shim_exports_only_hooks_and_public_names)
{
	cr_expect_str_eq(must("names() { nm -D --defined-only $1 | awk '{ sub(/@.*/, \"\", $3); "
			      "print $3 }' | sort -u; }; "
			      "comm -23 <(names $SHIM) <(names $(cc -print-file-name=libc.so.6)) | "
			      "grep -v '^kpshim_'"),
			 "__asan_default_options\n");
}

Test(project, clang_builds_a_working_shim)
{
	need("which clang", "needs clang");
	must("make -s -j2 -C $ROOT BUILD=$PWD/clang CC=clang all; SHIM=$PWD/clang/libkpshim.so "
	     "shim work pages 1000");
	expect("out.json", "thread(\"touch-1000\") | faults | near(1000; 15)");
}

Test(project, a_missing_package_is_named)
{
	must_fail(1, "libjansson-dev", "$ROOT/scripts/check-dependencies shim cc -nostdinc");
}

Test(project, a_tarball_installs_and_uninstalls)
{
	need("git -C $ROOT rev-parse HEAD && which pkg-config",
	     "needs a git checkout and pkg-config");
	must("make -s -C $ROOT BUILD=$PWD dist; tar xf kpshim-*.tar.gz; rm *.gz; make -s -j2 -C "
	     "kpshim-* CFLAGS=-O0 install PREFIX=$PWD/usr LIBDIR=$PWD/usr/lib64");
	must("export LD_LIBRARY_PATH=$PWD/usr/lib64 PKG_CONFIG_PATH=$PWD/usr/lib64/pkgconfig; "
	     "KPSHIM_OUTPUT=preloaded.json LD_PRELOAD=libkpshim.so work touch 1; "
	     "echo '#include <kpshim.h>\nint main(void) { kpshim_region_begin(\"r\"); "
	     "kpshim_region_end(\"r\"); }' >linked.c; "
	     "cc linked.c -Wl,--as-needed $(pkg-config --cflags --libs kpshim); "
	     "KPSHIM_OUTPUT=linked.json ./a.out");
	expect("preloaded.json", ".final");
	expect("linked.json", ".threads[0].regions[0].name == \"r\"");
	expect_in(must("usr/bin/kpshim run -o reports work pages 5 2>&1"), "touch-5");
	cr_expect_str_empty(must("make -s -C kpshim-* uninstall PREFIX=$PWD/usr "
				 "LIBDIR=$PWD/usr/lib64; find usr ! -type d"));
	must("make -s -C kpshim-* install DESTDIR=$PWD/stage; ls "
	     "stage/usr/local/{lib/libkpshim.so,share/man/man1/kpshim.1}");
}

Test(project, manual_pages_are_well_formed)
{
	need("which mandoc", "needs mandoc");
	must("mandoc -Tlint -Wwarning $ROOT/docs/man/*");
}
