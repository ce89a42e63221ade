# kpshim.h.

expect_nested() {
	expect "$1" '[.threads[] | [.regions[] | .name, .calls]] == [range(2) | ["outer", 1, "outer/inner", 5]],
		(.threads[] | region("outer/inner") | faults | near(100; 3)),
		(.threads[0] | region("outer") | faults | near(200; 3)),
		(.threads[1] | region("outer") | faults | near(400; 3))'
}

test_nested_and_exact() {
	shim regions nested
	KPSHIM_SOURCE=accounting KPSHIM_OUTPUT=accounts.json shim regions nested
	expect_nested out.json
	expect_nested accounts.json
	expect_valid_reports
}

test_nothing_without_the_shim() {
	for name in nested unbalanced paused read; do
		silently regions $name
	done
	expect_equal "$(ls)" ''
}

test_bookkeeping_stays_out() {
	shim regions many 3000
	expect out.json '.threads[0] | (.regions | length) == 3001, (region("all") | faults | within(0; 3))'
	expect out.snapshot-1.json '.trigger == "api", (.final | not), .warnings == []'
}

test_unbalanced_calls_warn() {
	shim regions unbalanced
	expect out.json 'warns("never begun", "forgotten", "nested 64 deep", "cut to 127", "left open"),
		(.threads[0] | region("left open") | faults >= 100)'
	expect_valid_reports
}

test_pause_and_resume() {
	shim regions paused
	KPSHIM_SOURCE=accounting KPSHIM_OUTPUT=accounts.json shim regions paused
	expect_all out.json accounts.json '.[] | (faults | within(300; 360)), (.threads[1] | faults == 0),
		(.threads[0] | region("around") | faults | near(200; 5))'
	expect_valid_reports
}

test_reading_own_counters() {
	KPSHIM_EVENTS=page-faults,nosuch shim regions read >counts
	expect_all counts '(.[0] | .name == "page-faults", .known == 1, .before >= 700, (.change | near(250; 3))),
		.[1].known == 0'
}

test_a_forked_child_starts_afresh() {
	shim regions forked
	KPSHIM_OUTPUT=/dev/null shim regions forked unseen
	expect_all *.json '(map([.threads[0].regions[].name]) | sort == [["outer", "outer/inner"], ["parent"]]),
		all(.warnings == [])'
}

test_any_linkage() {
	cc -O2 -D_GNU_SOURCE -I"$ROOT" -fno-pie -no-pie -o fixed "$ROOT/tests/hosts/regions.c"
	cc -O2 -D_GNU_SOURCE -I"$ROOT" -fPIE -pie -o movable "$ROOT/tests/hosts/regions.c"
	for program in fixed movable; do
		KPSHIM_OUTPUT=$program.json shim ./$program nested
		expect_nested $program.json
	done
}

test_the_header_suits_cxx11_and_c89() {
	c++ -std=c++11 -Wall -Wextra -Wold-style-cast -pedantic -Werror -I"$ROOT" "$ROOT/tests/hosts/scope.cpp"
	shim ./a.out
	expect out.json '[.threads[0].regions[].name] == ["guarded"], .warnings == []'
	cc -std=c89 -Wall -Wextra -pedantic -Werror -I"$ROOT" -xc -c - <<<'#include "preload/kpshim.h"'
}

test_one_read_per_group() {
	need_perf
	need_strace
	# The loader's calls, which vary with its addresses, come before the first counter.
	calls() {
		KPSHIM_EVENTS=task-clock,page-faults strace -E LD_PRELOAD="$SHIM" -o trace regions empty "$1"
		sed -n '/^perf_event_open/,$p' trace | wc -l
	}
	# In hundreds: a report takes a few calls more or less.
	need_descriptors 1024
	ulimit -Sn 512
	expect_equal $((($(calls 1100) - $(calls 100) + 50) / 100)) 20
	# A number that the host could take is checked before each read.
	ulimit -Hn 512
	expect_equal $((($(calls 1100) - $(calls 100) + 50) / 100)) 40
}
