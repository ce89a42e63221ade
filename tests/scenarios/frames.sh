# The frames of sampled stacks: where they end, and what they are called.

# build_inlined COMPILER OUTPUT [OPTION...]
build_inlined() {
	need "$1"
	"$1" -O1 -fomit-frame-pointer -fno-exceptions -o "${@:2}" "$ROOT/tests/hosts/inlined.cpp"
}

# sample PROGRAM: leaves PROGRAM.d and PROGRAM.folded.
sample() {
	kpshim run -q --sample cpu-clock:u -o "$1.d" -- "./$1"
	kpshim export --to folded "$1.d" >"$1.folded"
}

expect_inlined_frames() {
	grep -E ';main;shapes::draw\(long\);shapes::Wheel<int>::roll\(long\) const;shapes::turn\(long( int)? const\*\) ' "$1"
	grep -F ';main;shapes::draw(double);shapes::Wheel<char>::roll(long) const;shapes::turn(' "$1"
	exits 1 grep 'truncated.*turn' "$1"
}

test_inlined_calls_and_overloads_are_frames() {
	need_perf
	build_inlined g++ gcc -g
	build_inlined clang++ clang -g
	build_inlined g++ dwo -g -gsplit-dwarf
	for program in gcc clang dwo; do
		sample $program
		expect_inlined_frames $program.folded
	done
}

test_large_debug_information_is_copied_last() {
	need_perf
	printf '%s\n' '.section .debug_abbrev' '.fill 40000000' '.section .note.GNU-stack' >padding.s
	build_inlined g++ large -g padding.s
	cp large changing
	sample large
	expect_inlined_frames large.folded
	kpshim run -q --sample cpu-clock:u -o d -- sh -c './changing; sleep 0.5; : >changing'
	expect d/* 'share_under("shapes::draw(long)") > 0.1, share_under("shapes::Wheel<int>::roll(long) const") == 0'
}

test_debug_frame_is_walked() {
	need_perf
	build_inlined g++ plain -g -fno-asynchronous-unwind-tables -fno-unwind-tables
	objcopy --compress-debug-sections plain packed
	objcopy --only-keep-debug packed split.debug
	objcopy --strip-all --add-gnu-debuglink=split.debug plain split
	for program in plain packed split; do
		sample $program
		expect_inlined_frames $program.folded
	done
}

test_a_walk_that_stops_early_is_marked() {
	need_perf
	build_inlined g++ blind -fno-asynchronous-unwind-tables -fno-unwind-tables
	build_inlined g++ bare -s
	sample blind
	sample bare
	expect blind.d/* 'share_under("[truncated]") > 0.9'
	expect bare.d/* 'share_under("[truncated]") < 0.1'
}

test_imported_stacks_are_named_and_marked() {
	need_perf
	build_inlined g++ app -g
	perf record -q -N -e cpu-clock:u -F 500 --call-graph dwarf --user-callchains -o copies ./app
	perf record -q -N -e cpu-clock:u -F 500 -g --user-callchains -o chains ./app
	perf record -q -N -e cpu-clock:u -F 500 -o flat ./app
	for file in copies chains flat; do
		kpshim import $file -o $file.json
	done
	kpshim export --to folded copies.json >stacks
	expect_inlined_frames stacks
	expect chains.json 'share_under("[truncated]") > 0.9 or share_under("__libc_start_call_main") > 0.9'
	expect flat.json 'share_under("[truncated]") == 0, share_under("shapes::Wheel<int>::roll(long) const") > 0.1'
}

test_the_caller_of_main_is_a_root_without_its_name() {
	need_perf
	need_user_namespaces
	echo 'void hot(void) { for (volatile int i = 0; i < 200000000; i++); } int main(void) { hot(); }' >app.c
	cc -fno-omit-frame-pointer -o app app.c
	perf record -q -N -e cpu-clock:u -F 500 -g --user-callchains -o chains ./app
	unshare -Urm sh -c '[ ! -d /usr/lib/debug ] || mount -t tmpfs none /usr/lib/debug
		kpshim import chains -o chains.json'
	expect chains.json 'share_under("main") > 0.9, share_under("[truncated]") < 0.1'
}

test_no_chain_has_its_root_in_generated_code() {
	need_perf
	cat >jit.c <<-'E'
		#include <string.h>
		#include <sys/mman.h>
		/* Ends the chain of frame pointers, and counts down. */
		__asm__(".data\nfrom:\n"
		#ifdef __x86_64__
		"push %rbp; xor %ebp, %ebp; 1: dec %rdi; jnz 1b; pop %rbp; ret\n"
		#else
		"mov x1, x29; mov x29, 0; 1: subs x0, x0, 1; b.ne 1b; mov x29, x1; ret\n"
		#endif
		"to: .text");
		extern char from[], to[];
		int main(void) {
			char *code = memcpy(mmap(0, 4096, 7, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), from, to - from);
			__builtin___clear_cache(code, code + 4096);
			((void (*)(long))code)(300000000);
		}
	E
	cc -o jit jit.c
	perf record -q -N -e cpu-clock:u -F 500 -g --user-callchains -o chains ./jit
	kpshim import chains -o chains.json
	expect chains.json 'share_under("[truncated]") > 0.8, warns("--perf-basic-prof")'
	need_simulator
	kpshim run -q --simulate -o counts -- ./jit
	expect counts/* 'warns("--perf-basic-prof")'
}

test_stripped_go_programs_have_names() {
	need_perf
	need go
	cat >spin.go <<-'EOF'
		package main

		var sum int

		//go:noinline
		func spin() {
			for i := 0; i < 100000000; i++ {
				sum += i
			}
		}

		func main() { spin() }
	EOF
	export GOCACHE=$ASIDE/go-cache
	go build -o whole spin.go
	go build -ldflags='-s -w' -o bare spin.go
	for program in whole bare; do
		sample $program
		grep -E '^(.*;)?runtime.goexit(.abi0)?;runtime.main;.*main.spin [0-9]+$' $program.folded
		exits 1 grep 'truncated.*runtime.main;.*main.spin' $program.folded
	done
	kpshim run -q --simulate -o counts -- ./bare
	expect counts/* 'share_under("main.spin") > 0.9'
}

test_simulated_inlined_calls_are_exact() {
	need_simulator
	cat >app.c <<-'E'
		#define NOPS(n) __asm__ volatile(".rept " #n "\nnop\n.endr")
		static inline __attribute__((always_inline)) void inner(void) { NOPS(3); }
		static inline __attribute__((always_inline)) void outer(void) { NOPS(5); inner(); NOPS(2); }
		int main(void) { for (int i = 0; i < 100000; i++) { NOPS(1); outer(); } }
	E
	cc -O1 -g -o app app.c
	kpshim run -q --simulate -e instructions -o d -- ./app
	kpshim export --to folded d >stacks
	grep -Fx '[app];main;outer 700000' stacks
	grep -Fx '[app];main;outer;inner 300000' stacks
	kpshim report --by function --json d >functions
	expect functions '.functions[0] | .name == "main", (count("instructions") | within(1200000; 1500000))'
	echo '{simulate: true, benchmarks: [{name: app, run: [./app]}]}' >kpshim.yml
	kpshim bench --save-baseline baseline
	kpshim export --to folded baseline | grep -Fx "[app];main $(jq '.functions[0].counters.instructions.value' functions)"
	kpshim export --to html d >page.html
	browse page.html \
		'rows("Hottest functions")[0].function === "main" && named(".flame button", "inner") !== undefined' \
		"wide:rows('Hottest functions')[0].instructions === ($(jq '.functions[0].counters.instructions.value' functions)).toLocaleString('en')"
}

test_simulated_overloads_stay_apart() {
	need_simulator
	build_inlined g++ app -g
	kpshim run -q --simulate -e instructions -o d -- ./app
	expect d/* '(share_under("shapes::draw(long)") | near(0.5; 0.01)),
		(share_under("shapes::draw(double)") | near(0.5; 0.01)),
		count("instructions") == ([.threads[].profile[].value] | add)'
}
