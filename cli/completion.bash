# shellcheck shell=bash
# bash completion for kpshim. Options come from each command's own help.

_kpshim_offer() {
	mapfile -t COMPREPLY < <(compgen -P "${2-}" -W "$1" -- "${current#"${2-}"}")
}

_kpshim() {
	local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} command=${COMP_WORDS[1]}
	local kpshim=${COMP_WORDS[0]}

	COMPREPLY=()
	if [ "$COMP_CWORD" = 1 ]; then
		_kpshim_offer "run watch snap report compare bench trend export import list doctor --help --version"
		return
	fi
	if [ "$previous" = -- ] && [ "$command" = run ]; then
		mapfile -t COMPREPLY < <(compgen -c -- "$current")
		return
	fi
	if [ "$command" = snap ] && [[ $current != -* && $previous != --timeout ]]; then
		previous=--pid
	fi
	case $previous in
	--by)
		if [ "$command" = compare ]; then
			_kpshim_offer "benchmark program command thread region function"
		elif [ "$command" = export ]; then
			_kpshim_offer "thread name routine process program command benchmark rank region cpu function
				interval interval,thread interval,cpu"
		else
			_kpshim_offer "thread name routine process program command benchmark rank region cpu function region,thread region,rank"
		fi
		;;
	--regions) _kpshim_offer "openmp mpi" "${current%"${current##*,}"}" ;;
	--top) _kpshim_offer all ;;
	--to) _kpshim_offer "$("$kpshim" export --help | sed -nE 's/^(  --to| {6}) ([a-z0-9-]+) .*/\2/p')" ;;
	-e | --events | --event | --sort | --limit)
		_kpshim_offer "$("$kpshim" list 2>/dev/null | awk 'NR > 2 { print $1 }')" "${current%"${current##*,}"}"
		;;
	-p | --pid) _kpshim_offer "$(cd /proc && echo [0-9]*)" "${current%"${current##*,}"}" ;;
	*) [[ $current != -* ]] || _kpshim_offer "--help $("$kpshim" "$command" --help | grep -oE -- '(^| )--?[a-zA-Z][a-z-]*')" ;;
	esac
}

complete -o default -F _kpshim kpshim
