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
	perf record -q -N -e cpu-clock:u -F 500 --call-graph dwarf -o copies ./app
	perf record -q -N -e cpu-clock:u -F 500 -g -o chains ./app
	perf record -q -N -e cpu-clock:u -F 500 -o flat ./app
	for file in copies chains flat; do
		kpshim import $file -o $file.json
	done
	kpshim export --to folded copies.json >folded
	expect_inlined_frames folded
	expect chains.json 'share_under("[truncated]") > 0.9 or share_under("__libc_start_call_main") > 0.9'
	expect flat.json 'share_under("[truncated]") == 0, share_under("shapes::Wheel<int>::roll(long) const") > 0.1'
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

test_simulated_overloads_stay_apart() {
	build_inlined g++ app -g
	kpshim run -q --simulate -e instructions -o d -- ./app
	expect d/* '(share_under("shapes::draw(long)") | near(0.5; 0.01)),
		(share_under("shapes::draw(double)") | near(0.5; 0.01)),
		count("instructions") == ([.threads[].profile[].value] | add)'
}
