# One shim serves every libc, and builds on each.

# use_libc LIBC    Sets $CC.
use_libc() {
	if [ "$1" = musl ]; then need musl-gcc; fi
	CC=$("$ROOT/scripts/other-libc" "$1") || skip 'old versions of glibc come through micromamba, which is not here'
}

# build_hosts NAME...
build_hosts() {
	local name own
	mkdir -p hosts
	for name in "$@"; do
		own=(-fPIE)
		[ "$name" != work ] || own=(-fno-pie -no-pie)
		"$CC" -w -O1 -D_GNU_SOURCE -I"$ROOT" -include tests/hosts/older.h -pthread "${own[@]}" -fomit-frame-pointer -Wl,-z,now \
			-o "hosts/$name" "$ROOT/tests/hosts/$name.c" -ldl -lrt
	done
	PATH=$PWD/hosts:$PATH
}

# rerun SUITE PATTERN    Runs the suite's tests, except those that match, with the hosts built here.
rerun() {
	local name names folder nr_passed=0
	names=$(sed -n 's/^test_\(.*\)() {.*/\1/p' "$ROOT/tests/scenarios/$1.sh" | grep -Ev "$2")
	for name in $names; do
		folder=$ASIDE/$1-$name
		mkdir "$folder"
		(cd "$folder" && KPSHIM_TEST_HOSTS=$OLDPWD/hosts bash -c '. "$KPSHIM_TEST_ROOT/tests/support/run.sh"' bash \
			"$1" "$name" >output 2>&1 </dev/null) || true
		if [ -s "$folder/failures" ] || [[ ! -e $folder/finished && ! -s $folder/skipped ]]; then
			(fail "$1/$name: $(tail -c 700 "$folder/output"; head -c 2000 "$folder/failures")") || true
		elif [ -e "$folder/finished" ]; then
			nr_passed=$((nr_passed + 1))
		fi
	done
	test $nr_passed -gt 0
}

# These bring programs or libraries of their own, which are built for this machine's libc.
FOREIGN='sanitizer|malloc|go_|agrees|constructors|jansson|chromium|collector|core_shows|linkage|header|creation_stacks|stripped'

rerun_host_tests() {
	build_hosts descriptors doomed exits fd_limit own_stacks pasts regions sandbox signals takeover trees work
	rerun unchanged "$FOREIGN${1:+|$1}"
	rerun counting "$FOREIGN${1:+|$1}"
	rerun regions "$FOREIGN${1:+|$1}"
	rerun stacks_of_hosts "$FOREIGN${1:+|$1}"
	rerun descriptors "$FOREIGN|locks_on_the_program${1:+|$1}"
	rerun fatal "delay${1:+|$1}"
	rerun losses "$FOREIGN${1:+|$1}"
}

test_hosts_on_musl() {
	use_libc musl
	# There, two of these hosts crash by themselves, and the third flushes its line too early.
	rerun_host_tests 'vanishing|sa_onstack|at_flush'
}

test_hosts_on_the_oldest_glibc() {
	use_libc 2.17
	# There, timers start their threads through the hook, and pthread_kill goes past it.
	rerun_host_tests 'unseen_threads|kills_its_process'
}

expect_threads_and_regions() {
	silently shim work pages 1000
	expect out.json '.process.exit_code == 0, .process.command == ["work", "pages", "1000"],
		(thread("touch-1000") | .start_routine != null, (faults | near(1000; 15)))'
	silently shim regions empty 10
	expect out.json '.threads[0] | region("all/empty").calls == 10'
}

test_the_shim_runs_on_each_libc_and_builds_there() {
	local libc released=$SHIM
	for libc in musl 2.17 2.28 2.34; do
		use_libc $libc
		build_hosts work regions
		SHIM=$released
		expect_threads_and_regions
		silently make -s -j2 -C "$ROOT" BUILD="$PWD/$libc" CC="$CC" CFLAGS=-O0 shim
		SHIM=$PWD/$libc/libkpshim.so
		expect_threads_and_regions
	done
}

test_the_shim_needs_nothing_newer_than_glibc_2_17() {
	readelf -V "$SHIM" | sed -n '/Version needs/,$p' | grep -o 'GLIBC_[0-9A-Z_.]*' >needed
	expect_equal "$(sort -V needed <(echo GLIBC_2.17) | tail -n 1)" GLIBC_2.17
}

test_a_library_may_bring_threads_to_a_program_without_them() {
	use_libc 2.17
	"$CC" -shared -fPIC -pthread -o library.so -xc - <<-'END'
		#include <pthread.h>
		static void *worker(void *argument) { return argument; }
		int run(void) { pthread_t id; return pthread_create(&id, 0, worker, 0) || pthread_join(id, 0); }
	END
	"$CC" -xc - -ldl <<-'END'
		#include <dlfcn.h>
		int main(void) { return ((int (*)(void))dlsym(dlopen("./library.so", RTLD_NOW), "run"))(); }
	END
	exits 1 grep libpthread <(readelf -d a.out)
	silently shim ./a.out
	expect out.json '.threads[1] | .start_routine == "worker", .state == "exited"'
}

test_run_counts_musl_programs_wherever_they_are() {
	use_libc musl
	build_hosts work
	echo 'work "$@" && true' >script
	for command in work 'env work' 'sh script'; do
		rm -rf reports
		# shellcheck disable=SC2086
		silently kpshim run -q -o reports $command pages 1000
		kpshim report --json reports >merged
		expect merged 'thread("touch-1000") | .start_routine != null, (faults | near(1000; 15))'
	done
}

test_an_exit_inside_musl_has_an_unknown_code() {
	use_libc musl
	"$CC" -xc - <<<$'#include <err.h>\nint main(void) { errx(3, "no"); }'
	exits 3 shim ./a.out
	expect out.json '.trigger == "exit", .process.exit_code == null'
}
