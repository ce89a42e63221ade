# kpshim bench. Tests start in the new checkout, and the base is in ../base.

# checkouts BASE-PAGES NEW-PAGES    `./app` touches so many pages. The suite comes on stdin.
checkouts() {
	mkdir -p base new
	printf '#!/bin/sh\nexec work pages %s\n' "$1" >base/app
	printf '#!/bin/sh\nexec work pages %s\n' "$2" >new/app
	chmod +x ./*/app
	cd new || exit
	cat >kpshim.yml
}

# gate STATUS [OPTION...]
gate() {
	exits "$1" kpshim bench --json "${@:2}" >result 2>said
}

verdicts() {
	expect result --argjson wanted "$1" '(.benchmarks | map({(.name): .verdict}) | add) == $wanted'
}

# A zombie stays until init reaps it.
is_gone() {
	[[ $(ps -o stat= -p "$(cat "$1")" || true) =~ ^(Z|X|$) ]]
}

test_one_table_and_one_status() {
	checkouts 2000 3000 <<-'END'
		limits: {page-faults: 10%}
		benchmarks:
		  - {name: slow, run: ./app}
		  - {name: same, run: [work, pages, 2000]}
		  - {name: allowed, run: ./app, limits: {page-faults: 2000, max-rss: 20MiB}}
		  - {name: free, run: ./app, limits: {page-faults: none}, runs: 3}
	END
	gate 1 --base ../base -o out
	verdicts '{"slow": "exceeded", "same": "within the limit", "allowed": "within the limit", "free": null}'
	expect result '.benchmarks[0] | .events[0].method == "pairs" or .events[0].method == "range", (.events[0].change | near(1000; 30)), .moved != []'
	expect result '.benchmarks[3].nr_runs == [3, 3]'
	expect_in said '[1/4] slow: page-faults +'
	expect_in out/comparison.txt 'Result: 1 benchmark exceeded, 2 within the limit'
	validate out
	exits 1 kpshim compare out/base out/new --limit page-faults=10%
	gate 0 --base ../base/ --strict --only 'SA*' --only allowed -o out
	verdicts '{"same": "within the limit", "allowed": "within the limit"}'
	says 'left out' kpshim report out/new
	must_fail 2 'matches no benchmark' kpshim bench --only x
	browse out/result.html 'rows("Benchmarks").map((row) => row.verdict).join() === "within the limit,within the limit"'
}

test_the_steps_of_a_benchmark() {
	checkouts 1 1 <<-'END'
		env: {A: default, B: kept}
		benchmarks:
		  - name: all
		    setup: echo setup $B >>log; echo rows >input
		    prepare: [sh, -c, 'echo prepare >>log']
		    run: echo run $A $B $(cat) >>log; echo ${PWD##*/} >>../order; echo noise; exit 3
		    cleanup: echo cleanup >>log
		    stdin: input
		    env: {A: 64}
		    warmup: 2
		    runs: 20
		    exit-status: 3
	END
	gate 0 --base ../base
	expect result '.benchmarks[0].nr_runs == [20, 20], .warnings == []'
	expect_equal "$(cat log)" "$(echo setup kept && for _ in {1..22}; do echo $'prepare\nrun 64 kept rows'; done && echo cleanup)"
	cmp log ../base/log
	expect_equal "$(paste - - <../order | sort -u)" $'base\tnew\nnew\tbase'
}

test_a_failure_is_status_2_and_the_rest_still_run() {
	checkouts 10 10 <<-'END'
		limits: {page-faults: 50%}
		cleanup: touch cleaned
		benchmarks:
		  - {name: crash, run: 'test -e ../new/kpshim.yml -a -e kpshim.yml || exit 0; echo last words >&2; kill -SEGV $$'}
		  - {name: base, run: test -e kpshim.yml}
		  - {name: unbuilt, setup: 'false', run: ./app}
		  - {name: missing, run: [./nothing], exit-status: 127}
		  - {name: input, run: ./app, stdin: nothing}
		  - {name: hidden, run: 'test -e kpshim.yml && sh -c "kill -ABRT \$\$"; true'}
		  - {name: good, run: ./app}
	END
	gate 2 --base ../base
	expect result '.verdict == "failed", (.benchmarks | map(.verdict) == ["failed", "failed", "failed", "failed", "failed", "failed", "within the limit"])'
	expect_in said 'crash: a run crashed with signal 11' 'last words' 'exit status 1 in the base' 'setup failed' \
		'cannot open nothing' 'left no report' 'after a crash of'
	test -e cleaned
}

test_a_timeout_ends_the_whole_tree() {
	checkouts 1 1 <<-'END'
		benchmarks:
		  - name: stuck
		    run: trap '' TERM; (setsid sh -c 'echo $$ >daemon; exec sleep 400' &); sleep 400 & echo $! >child; wait
		    timeout: 2s
		    cleanup: 'kill -0 $(cat daemon) || touch cleaned'
		  - {name: good, run: ./app, runs: 2}
	END
	gate 2 -o out
	verdicts '{"stuck": "failed", "good": null}'
	expect_in said 'killed at its timeout of 2.00 s'
	test -e cleaned
	is_gone child
}

test_an_interrupt_keeps_what_was_measured() {
	checkouts 1 1 <<-'END'
		benchmarks:
		  - {name: first, run: ./app, runs: 2}
		  - name: second
		    setup: setsid sleep 400 & echo $! >server
		    run: echo >>runs; test $(wc -l <runs) -lt 4 || { setsid sleep 400 & echo $! >child; wait; }
		    cleanup: touch cleaned
		  - {name: third, run: ./app}
	END
	mkdir temporary
	TMPDIR=$PWD/temporary kpshim bench --json --save-baseline saved >result &
	await test -s child
	kill -INT $!
	exits 130 wait $!
	expect result '.benchmarks | map([.nr_runs[1], .verdict]) == [[2, null], [3, null], [0, "not run"]]'
	expect saved '.benchmarks | map(.benchmark) == ["first", "second"]'
	test -e cleaned
	is_gone child
	is_gone server
	rmdir temporary
}

test_an_open_verdict_runs_until_the_time_is_spent() {
	checkouts 1 1 <<-'END'
		benchmarks:
		  - name: open
		    run: echo >>runs; work pages $((3000 + ($(wc -l <runs) + $(ls | grep -c kpshim.yml)) % 2 * 2000))
		    limits: {page-faults: 0}
		  - {name: settled, run: ./app, limits: {page-faults: 100%}}
	END
	start=$SECONDS
	gate 1 --base ../base --max-time 4s --strict
	verdicts '{"open": "inconclusive", "settled": "within the limit"}'
	test $((SECONDS - start)) -ge 3
	expect result '.benchmarks[0].nr_runs[0] > 2, .benchmarks[1].nr_runs[0] <= 10'
}

test_a_baseline_gates_and_knows_new_from_removed() {
	checkouts 1 2000 <<-'END'
		limits: {page-faults: 10%}
		benchmarks: [{name: app, run: ./app}, {name: old, run: ./app}]
	END
	git init -q . && git -c user.name=a -c user.email=a@a commit -q --allow-empty -m first
	prints '2 benchmarks measured' kpshim bench --save-baseline saved/base.json
	expect saved/base.json --arg commit "$(git rev-parse HEAD)" '.benchmarks[] | .tags.commit == $commit, (.repeats[0].values | length == 10)'
	test "$(wc -c <saved/base.json)" -lt 24000
	gate 0 --baseline saved/base.json --strict
	sed -i s/old/young/ kpshim.yml
	gate 0 --baseline saved/base.json
	verdicts '{"app": "within the limit", "young": "new", "old": "removed"}'
	gate 1 --baseline saved/base.json --strict
	gate 0 --baseline saved/base.json --strict --only young --save-baseline saved/base.json
	expect saved/base.json '.benchmarks | map(.benchmark) == ["app", "young"]'
	sed -i s/2000/3000/ app
	gate 1 --baseline saved/base.json -o out
	exits 1 kpshim compare saved/base.json out/new --limit page-faults=10%
	must_fail 2 'also an input' kpshim bench --save-baseline kpshim.yml
}

test_a_report_of_the_first_release_is_a_baseline() {
	checkouts 1 90000 <<<'benchmarks: [{name: app, run: ./app, limits: {max-rss: 10%}}, {name: more, run: ./app}]'
	gate 1 --baseline "$SAMPLES/shim.json" --only app
	must_fail 2 'one benchmark only' kpshim bench --baseline "$SAMPLES/shim.json"
}

test_the_suite_of_the_base_tells_new_from_broken() {
	checkouts 10 10 <<-'END'
		limits: {page-faults: 50%}
		benchmarks: [{name: app, run: ./app}, {name: young, setup: ./make-it, run: ./made}]
	END
	echo 'cp app made' >make-it && chmod +x make-it
	gate 2 --base ../base
	echo 'benchmarks: [{name: app, run: other}, {name: old, run: ./app}]' >../base/kpshim.yml
	gate 0 --base ../base
	verdicts '{"app": "within the limit", "young": "new", "old": "removed"}'
	gate 1 --base ../base --strict
}

test_simulated_benchmarks() {
	need_simulator
	checkouts 1 1 <<-'END'
		simulate: true
		limits: {instructions: 0.5%}
		benchmarks:
		  - {name: slow, run: [./loop, 1000000]}
		  - {name: same, run: [./loop, 9000000, fixed], limits: {"parse:instructions": 0, max-rss: 50MiB}}
	END
	cat >loop.c <<-'END'
		#include <kpshim.h>
		#include <stdlib.h>
		__attribute__((noinline)) void parse(long n) { for (volatile long i = 0; i < n; i++); }
		int main(int argc, char **argv)
		{
			kpshim_region_begin("parse");
			parse(atol(argv[1]) / 100 * (argc > 2 ? 100 : rounds));
			kpshim_region_end("parse");
		}
	END
	echo 'volatile int rounds = ROUNDS;' >rounds.h
	cc -O1 -idirafter "$ROOT/preload" -include rounds.h -DROUNDS=100 -o ../base/loop loop.c
	cc -O1 -idirafter "$ROOT/preload" -include rounds.h -DROUNDS=101 -o loop loop.c
	gate 1 --base ../base -j 2
	verdicts '{"slow": "exceeded", "same": "within the limit"}'
	expect result '.benchmarks | map(.nr_runs[0]) == [2, 1], (.[0].moved[0] | .kind == "function", .name == "parse"),
		(.[1].events[:3] | map([.event, .simulated]) == [["instructions", true], ["parse:instructions", true], ["max-rss", false]])'
	(cd ../base && kpshim bench ../new/kpshim.yml --save-baseline ../saved)
	expect ../saved '.benchmarks[] | .stacks | length < 210'
	gate 1 --baseline ../saved
	expect result '.benchmarks | .[0].moved[0].name == "parse", all(.[].moved[]; .base != null), .[1].events[2].verdict == "within the limit"'
}

test_counts_that_do_not_repeat_are_found_out() {
	need_simulator
	checkouts 1 1 <<-'END'
		limits: {instructions: 1%}
		benchmarks:
		  - name: fickle
		    prepare: echo >>runs; echo $((($(wc -l <runs) + $(ls | grep -c kpshim.yml) * 2 + 1) % 3 + 1))000000 >size
		    run: work loops $(cat size)
	END
	gate 0 --base ../base --simulate --max-time 1s
	expect result '.verdict == "inconclusive", warns("does not repeat")'
}

test_only_simulated_benchmarks_run_together() {
	need_simulator
	checkouts 1 1 <<-'END'
		timeout: 200s
		runs: 1
		benchmarks:
		  - {name: a, simulate: true, run: 'true', setup: 'touch a; timeout 100 sh -c "until test -e b; do sleep 0.1; done"'}
		  - {name: c, run: 'mkdir alone && sleep 0.2 && rmdir alone'}
		  - {name: d, run: 'mkdir alone && sleep 0.2 && rmdir alone'}
		  - {name: b, simulate: true, run: 'true', setup: touch b}
	END
	gate 0 -j 4
}

test_faults_of_a_suite_have_their_lines() {
	# refused LINE WORDS TEXT
	refused() {
		printf 'benchmarks:\n  - name: a\n    run: touch ran\n%b\n' "$3" >kpshim.yml
		must_fail 2 "kpshim.yml:$1: $2" kpshim bench
		test ! -e ran
	}
	must_fail 2 'no kpshim.yml here' kpshim bench
	refused 4 "unknown key 'limit'; did you mean 'limits'?" '    limit: {}'
	refused 4 "unknown key 'simulte'" 'simulte: true'
	refused 4 "duplicate name 'A': line 2" '  - {name: " A", run: b}'
	refused 4 "'RUN' is set twice" '    RUN: b'
	refused 4 "this benchmark has no 'run'" '  - name: b'
	refused 6 "the limit on 'elapsed' is a rise" 'limits:\n  page-faults: 1%\n  elapsed: fast'
	refused 4 "the limit on 'parse:instrucions'" 'limits: {"parse:instrucions": 1%}'
	refused 4 "'task-clock' is a time" '    limits: {task-clock: 5}'
	refused 4 "'limits' is a mapping" 'limits: 5%'
	refused 4 "'runs' is a whole number" 'runs: 0'
	refused 4 "'timeout' is a time" 'timeout: soon'
	refused 4 "'simulate' is true or false" 'simulate: maybe'
	refused 4 'invalid YAML' '\tenv: {}'
	refused 4 'invalid YAML' '    setup: caf\xe9 au lait'
	refused 5 'this is a second YAML document' '---\nbenchmarks: []'
	refused 4 'a suite may have 32 levels' "env: $(printf '[%.0s' {1..100000})"
	head -c 2M /dev/zero >kpshim.yml
	must_fail 2 'larger than 1 MiB' kpshim bench
}

test_a_suite_as_people_save_it() {
	printf '\xef\xbb\xbfLimits : { Page-Faults : 50 %% }\r\nBENCHMARKS:\r\n- &first\r\n  Name: " a "\r\n  Run: |\r\n    work pages 1\r\n    true\r\n  Simulate: No \r\n- {<<: *first, name: b}\r\n' >suite
	gate 0 suite --base . --strict
	verdicts '{"a": "within the limit", "b": "within the limit"}'
}

test_progress_on_a_terminal() {
	checkouts 1 1 <<<'benchmarks: [{name: "a\e[31m", run: ./app, runs: 2}]'
	on_terminal 80 kpshim bench >shown
	expect_in shown '0 of 1 done' 'a\x1b[31m: run 2' '1 benchmark measured'
	expect_not_in shown '[1/1]'
}

test_a_comment_fits_and_stays_text() {
	fake_runs . one 100
	for side in 100 200; do
		jq -c --argjson ms $side 'range(900) as $n | .benchmark = "@me <b>|\($n) \("*" * 100)"
			| .totals["task-clock"].value = (if $n % 2 == 1 then $ms else 100 end)' one/1.json >$side.json
	done
	exits 1 kpshim compare 100.json 200.json --limit task-clock=5% --markdown >comment
	test "$(wc -c <comment)" -le 60000
	expect_in comment '### kpshim: 450 benchmarks exceeded, 450 within the limit' '<details>' '**exceeded**' 'do not fit here'
	expect_not_in comment '@me' '<b>' '|1 '
}
