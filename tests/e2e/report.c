/* kpshim report, and how every subcommand reads its input. */
#include "tests/support/support.h"

E2E_SUITE(report);

#define SAMPLES "$ROOT/tests/samples/version-1"

Test(report, stored_reports_open_whole)
{
	must("for name in shim sampled; do kpshim report --json " SAMPLES
	     "/$name.json >$name.json; done; kpshim report --json " SAMPLES
	     "/watch.jsonl >watch.json");
	expect_all(
		"shim.json " SAMPLES "/shim.json",
		"map(del(.trigger, .nr_runs, .nr_processes, .threads[].program)) | .[0] == .[1]");
	expect_all("sampled.json " SAMPLES "/sampled.json",
		   "map(del(.trigger, .nr_runs, .batch_started_at)) | .[0] == .[1]");
	expect_all("watch.json " SAMPLES "/watch.jsonl",
		   ".[0].intervals == (.[1:] | map(del(.report)))");
	expect_valid_reports();
}

Test(report, any_saved_form_reads_the_same)
{
	must("cp " SAMPLES
	     "/shim.json a; kpshim report a >clean; jq -cS '.future = {x: [1]} | .threads[0].new = "
	     "1.5' a >b; sed 's/$/\\r/' a >c; { printf '\\xef\\xbb\\xbf\\n '; cat a a; } >d; for "
	     "file in b c d; do kpshim report $file | cmp clean; done; kpshim REPORT --by=' "
	     "Thread' - <a | cmp clean");
}

Test(report, bad_files_name_their_cause)
{
	static const char *const cases[][2] = {
		{ "head -c 900 $GOOD", "cut short" },
		{ "true", "empty" },
		{ "echo '{\"name\": 1}'", "no kpshim report" },
		{ "echo '[]'", "no kpshim report" },
		{ "cat /bin/true", "not JSON" },
		{ "printf '[%.0s' {1..100000}", "nested too deeply" },
		{ "jq '.version = 2' $GOOD", "version is 2" },
		{ "iconv -t UTF-16 $GOOD", "UTF-16" },
		{ "jq '.totals[].value = -1' $GOOD", "'value' must be" },
		{ "jq '.threads[1].created_at = 9' $GOOD", "'created_at' must be" },
		{ "jq 'del(.events)' $GOOD", "'events' must be" },
	};

	for (size_t i = 0; i < LENGTH(cases); i++) {
		must("GOOD=" SAMPLES "/shim.json; mkdir -p d; %s >d/bad.json", cases[i][0]);
		must_fail(2, cases[i][1], "kpshim report d");
		must_fail(2, "d/bad.json: ", "kpshim compare " SAMPLES "/shim.json d");
		must_fail(2, "d/bad.json: ", "kpshim export --to csv d/bad.json");
	}
	must_fail(2, "no report", "mkdir e; kpshim report e");
	must_fail(2, "No such file", "kpshim report nothing");
	must_fail(2, "not JSON", "kpshim report /dev/zero");
}

Test(report, every_grouping)
{
	must("for rank in 0 1; do PMI_RANK=$rank KPSHIM_OUTPUT=d/ shim sh -c 'work pages 1000 "
	     "3000; regions nested; true'; done; for by in thread name routine process program "
	     "rank region; do kpshim report --by $by --json d >$by.json; kpshim report --by $by d "
	     ">$by.txt; done");
	expect_all("thread.json name.json routine.json process.json program.json rank.json",
		   "map(.threads | length) == [12, 5, 3, 6, 3, 2], (map(faults) | unique | length "
		   "== 1), all(.nr_runs == 2 and .nr_processes == 6)");
	expect("routine.json",
	       "one(.threads[] | select(.start_routine == \"toucher\")) | .nr_threads == 4 and "
	       "(faults | near(8000; 60)) and .metrics.imbalance > 1");
	expect_in(must("grep -E 'outer/inner +20 ' region.txt"), "400");
	expect_in(must("cat thread.txt"), "pool toucher: 4 threads");
	must_fail(2, "no rows for CPUs", "kpshim report --by cpu d");
	must_fail(2, "takes thread, name", "kpshim report --by colour d");
	expect_valid_reports();
}

Test(report, repeats_give_the_median_and_commands_add_up)
{
	must("fake_runs . d 50 10 30 90 20; fake_runs '.process.command = [\"other\"]' e 7; kpshim "
	     "report --json d e d/1.json >merged.json");
	expect("merged.json",
	       "count(\"task-clock\") == 37e6 and .nr_runs == 6 and .trigger == \"merge\"");
}

Test(report, stale_descendants_are_left_out)
{
	expect_in(must("export KPSHIM_OUTPUT=d/out.json; shim trees fork; shim trees fork; kpshim "
		       "report --json d 2>&1 >merged.json"),
		  "1 stale run");
	expect("merged.json", ".nr_processes == 2 and (faults | within(3000; 3400))");
}

Test(report, snapshots_show_the_change)
{
	must("KPSHIM_EVENTS=page-faults shim work snapshots; kpshim report out.snapshot-2.json "
	     "out.snapshot-1.json >text; grep -E '^page-faults +5[0-2][0-9]( |$)' text; grep -E "
	     "'touch-700.* 0$' text");
	expect_in(must("kpshim report ."), "2 to the end");
	must("kpshim report --json . >merged");
	expect_all("merged out.json", "map(faults) | .[0] == .[1]");
}

Test(report, derived_figures_and_running_shares)
{
	const char *text = must(
		"fake_runs '.process.elapsed_ns = 5e8 | .events += ([\"instructions\", "
		"\"branches\", \"branch-misses\"] | map({name: .})) | .events[] |= {name, status: "
		"\"counted\", source: \"perf\", scope: \"user+kernel\", unit: (.unit // "
		"\"count\")} | (.totals, .threads[0].counters) += {cycles: {value: 3e9, raw: 15e8, "
		"enabled_ns: 100, running_ns: 50}, instructions: {value: 45e8}, branches: {value: "
		"1000}, \"branch-misses\": {value: 25}}' d 1000; kpshim report d");
	static const char *const words[] = { "2.00 CPUs used", "3.00 GHz",  "1.50 IPC",
					     "2.50% missed",   "ran 50.0%", "3.00 G (50%)",
					     "3,000,000,000",  "██████████" };

	for (size_t i = 0; i < LENGTH(words); i++)
		expect_in(text, words[i]);
	expect_in(must("kpshim report " SAMPLES "/shim.json"),
		  "not counted: cycles: this machine has no");
}

Test(report, fits_the_terminal_and_cannot_steer_it)
{
	must("shim work names $'\\e[2J\\n' 日本語の名 $'a\\u202eb'");
	must("for width in 40 60 80; do [ $(NO_COLOR=1 on_terminal $width kpshim report out.json "
	     "'2>/dev/null' | wc -L) -le $width ]; done");
	expect_in(must("on_terminal 80 kpshim report out.json"), "\033[1m");
	expect_not_in(must("NO_COLOR=1 on_terminal 80 kpshim report out.json"), "\033");

	const char *text = must("LC_ALL=C kpshim report out.json");

	expect_in(text, "\\x1b[2J\\x0a");
	expect_in(text, "a\\xe2\\x80\\xaeb");
	expect_not_in(text, "█");
	cr_expect_str_eq(must("kpshim report out.json | grep ' named ' | sed 's/ named .*/|/' | "
			      "while read -r line; do wc -L <<<\"$line\"; done | sort -u | wc -l"),
			 "1\n");
}

Test(report, ten_thousand_ranks_in_little_memory)
{
	must("mkdir d; jq -c 'range(10000) as $i | .run_id = \"r\\($i)\" | .process.rank = $i | "
	     ".host.name = \"n\\($i %% 64)\" | .threads += [range(6) as $n | .threads[1] | "
	     ".counters[].value = 0]' " SAMPLES
	     "/shim.json | split -a4 -l1 --additional-suffix=.json - d/; kpshim run -q -o cost "
	     "kpshim report --by name --json d >merged.json");
	expect_all("merged.json " SAMPLES "/shim.json",
		   ".[0].nr_runs == 10000 and (map(faults) | .[0] == .[1] * 10000)");
	expect("cost/*.run.json", ".process.max_rss_bytes < 25e6");
}

Test(report, help_lists_and_advice)
{
	must("for name in run watch snap report compare export import list doctor; do kpshim $name "
	     "--help | grep \"^usage: kpshim $name\"; kpshim --help | grep \"  $name \"; for "
	     "option in $(kpshim help $name | grep -oE -- '--[a-z-]+'); do sed 's/\\\\-/-/g' "
	     "$ROOT/docs/man/kpshim.1 | grep -ce $option; done; done");
	must_fail(2, "did you mean 'report'", "kpshim reprot");
	must_fail(2, "unknown option --colour", "kpshim report --colour x");
	must("kpshim list ' Page-F' | grep -E '^page-faults +yes.*software'; sandbox refusing "
	     "kpshim list | grep -E '^cycles +no'");
	expect_in(must("sandbox killing kpshim doctor"), "SystemCallFilter=perf_event_open");
	cr_expect_str_eq(must(". $ROOT/cli/completion.bash; offer() { COMP_WORDS=(kpshim \"$@\"); "
			      "COMP_CWORD=$#; _kpshim; echo ${COMPREPLY[*]}; }; offer com; offer "
			      "export --to pe; offer run --wa; offer run -e cs,minor"),
			 "compare\nperf-stat perfetto\n--warmup\ncs,minor-faults\n");
}
