# Names stay true when files change and addresses are used again.

# Builds the programs and the libraries `one` and `two`, which differ in a function's name, and `load`.
# Each spins for 100 ms of CPU time, and then for as long as the file `stay` exists.
build_code() {
	cat >code.c <<-'E'
		#include <time.h>
		#include <unistd.h>
		__attribute__((noinline)) void HOT(void) { for (volatile int i = 0; i < 500000; i++); }
		void go(void) { for (long end = clock() + 100000; clock() < end || !access("stay", F_OK);) HOT(); }
		int main(int argc, char **argv) { if (argc > 1) unlink(argv[0]); go(); return 0; }
	E
	cat >load.c <<-'E'
		#define _GNU_SOURCE
		#include <dlfcn.h>
		#include <fcntl.h>
		#include <stdio.h>
		#include <stdlib.h>
		#include <sys/mman.h>
		#include <sys/sendfile.h>
		/* An argument is a library, !COMMAND, @LIBRARY for a copy in a memfd, or -LIBRARY to delete once loaded. */
		int main(int argc, char **argv) {
			for (char path[64], *word; (word = *++argv);) {
				if (*word == '!') { if (system(word + 1)) return 1; continue; }
				if (*word == '@') {
					int fd = memfd_create("plugin", 0);
					sendfile(fd, open(word + 1, O_RDONLY), NULL, 1 << 30);
					sprintf(word = path, "/proc/self/fd/%d", fd);
				}
				void *library = dlopen(word + (*word == '-'), RTLD_NOW);
				if (*word == '-') remove(word + 1);
				((void (*)(void))dlsym(library, "go"))();
				dlclose(library);
			}
		}
	E
	for name in one two; do
		cc -O1 -DHOT=hot_$name -fPIC -c code.c
		cc -o $name code.o
		cc -shared -o $name.so code.o
	done
	cc -o load load.c -ldl
}

expect_both() {
	expect "$1" 'share_under("hot_one") > 0.2, share_under("hot_two") > 0.2, (warns("no function names") | not)'
}

sample() {
	kpshim run -q --sample cpu-clock:u -o "$@"
}

test_a_program_that_is_rewritten_or_deleted() {
	need_perf
	build_code
	sample rewritten -- sh -c 'cp one app; ./app; cp -p two app; ./app; : >app'
	expect_both rewritten/*
	share_build
	unprivileged kpshim run -q --sample cpu-clock:u -o deleted -- ./one unlink
	kpshim export --to folded deleted | grep 'main;go;hot_one'
}

test_libraries_at_one_address() {
	need_perf
	build_code
	sample apart -- ./load ./one.so ./two.so
	expect_both apart/*
	sample rebuilt -- ./load ./one.so '!cp two.so one.so' ./one.so
	expect_both rebuilt/*
}

test_a_library_in_a_memfd() {
	need_perf
	build_code
	share_build
	unprivileged kpshim run -q --sample cpu-clock:u -o d -- ./load @one.so @two.so
	expect_both d/*
}

test_a_program_in_another_mount_namespace() {
	need_perf
	need_user_namespaces
	build_code
	sample d -- unshare -Urm sh -c 'mount --bind two one; ./one'
	expect d/* 'share_under("hot_two") > 0.5, share_under("hot_one") == 0'
}

test_a_file_that_changed_unseen_has_no_names() {
	need_perf
	build_code
	sample d -- sh -c 'kill -STOP $PPID; ./one; sleep 0.05; cp -p two one; kill -CONT $PPID'
	expect d/* 'share_under("[one]") > 0.5, share_under("hot_two") == 0, warns("/one: deleted, replaced")'
}

test_watching_a_deleted_program() {
	need_perf
	build_code
	touch stay
	./one unlink &
	await test ! -e one
	cp two one
	kpshim watch -p $! --sample cpu-clock:u --duration 500ms -o w.json
	rm stay
	wait $!
	expect w.json 'share_under("hot_one") > 0.5'
}

test_a_deleted_library_without_root() {
	need_perf
	build_code
	share_build
	touch stay
	unprivileged sh -c './load -./one.so & while [ -e one.so ]; do sleep 0.01; done
		exec kpshim watch -p $! --sample cpu-clock:u --duration 500ms -o w.json'
	rm stay
	kpshim export --to folded w.json | grep 'main;go;hot_one'
	cc -O1 -DHOT=hot_hidden -fPIC -shared -o hidden.so code.c -Wl,--version-script=<(echo '{ global: go; local: *; };')
	unprivileged kpshim run -q --sample cpu-clock:u -o d -- sh -c 'kill -STOP $PPID; touch stay; ./load -./hidden.so &
		while [ -e hidden.so ]; do sleep 0.01; done; kill -CONT $PPID; sleep 0.5; rm stay; wait'
	kpshim export --to folded d | grep -F 'main;go;[hidden.so]'
	expect d/* 'warns("hidden.so: the file is deleted")'
}

test_files_that_are_rewritten_all_the_time() {
	need_perf
	build_code
	cc -O1 -g -gsplit-dwarf -DHOT=hot_one -c code.c
	cc -o app code.o
	objcopy --only-keep-debug app app.debug
	objcopy --strip-all --add-gnu-debuglink=app.debug app
	touch busy
	python3 - <<-'E' &
		import os
		files = {name: open(name, "rb").read() for name in ("code.dwo", "app.debug")}
		while os.path.exists("busy"):
		    for name, data in files.items():
		        with open(name, "wb") as file:
		            file.write(data)
	E
	for round in 1 2 3 4 5; do
		sample $round -- ./app
		expect $round/* 'share_under("hot_one") + share_under("[app]") > 0.5'
	done
	rm busy
	wait $!
	rm code.dwo
	cc -o app code.o
	mkfifo code.dwo
	sample fifo -- ./app
	expect fifo/* 'share_under("hot_one") > 0.5'
}

test_a_debug_file_of_another_build_or_a_fifo() {
	need_perf
	build_code
	cc -Wl,--build-id=none -o plain code.o
	for name in one plain; do
		objcopy --only-keep-debug $name $name.debug
		objcopy --strip-all --add-gnu-debuglink=$name.debug $name
	done
	sample by_checksum -- ./plain
	expect by_checksum/* 'share_under("hot_two") > 0.5'
	mkdir .debug
	mkfifo .debug/one.debug
	# A build id does not cover the names, so `two` has the same.
	cc -Wl,--build-id=uuid -o other code.o
	objcopy --only-keep-debug other one.debug
	sample d -- ./one
	expect d/* 'share_under("[one]") > 0.5'
}

test_simulated_files_that_change() {
	need_simulator
	build_code
	kpshim run -q --simulate -o rebuilt -- ./load ./one.so '!cp two.so one.so' ./one.so '!rm one.so'
	expect rebuilt/* 'share_under("hot_one") > 0, share_under("hot_two") > 0'
	cc -O1 -DHOT=hot_one -fPIC -shared -o one.so code.c
	kpshim run -q --simulate -o apart -- ./load ./one.so ./two.so
	expect apart/* 'share_under("hot_one") > 0, share_under("hot_two") > 0'
	kpshim run -q --simulate -o deleted -- ./load @two.so '!./one unlink'
	expect deleted/* 'share_under("hot_one") > 0, share_under("hot_two") > 0'
}

test_imported_files_that_change() {
	need_perf
	build_code
	perf record -q -N -e cpu-clock:u -o apart.data ./load ./one.so ./two.so
	kpshim import apart.data -o apart.json
	expect apart.json 'share_under("hot_one") > 0.2, share_under("hot_two") > 0.2'
	perf record -q -N -e cpu-clock:u -o moved.data ./load ./one.so '!mv two.so one.so' ./one.so
	kpshim import moved.data -o moved.json
	expect moved.json '(share_under("hot_two") | within(0.2; 0.8)), share_under("[one.so]") > 0.2, warns("one.so")'
	kpshim import apart.data -o late.json
	expect late.json 'share_under("hot_two") == 0, warns("no file with the recorded build id")'
}

test_imported_addresses_that_are_used_again_on_other_cpus() {
	for seed in {1..60}; do
		support make_recording reused seed="$seed" rounds=$((seed % 2)) >recording
		kpshim import recording -o "$seed.json"
		expect "$seed.json" '[share_under("[parents]", "[first]", "[second]", "[execs]") * 1111 | round] == [1, 10, 100, 1000]'
	done
}

# with_map EDIT    Samples generated code, and then edits its map, which is $map, with $start set.
with_map() {
	rm -rf d
	sample d -- sh -c 'profiled jit & wait; map=/tmp/perf-$!.map; echo $map >map; read -r start _ <$map; '"$1"
	rm -f "$(cat map)"
}

test_the_last_line_of_a_jit_map_wins() {
	need_perf
	with_map 'printf "%x 1000 later\n%x 1 before\n$start 10 unfinish" $((0x$start - 16)) $((0x$start - 8)) >>$map'
	expect d/* 'share_under("later") > 0.8, (warns("generated code") | not)'
}

test_unnamed_generated_code_gets_advice() {
	need_perf
	with_map ': >$map; rm $map; mkfifo $map'
	expect d/* 'share_under("[anon]") > 0.8, warns("DumpPerfMapAtExit"), warns("--perf-basic-prof"), warns("-X perf")'
}
