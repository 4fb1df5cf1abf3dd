# shellcheck shell=bash disable=SC2034
# Paths and messages shared by the scripts.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
# Downloads live here. Point several checkouts at one folder to share them.
deps=${PERFQUERY_DEPS:-$root/build/deps}

say() {
	printf '%s\n' "$*" >&2
}

die() {
	say "${0##*/}: $*"
	exit 1
}

as_root() {
	if [ "$(id -u)" = 0 ]; then
		"$@"
	else
		command -v sudo >/dev/null || die "run this as root, or install sudo: $*"
		sudo "$@"
	fi
}

# os_release KEY: its value in /etc/os-release, or in the file that tests put in its place.
os_release() {
	# shellcheck source=/dev/null
	(. "${PERFQUERY_OS_RELEASE:-/etc/os-release}" && printf '%s\n' "${!1:-}")
}

is_debian() {
	[ "$(os_release ID)" = debian ]
}

is_debian_12() {
	is_debian && [ "$(os_release VERSION_ID)" = 12 ]
}

# mesa_source: the tree that scripts/setup found, or nothing.
mesa_source() {
	[ ! -d "$deps/mesa" ] || printf '%s\n' "$deps/$(readlink "$deps/mesa")"
}

# link_mesa_source COMMAND...: makes the tree that the command prints the one, unless there is one.
link_mesa_source() {
	local tree
	[ ! -d "$deps/mesa" ] || return 0
	tree=$("$@") && ln -sfn "${tree##*/}" "$deps/mesa"
}

# unpack_archive FILE FOLDER: the archive's one folder becomes FOLDER, which appears only when whole.
unpack_archive() {
	mkdir -p "$2.part/tree" && tar -xf "$1" -C "$2.part/tree" --strip-components=1 &&
		mv "$2.part/tree" "$2" && rm -r "$2.part"
}

# configure DIR [OPTION...]: a meson build folder, new or existing, with these options.
configure() {
	local dir=$1 option
	shift
	if [ ! -f "$dir/build.ninja" ]; then
		meson setup "$dir" "$root" "$@" >&2
		return
	fi
	# Setting an option to the value that it has would also make meson go through everything again.
	for option in "${@#-D}"; do
		if ! grep -qxF "${option/=/ = }" "$dir/meson-private/cmd_line.txt"; then
			meson configure "$dir" "$@"
			return
		fi
	done
}
