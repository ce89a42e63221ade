# Top-down shares, and names of several PMUs. The software PMU stands in for hardware.

# add_pmu NAME FILE:TEXT...
add_pmu() {
	local file
	mkdir -p "pmus/$1/events"
	echo 1 >"pmus/$1/type"
	for file in "${@:2}"; do
		echo "${file#*:}" >"pmus/$1/${file%%:*}"
	done
}

on_pmus() {
	mkdir -p pmus
	# shellcheck disable=SC2016
	unshare -m sh -ec 'mount --bind pmus /sys/bus/event_source/devices; exec "$@"' sh "$@"
}

# Every event counts page faults, so the scales set the shares.
add_scaled_events() {
	local event files=()
	for event; do
		files+=("events/topdown-${event%=*}:config=2" "events/topdown-${event%=*}.scale:${event#*=}")
	done
	add_pmu cpu "${files[@]}"
}

# expect_shares TITLES VALUES
expect_shares() {
	local shares='.metrics | [.retiring_percent, .bad_speculation_percent, .front_end_percent, .back_end_percent]'
	on_pmus kpshim run -q -e @topdown -o reports -- regions nested
	kpshim report --json reports >merged.json
	expect merged.json "[.threads[] | ., .regions[] | $shares | map(round)] | length > 3 and unique == [[40, 10, 20, 30]]"
	COLUMNS=100 kpshim report merged.json >table.txt
	grep -E 'topdown-.* 10\.00% bad speculation' table.txt
	tr -s ' ' <table.txt | grep -E "^ ?tid .* $1\$"
	tr -s ' ' <table.txt | grep -E "^outer .* $2\$"
}

test_shares_of_the_slots_kind() {
	need_mount_namespaces
	need_perf
	add_scaled_events retiring=4 bad-spec=1 fe-bound=2 be-bound=3
	expect_shares 'retiring bad speculation front end back end' '40.00% 10.00% 20.00% 30.00%'
}

test_shares_of_the_older_kind_and_on_the_page() {
	need_mount_namespaces
	need_perf
	add_scaled_events total-slots=20 slots-retired=8 slots-issued=9 recovery-bubbles=1 fetch-bubbles=4
	expect_shares 'back end retiring bad speculation front end' '30.00% 40.00% 10.00% 20.00%'
	need node
	need chromium
	kpshim export --to html -o page.html reports
	node "$ROOT/tests/support/browser.js" page.html \
		'["40.00% retiring", "10.00% bad speculation", "30.00% back end"].every((text) => document.body.textContent.includes(text))'
}

test_it_says_where_it_is_not_available() {
	need_mount_namespaces
	on_pmus kpshim run -e task-clock,@topdown -o reports -- true 2>said.txt
	grep '@topdown is not available' said.txt
	kpshim report --json reports >merged.json
	expect merged.json 'count("topdown-retiring") == null, .threads[0].metrics == null'
}

test_a_name_adds_up_its_pmus_each_on_its_own_cpu() {
	local i
	need_mount_namespaces
	need_perf
	skip_unless 'counting whole CPUs is refused here' perf stat -a -e cpu-clock true
	need_two_cpus
	for i in 0 1 2 3 4 5; do
		add_pmu uncore_imc_$i cpumask:$((i / 4)) events/reads:config=0
	done
	on_pmus kpshim watch -a -e reads,uncore_imc/reads/,uncore_imc_5/reads/ --duration 1s -o all.json
	# shellcheck disable=SC2016
	expect all.json 'count("uncore_imc_5/reads/") as $one | (count("reads"), count("uncore_imc/reads/") | . / $one | near(6; 0.9)),
		(.cpus[0].counters.reads.value / $one | near(4; 0.9))'
}
