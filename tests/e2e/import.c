/* kpshim import. */
#include "tests/support/support.h"

E2E_SUITE(import);

#define DATA "$ROOT/../shared/data"
#define MADE_UP_COUNTS "[.totals[] | .samples, .value] == [60, 60000, 30, 210]"

Test(import, public_perf_files)
{
	need("ls " DATA "/perf-data/expected.json",
	     "the public recordings are not beside the project");
	must("cd " DATA "/perf-data; for file in $(jq -r 'keys[]' expected.json); do kpshim import "
	     "$file -o $OLDPWD/$file.json; "
	     "diff <(jq -S --arg file $file '.[$file]' expected.json) <(jq -S '.totals | "
	     "map_values(select(.samples > 0) | {samples, period_sum: .value})' "
	     "$OLDPWD/$file.json); done");
	expect_all("*.json",
		   "length == 20, (.[] | (warns(\"cut\") | not), .unattributed[].value == 0)");
	expect_all("perf_g_fp* *lost_samples*", "map(.lost_records) == [590, 2]");
	expect_all("sleep.data.json *group_desc-4*",
		   ".[0].clock == \"monotonic\", [.[1].events[].group] == [0, 0]");
	must("for file in *.json; do kpshim report $file; for format in csv perfetto folded html "
	     "prometheus; do kpshim export --to $format $file; done; done >/dev/null");
	expect_valid_reports();
}

Test(import, every_layout)
{
	static const char *const variants[] = { "attr=64",	  "attr=72 pipe=1",
						"attr=200",	  "attr=1000 pipe=1",
						"layout=0x10087", "layout=0x107ef pipe=1",
						"layout=0x7ef",	  "zstd=81",
						"zstd=83 pipe=1" };

	need("which zstd", "needs zstd");
	for (size_t i = 0; i < LENGTH(variants); i++) {
		must("support make_recording perf %s | kpshim import - >out.json", variants[i]);
		expect("out.json",
		       MADE_UP_COUNTS ", [.threads[].name] == [\"late\", \"<b>\\ufffd\", null], "
				      "[.cpus[].counters[].samples] == [40, 20, 20, 10], "
				      ".lost_records == 5, .clock == \"perf\", "
				      "(.intervals | . == sort_by(.start_ns) and "
				      "([.[].cpus[].counters[].samples] | add) == 90) # %s\n",
		       variants[i]);
		expect_valid_reports();
	}
	must("for clock in 0 1 4 6 7; do support make_recording perf clock=$clock | kpshim import "
	     "-; done >clocks");
	expect_all("clocks", "map(.clock) == [\"realtime\", \"monotonic\", \"monotonic_raw\", "
			     "\"monotonic_coarse\", \"boottime\"]");
}

Test(import, fresh_recordings_agree_with_perf_script)
{
	static const char *const options[] = {
		"-e cpu-clock -g --user-callchains",
		"-e cpu-clock -g",
		"-e cpu-clock,page-faults -c 100000 --sample-cpu -k monotonic",
		"-e '{cpu-clock,page-faults}:S'",
		"-e cpu-clock -z",
		"-e cpu-clock --sample-identifier -d -W"
	};

	need_perf();
	for (size_t i = 0; i < 2 * LENGTH(options); i++) {
		if (run("perf record -N %s %s work callers 200 100", options[i / 2],
			i % 2 ? "-o - >recording" : "-o recording")
			    .status) {
			cr_expect(i >= 2, "perf cannot record at all");
			continue;
		}
		must("kpshim import recording >out.json; perf script -i - -G -F tid,period "
		     "<recording 2>/dev/null >script || perf script -i recording -G -F tid,period "
		     ">script");
		cr_expect_str_eq(must("jq -r '.threads[] | \"\\(.tid) \\([.counters[].samples] | "
				      "add) \\([.counters[].value] | add)\"' out.json | sort"),
				 must("awk '{ n[$1]++; sum[$1] += $2 } END { for (t in n) printf "
				      "\"%%d %%d %%.0f\\n\", t, n[t], sum[t] }' script | sort"),
				 "%s", options[i / 2]);
	}
}

Test(import, symbols_need_the_same_build)
{
	need_perf();
	must("export HOME=$PWD; cp $(which work) program; perf record -N -e cpu-clock:u "
	     "--call-graph dwarf --user-callchains -F 500 -o recording ./program callers 600; "
	     "kpshim import "
	     "recording -o same.json; support samples_first recording; kpshim import recording -o "
	     "reordered.json; "
	     "cp $(which regions) program; kpshim import recording -o other.json");
	expect("same.json", "(share_under(\"heavy_caller\") | near(0.75; 0.1)), "
			    "thread(\"uneven-600\").program == \"program\"");
	expect_all("same.json reordered.json", "map(share_under(\"heavy_caller\")) | .[0] == .[1]");
	expect("other.json",
	       "share_under(\"heavy_caller\") == 0 and share_under(\"[program]\") > 0.5");
}

Test(import, a_cut_file_gives_what_is_whole)
{
	must("for kind in perf 'perf pipe=1' i915; do support make_recording $kind >whole; head -c "
	     "2100 whole >cut.data; kpshim import cut.data -o \"$kind.json\"; done");
	expect_all("*.json", ".[] | warns(\"cut.data is cut short\"), (first(.totals[]) | .partial "
			     "and .value > 0)");
	expect_valid_reports();
	must("support make_recording perf >whole; for size in $(seq 0 37 $(wc -c <whole)); do head "
	     "-c $size whole >part; kpshim import part >/dev/null 2>said || [ $? = 2 ]; grep -q ' "
	     "part' said; done");
}

Test(import, bad_files_name_their_cause)
{
	static const char *const cases[][2] = {
		{ "true", "empty" },
		{ "echo hello there", "neither" },
		{ "printf 2ELIFREP", "big-endian" },
		{ "printf PERFFILE", "another version" },
		{ "support make_recording perf pipe=1; head -c 64 /dev/zero", "corrupt" },
		{ "support make_recording perf attr=56", "corrupt" },
		{ "support make_recording i915 version=2", "version 2" },
		{ "support make_recording i915 format=7", "format is 7" },
		{ "support make_recording i915 id=1", "no known generation" },
	};

	for (size_t i = 0; i < LENGTH(cases); i++)
		must_fail(2, cases[i][1], "echo kept >out; (%s) >bad; kpshim import bad -o out",
			  cases[i][0]);
	cr_expect_str_eq(must("cat out"), "kept\n");
	must_fail(2, "Is a directory", "kpshim import .");
}

Test(import, gpu_wraps)
{
	static const char *const variants[] = { "",
						"ticks=0xffff0000",
						"ticks=0xfffff0000",
						"format=12 id=0x56a5 shift=1 ticks=0x7fff0000",
						"format=12 id=0x7d40 shift=1 ticks=0x123456789",
						"format=12 id=0x7d40 ticks=0x123456789" };

	for (size_t i = 0; i < LENGTH(variants); i++) {
		must("support make_recording i915 step=5000000000 %s | kpshim import - >out.json",
		     variants[i]);
		expect("out.json",
		       "[.contexts[] | .id, (.start_ns, .end_ns | (. - 1e12) / 1e6)] == [1, 1, 4, "
		       "2, 4, 8, 3, 8, 10], count(\"A5\") == 9 * 5000000005, "
		       "count(\"A33\") == 9 * (5000000033 - 4294967296), .warnings == [] # %s\n",
		       variants[i]);
	}
	expect_valid_reports();
	expect_in(must("support make_recording i915 lost=2 | kpshim import - 2>&1"),
		  "lost reports 2 times");
}

Test(import, gpu_metrics)
{
	must("support make_recording i915 >gpu; support make_recording xml >set.xml; kpshim import "
	     "gpu --metrics set.xml >out.json");
	expect("out.json", ".contexts[0].metrics == {Ns: 3e6, Busy: (10 / 24), Twice: 6e6}");
	must_fail(2, "depends on itself",
		  "kpshim import gpu --metrics <(support make_recording xml 'equation=$Twice')");
	must_fail(2, "evaluated at 'UADD'",
		  "kpshim import gpu --metrics <(support make_recording xml 'equation=1 UADD')");
	must_fail(2, "not valid XML", "kpshim import gpu --metrics <(head -c 99 set.xml)");
	must_fail(2, "no set 'RenderBasic'",
		  "kpshim import gpu --metrics <(sed s/1234/5678/ set.xml)");
}

Test(import, gpu_files_agree_with_their_truth_and_with_igt)
{
	need("ls " DATA "/i915-perf", "the GPU recordings are not beside the project");
	must("D=" DATA "/i915-perf; for name in bdw dg2 dg2-counterwrap hsw icl mtl skl "
	     "skl-{counterwrap,lastswitch,lost,tswrap} tgl; do "
	     "kpshim import $D/$name.record -o $name.json; support check_gpu $name.json "
	     "$D/$name.truth.json; done; "
	     "for pair in hsw:hsw tgl:tglgt2 skl{,-counterwrap,-lastswitch,-lost}:sklgt2; do "
	     "name=${pair%%:*}; "
	     "kpshim import $D/$name.record --metrics $D/oa-${pair#*:}.xml -o $name.json; support "
	     "check_gpu $name.json $D/$name.{truth.json,oracle.txt}; done");
	expect_all("*.json", "map(select(.warnings != []) | warns(\"lost\")) == [true]");
	expect_valid_reports();
	must_fail(2, "version 2", "kpshim import " DATA "/i915-perf/skl-version2.record");
	must_fail(2, "for this GPU",
		  "cd " DATA "/i915-perf; kpshim import bdw.record --metrics oa-hsw.xml");
}
