# shellcheck shell=bash
# What make-tarball and make-deb share. They run at the top of the source.

umask 022
export LC_ALL=C
# With one date on every file, the same build packs to the same bytes.
if [ -z "${SOURCE_DATE_EPOCH-}" ]; then
	SOURCE_DATE_EPOCH=$({ [ -e .git ] && git log -1 --format=%ct 2>/dev/null; } || stat -c %Y Makefile)
fi
export SOURCE_DATE_EPOCH

die() {
	echo "$0: $*" >&2
	exit 1
}

# The file that the linker takes for this name. CC carries LDFLAGS, whose -L the compiler does not search.
find_library() {
	local word
	for word in $CC; do
		if [[ $word = -L* && -e ${word#-L}/$1 ]]; then
			realpath "${word#-L}/$1"
			return
		fi
	done
	word=$($CC -print-file-name="$1")
	[ -e "$word" ] || die "cannot find $1"
	realpath "$word"
}

# Prints the binary package that holds a file, its source package and that one's version.
debian_origin() {
	local owner
	# dpkg may know a file by its name from before /usr was merged.
	owner=$(dpkg-query -S "$1" 2>/dev/null || dpkg-query -S "${1#/usr}" 2>/dev/null) || return
	dpkg-query -W -f '${Package} ${source:Package} ${source:Version}\n' "${owner%%: *}"
}

simulator_notice() {
	cat <<-'END'
		kpshim-simulator is a separate program. Its own source is under the MIT licence, but it links
		Valgrind's engine, so that file as a whole is under the GNU GPL, in the version that Valgrind's
		notice gives. Nothing else here links it. Whoever passes it on must offer its source and Valgrind's.
	END
}

strip_all() {
	"${STRIP:-strip}" --strip-unneeded --remove-section=.comment "$@"
}
