# The GitHub action, on an imitation of a runner and of GitHub, and the examples of CI jobs.
# shellcheck source=tests/support/releases.sh
. "$ROOT/tests/support/releases.sh"

need_yaml() {
	skip_unless 'needs python3-yaml' /usr/bin/python3 -c 'import yaml'
}

# serve PYTHON-ARGUMENT...    Runs a server on 127.0.0.1 until the test ends, and sets URL.
serve() {
	/usr/bin/python3 -u "$@" >"$ASIDE/server" 2>&1 &
	# shellcheck disable=SC2064
	trap "kill $!" EXIT
	await grep 'port [0-9]* ' "$ASIDE/server"
	URL=http://127.0.0.1:$(grep -Pom1 'port \K\d+' "$ASIDE/server")
	export no_proxy=127.0.0.1
}

serve_release() {
	serve -m http.server --bind 127.0.0.1 --directory "$BUILD/release" 0
}

serve_github() {
	need curl
	serve "$ROOT/tests/support/mock_github.py" .
	API=$URL/api/v3
}

# action [INPUT=VALUE...]    One job on a fresh runner. It leaves outputs.json, path and summary.
# Nothing of a real job around the tests gets in.
action() {
	need_yaml
	rm -rf 'runner temp'
	mkdir 'runner temp'
	: >path
	: >summary
	env -C "${WORKSPACE:-.}" RUNNER_TEMP="$PWD/runner temp" GITHUB_PATH="$PWD/path" GITHUB_STEP_SUMMARY="$PWD/summary" \
		GITHUB_ENV="$PWD/env" GITHUB_EVENT_NAME="${EVENT-push}" GITHUB_API_URL="${API-}" GITHUB_SERVER_URL="${URL-}" \
		GITHUB_REPOSITORY=owner/project GITHUB_WORKFLOW=ci GITHUB_JOB="${JOB-gate}" GITHUB_RUN_ID=99 \
		JOB_CONTEXT="${EVENT:+$PWD/context.json}" /usr/bin/python3 "$ROOT/tests/support/run_action.py" \
		"${ACTION:-$ROOT}" "$PWD/caches" install-packages=false "$@" >outputs.json
}

# gate STATUS VERDICT [INPUT=VALUE...]    The action in the folder `checkout`. It also leaves `log`.
gate() {
	local status=0
	WORKSPACE=checkout action tarball="$TARBALL" "${@:3}" 2>log || status=$?
	[ "$status $(jq -r .verdict outputs.json)" = "$1 $2" ] ||
		fail "not '$1 $2' but $status, $(cat outputs.json): $(tail -c 2000 log)"
}

in_origin() {
	git -C origin -c user.name=test -c user.email=test@kpshim.example "$@"
}

# commit TAG [LOOPS]
commit() {
	[ $# = 1 ] || echo "int main(void) { for (volatile int i = 0; i < $2; i++); }" >origin/app.c
	in_origin add -A
	in_origin commit -q --allow-empty -m "$1"
	in_origin tag "$1"
}

sha() {
	in_origin rev-parse "$1"
}

# The repository `origin`, whose commit `slow` doubles the work of `first`.
project() {
	need git
	need_yaml
	need_simulator
	make_release
	git init -q -b main origin
	echo 'app: app.c' >origin/Makefile
	cat >origin/kpshim.yml <<-'END'
		simulate: true
		limits: {instructions: 5%}
		setup: make
		benchmarks:
		  - {name: spin, run: [./app]}
	END
	commit first 500000
	commit slow 1000000
}

# check_out REF    As actions/checkout does by default.
check_out() {
	rm -rf checkout
	git init -q checkout
	git -C checkout remote add origin "file://$PWD/origin"
	git -C checkout fetch -q --no-tags --depth=1 origin "$1"
	git -C checkout checkout -q FETCH_HEAD
}

# event NAME JSON
event() {
	EVENT=$1
	echo "{\"github\": {\"token\": \"secret-of-job\", \"event\": $2}}" >context.json
}

# pull_request BASE HEAD [TIP]    Checks out the trial merge into the tip of the base's branch.
pull_request() {
	in_origin checkout -q --detach "${3-$1}"
	in_origin merge -q --no-ff -m merge "$2"
	in_origin update-ref refs/pull/7/merge HEAD
	in_origin checkout -q main
	check_out refs/pull/7/merge
	event pull_request "{\"pull_request\": {\"number\": 7, \"base\": {\"sha\": \"$(sha "$1")\"}, \"head\": {\"sha\": \"$(sha "$2")\"}}}"
}

# edit FILE FILTER
edit() {
	jq "$2" "$1" >"$ASIDE/edited"
	cp "$ASIDE/edited" "$1"
}

# The lines of the log that a runner would obey.
obeyed() {
	awk 'key { if ($0 == "::" key "::") key = ""; next }
		sub(/^::stop-commands::/, "") { key = $0; next }
		/^[ \t]*::|##\[/
		END { if (key) print "never resumed" }' log
}

test_it_takes_a_path_or_a_url() {
	local sum odd='$(touch ran) "it".tar.gz'
	need curl
	make_release
	sum=$(sha256sum <"$TARBALL" | cut -c-64)
	cp "$TARBALL" "$odd"
	action tarball="$odd"
	exits 1 test -e ran
	main_job "$(cat path)/kpshim" "$(jq -r .shim outputs.json)"
	expect outputs.json --arg bin "$(cat path)" '.prefix + "/bin" == $bin'

	serve_release
	action tarball="$URL/${TARBALL##*/}" sha256="${sum^^}"
	prints kpshim "$(cat path)/kpshim" --version
	must_fail 1 "checksum is $sum" action tarball="$URL/${TARBALL##*/}" sha256="$(printf %064d 0)"
	expect_equal "$(cat path)" ''
	must_fail 1 'cannot download' action tarball="$URL/missing.tar.gz"
}

test_it_explains_bad_input() {
	mkdir -p other/{bin,lib}
	tar czf other.tar.gz other
	touch other/bin/kpshim other/lib/libkpshim.so
	tar czf broken.tar.gz other
	echo text >text
	must_fail 1 "no file 'missing'" action tarball=missing
	must_fail 1 'no intact .tar.gz' action tarball=text
	must_fail 1 'lacks bin/kpshim' action tarball=other.tar.gz
	must_fail 1 'does not run here' action tarball=broken.tar.gz
	must_fail 1 'must start with https://' action tarball="file://$PWD/text"
	must_fail 1 '64 hexadecimal digits' action tarball=text sha256=abc
	must_fail 1 'but no tarball' action sha256="$(printf %064d 0)"
	must_fail 1 'true or false' action install-packages=maybe
	must_fail 1 'RUNNER_TEMP is not set' env -u RUNNER_TEMP "$ROOT/scripts/action" install
}

# One build serves both checks, as it is slow.
test_a_source_without_git_gives_a_cached_action_and_a_release() {
	local ACTION="$PWD/the source"
	need dpkg-shlibdeps
	mkdir "$ACTION"
	tar -c -C "$ROOT" --exclude=./build --exclude=./.git . | tar -x -C "$ACTION" --no-same-owner
	CFLAGS=-O0 action
	main_job "$(cat path)/kpshim" "$(jq -r .shim outputs.json)"
	mv 'runner temp/kpshim-source' 'built here'
	make -s -C 'built here' CFLAGS=-O0 release
	prints '.deb: OK' env -C 'built here/build/release' sha256sum --check SHA256SUMS

	# With no compiler, only the cache can serve, and it must not once the source has changed.
	CC=false action
	prints kpshim "$(cat path)/kpshim" --version
	echo >>"$ACTION/cli/main.c"
	CC=false must_fail 1 'the build failed' action
}

test_a_regression_fails_after_the_summary_is_written() {
	project
	pull_request first slow
	gate 1 failed
	expect_in summary '### kpshim: 1 benchmark exceeded' spin
	expect_in log "The base is $(sha first)" instructions
	expect_equal "$(obeyed)" '::error title=kpshim::1 benchmark exceeded'
	expect_equal "$(git -C checkout worktree list | wc -l)" 1
	expect_equal "$(git -C checkout status --porcelain)" '?? app'
	cd "$(jq -r .reports outputs.json)"
	cmp result.md "$OLDPWD/summary"
	ls base new result.html comparison.txt
}

test_a_pull_request_is_not_blamed_for_its_base() {
	project
	in_origin checkout -q -b topic first
	commit harmless
	pull_request first harmless slow
	gate 0 passed
	expect_in log "The base is $(sha slow)"

	# Its own head, with the history, is compared with where it branched off.
	pull_request slow harmless
	rm -rf checkout
	git clone -q -b topic "file://$PWD/origin" checkout
	gate 0 passed
	expect_in log "The base is $(sha first)"
	expect_equal "$(git -C checkout rev-parse --is-shallow-repository)" false

	check_out harmless
	gate 0 passed
	expect_in log "The base is $(sha slow)"
	check_out slow
	gate 2 error
	expect_in summary 'the checkout is the base itself'
}

test_each_event_has_its_base() {
	project
	check_out slow
	event push "{\"before\": \"$(sha first)\"}"
	gate 1 failed
	event merge_group "{\"merge_group\": {\"base_sha\": \"$(sha first)\"}}"
	gate 1 failed
	event push "{\"before\": \"$(printf %040d 0)\"}"
	gate 0 measured
	expect_equal "$(obeyed)" ''
	event push "{\"before\": \"$(printf %040d 1)\"}"
	gate 0 measured
	expect_in <(obeyed) ::warning 'forced push'
	event schedule {}
	gate 0 measured
	expect_in summary spin
	in_origin branch old first
	gate 1 failed base=origin/old
	gate 2 error base=missing
	expect_in summary 'cannot be fetched'
}

test_it_only_installs_without_a_suite_or_when_told() {
	project
	pull_request first slow
	gate 0 '' gate=false
	EVENT=pull_request_target gate 0 ''
	expect_in <(obeyed) ::warning pull_request_target
	rm checkout/kpshim.yml
	gate 0 ''
	expect_equal "$(cat summary)" ''
	prints kpshim "$(cat path)/kpshim" --version
	for input in gate=true suite=other.yml gate=yes strict=1 comment=on working-directory=nowhere; do
		gate 1 '' $input
		expect_in <(obeyed) ::error
	done
}

test_a_build_runs_in_both_checkouts_of_a_folder() {
	local inputs=(working-directory='a part' suite=-own.yml build=$'make\nmv app built')
	project
	mkdir 'origin/a part'
	sed '/^setup/d; s/app/built/' origin/kpshim.yml >'origin/a part/-own.yml'
	in_origin mv Makefile app.c 'a part'
	commit moved
	sed -i s/1000000/3000000/ 'origin/a part/app.c'
	commit slower
	pull_request moved slower
	gate 1 failed "${inputs[@]}"
	gate 2 error "${inputs[@]}" build=$'false\ntrue'
	expect_in summary 'the build failed'
	gate 2 error "${inputs[@]}" build='grep 3000000 app.c'
	expect_in summary 'the build of the base failed'
}

test_the_pull_request_that_brings_the_suite_passes() {
	project
	mkdir origin/part
	in_origin mv Makefile app.c kpshim.yml part
	commit moved
	pull_request slow moved
	gate 0 measured working-directory=part build=make
	expect_in summary '1 benchmark measured'
	expect_in <(obeyed) ::warning 'no suite yet'
}

test_the_base_gets_its_own_submodules() {
	project
	export GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=protocol.file.allow GIT_CONFIG_VALUE_0=always
	git clone -q origin library
	in_origin submodule -q add "file://$PWD/library"
	in_origin -C library checkout -q first
	commit old-library
	in_origin -C library checkout -q slow
	commit new-library
	pull_request old-library new-library
	git -C checkout submodule -q update --init
	gate 1 failed build='cp library/app.c .'
	expect_equal "$(git -C checkout worktree list | wc -l)" 1
}

test_options_and_errors_are_those_of_bench() {
	project
	echo '  - {name: spare, run: [./app]}' >>origin/kpshim.yml
	commit two
	sed -i /spare/d origin/kpshim.yml
	commit one
	pull_request two one
	gate 0 passed jobs=2 max-time=1min
	gate 1 failed strict=true
	expect_in summary removed
	gate 2 error jobs=many
	expect_in log many
	gate 2 error max-time=long
	expect_in log --max-time
	echo '  - {name: broken, run: exit 3}' >>checkout/kpshim.yml
	gate 2 error
	expect_in summary '1 benchmark failed' broken
	echo 'colour: red' >>checkout/kpshim.yml
	gate 2 error
	expect_in summary 'the suite could not be run'
	expect_in log colour
}

test_inputs_and_output_are_never_commands() {
	local input odd="\$(touch $PWD/ran)\`touch $PWD/ran\`\"';touch $PWD/ran"$'\n::notice::planted'
	project
	pull_request first slow
	for input in base jobs max-time; do
		gate 2 error "$input=$odd"
		expect_equal "$(obeyed | grep -c '^::')" 1
	done
	gate 2 error base="--upload-pack=touch\${IFS}$PWD/ran"
	gate 1 '' suite="$odd"
	expect_equal "$(obeyed | wc -l)" 1
	exits 1 test -e ran

	printf '%s\n' 'echo ::notice::planted' 'echo "##[error]planted" >&2' 'printf unfinished' >checkout/shout
	echo '  - {name: "##[error]planted", run: sh shout; exit 3}' >>checkout/kpshim.yml
	gate 2 error build='sh ./shout || true'
	expect_in log ::notice::planted '##[error]planted'
	expect_equal "$(obeyed | cut -c-21)" '::error title=kpshim:'
}

test_one_comment_is_kept_up_to_date() {
	project
	serve_github
	pull_request first slow
	gate 1 failed
	expect_equal "$(cat requests)" ''
	gate 1 failed comment=true
	expect comments.json --rawfile summary summary --arg head "$(sha slow | cut -c-12)" \
		'length == 1, (.[0].body | startswith("<!-- kpshim "), contains($summary), contains($head), contains("/runs/99"))'

	# Before it come two pages of copies by others, and of quotations by the same account.
	edit comments.json '.[0].body as $body | [range(230) | {id: .} + [
		{user: {login: "someone"}, body: $body}, {user: {login: "other[bot]"}, body: $body}, {user: null, body: null},
		{user: {login: "github-actions[bot]"}, body: ("> " + $body)}][. % 4]] + .'
	cp comments.json before.json
	cp origin/app.c slow.c
	gate 0 passed comment=true build="cp '$PWD/slow.c' app.c"
	expect_all before.json comments.json '.[0][:230] == .[1][:230], (.[1] | length == 231, (.[230].body | contains("exceeded\n") | not))'
	gate 2 error comment=true build=false
	expect comments.json 'length == 231, (.[230].body | contains("the build failed"))'

	: >requests
	event push "{\"before\": \"$(sha first)\"}"
	gate 1 failed comment=true
	expect_equal "$(cat requests)" ''
}

test_each_suite_job_and_account_has_its_comment() {
	project
	serve_github
	pull_request first slow
	cp checkout/kpshim.yml checkout/other.yml
	cp context.json plain.json
	quickly() { gate 2 error comment=true build=false "$@"; }
	for _ in 1 2; do
		cp plain.json context.json
		quickly
		quickly suite=other.yml
		JOB=second quickly
		quickly token=secret-of-app
		quickly token=secret-of-person
		edit context.json '.matrix = {cc: "clang"}'
		quickly
		expect comments.json 'length == 6, (.[5].body | contains("gate, clang"))'
	done
	expect_equal "$(grep -c ^PATCH requests)" 6
}

test_a_comment_that_fails_leaves_the_verdict() {
	project
	serve_github
	commit same
	pull_request slow same
	warns() {
		gate 0 passed comment=true "${@:2}"
		expect_in <(obeyed) '::warning title=kpshim::the comment was not written' "$1"
		expect_equal "$(obeyed | wc -l)" 1
		expect_in summary spin
	}
	warns 'pull-requests: write' token=secret-of-fork
	warns 'HTTP 401' token=expired
	warns 'token is empty' token=
	API='' warns GITHUB_API_URL
	echo GET 200 >fault
	warns 'no list of comments'
	echo POST 502 >fault
	warns 'HTTP 502'
	expect comments.json '. == []'
	pull_request first slow
	gate 1 failed comment=true
	expect_in <(obeyed) 'HTTP 502' exceeded
}

test_the_token_opens_a_private_repository_and_shows_nowhere() {
	local program encoded
	project
	serve_github
	encoded=$(printf x-access-token:secret-of-job | base64)
	mkdir spies
	for program in curl git jq base64; do
		printf '#!/bin/sh\necho %s "$@" >>"%s"\nexec %s "$@"\n' $program "$PWD/arguments" "$(type -P $program)" >spies/$program
		chmod +x spies/$program
	done
	private() {
		pull_request first slow
		git -C checkout remote set-url origin "$URL/origin"
	}
	private
	gate 2 error token=expired
	expect_in summary 'cannot be fetched'
	echo "  - {name: look, run: 'env >>$PWD/environment', limits: {instructions: 50%}}" >>checkout/kpshim.yml
	PATH=$PWD/spies:$PATH gate 1 failed comment=true build="env >>'$PWD/environment'"
	expect comments.json 'length == 1'
	expect_in arguments 'curl ' ' fetch '
	grep -q ^GITHUB_JOB= environment
	exits 1 grep -Eo '^(INPUT_|GITHUB_(OUTPUT|ENV|PATH|STEP_SUMMARY)=)' environment
	exits 1 grep -rlF -e secret-of -e "$encoded" log arguments environment summary comments.json checkout 'runner temp'

	# The credentials that actions/checkout leaves are not sent twice.
	private
	git -C checkout config "http.$URL/.extraheader" "AUTHORIZATION: basic $encoded"
	gate 1 failed
}

# from_example FILE PYTHON-EXPRESSION
from_example() {
	/usr/bin/python3 -c 'import sys, yaml; file = yaml.safe_load(open(sys.argv[1])); print(*eval(sys.argv[2]), sep="\n")' \
		"$ROOT/examples/$1" "$2"
}

test_the_github_example_catches_a_regression() {
	local inputs
	project
	serve_github
	sed -i /^setup/d origin/kpshim.yml
	commit plain
	commit slower 2000000
	pull_request plain slower
	from_example github-actions.yml '[f"{name}={str(value).lower()}" for step in file["jobs"]["gate"]["steps"]
		if step["uses"].startswith("OWNER/") for name, value in step["with"].items()]' >inputs
	mapfile -t inputs <inputs
	gate 1 failed "${inputs[@]}"
	expect comments.json '.[0].body | contains("1 benchmark exceeded")'
}

test_the_gitlab_example_catches_a_regression() {
	need curl
	project
	serve_release
	check_out slow
	from_example gitlab-ci.yml 'file["benchmarks"]["script"]' >job
	exits 1 env -C checkout PATH=/usr/bin:/bin TMPDIR="$PWD" CI_MERGE_REQUEST_DIFF_BASE_SHA="$(sha first)" \
		TARBALL_URL="$URL/${TARBALL##*/}" TARBALL_SHA256="$(sha256sum <"$TARBALL" | cut -c-64)" bash -e ../job >log
	expect_in log spin exceeded
	expect_in checkout/reports/result.html '<html'
}

test_the_suite_of_the_readme_runs() {
	need_simulator
	sed -n '/^# kpshim.yml/,/^```/{/^```/!p}' "$ROOT/README.md" >kpshim.yml
	echo 'app: app.c' >Makefile
	echo 'int main(void) {}' >app.c
	kpshim bench --json >result.json
	expect result.json '.benchmarks | length == 2'
}

# Both sides link to what is built already.
test_the_suite_of_kpshim_runs_and_repeats() {
	local side
	need_simulator
	for side in old new; do
		mkdir -p $side/build
		ln -s "$ROOT"/{kpshim.yml,tests} $side
		ln -s "$BUILD"/{kpshim,libkpshim.so,tests} $side/build
		printf '%%:\n\t@:\n' >$side/Makefile
	done
	env -C new kpshim bench --base ../old --strict --json -o ../reports >result.json
	expect result.json '.benchmarks | length >= 5'
	expect_all {old,new}/build/benchmark.json '.[].threads | length == 5'
}
