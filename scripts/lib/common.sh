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

# os_release KEY: its value in /etc/os-release.
os_release() {
	# shellcheck source=/dev/null
	(. /etc/os-release && printf '%s\n' "${!1:-}")
}

is_debian_12() {
	grep -qx 'ID=debian' /etc/os-release && grep -qx 'VERSION_ID="12"' /etc/os-release
}

# configure DIR [OPTION...]: a meson build folder, new or existing, with these options.
configure() {
	local dir=$1
	shift
	if [ -f "$dir/build.ninja" ]; then
		meson configure "$dir" "$@"
	else
		meson setup "$dir" "$root" "$@" >&2
	fi
}
