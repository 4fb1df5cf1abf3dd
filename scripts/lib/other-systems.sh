# shellcheck shell=bash disable=SC2154
# The set-up on Ubuntu, Fedora, Arch and systems like them. It needs lib/debian.sh.

# names_in COLUMN: the packages in that column of packages/build.txt.
names_in() {
	awk -v column="$1" '!/^(#|$)/ && $column != "-" && !seen[$column]++ { print $column }' \
		"$root/scripts/packages/build.txt"
}

# install_missing COLUMN QUERY INSTALL...: QUERY is a command that fails for a missing package.
install_missing() {
	local column=$1 query=$2 package missing=()
	shift 2
	for package in $(names_in "$column"); do
		$query "$package" >/dev/null 2>&1 || missing+=("$package")
	done
	[ ${#missing[@]} -gt 0 ] || return 0
	say "Installing: ${missing[*]}"
	as_root "$@" "${missing[@]}" >&2
}

install_elsewhere() {
	case " $(os_release ID) $(os_release ID_LIKE) " in
	*" ubuntu "* | *" debian "*) install_packages build ;;
	*" fedora "*) install_missing 2 "rpm -q --whatprovides" dnf install -y ;;
	*" arch "*) install_missing 3 "pacman -T" pacman -S --needed --noconfirm ;;
	*) say "Install what scripts/packages/build.txt lists: this script does not know your system" ;;
	esac
}

# unpack_mesa_release: Mesa's own archive, which keeps every release. Prints its folder.
unpack_mesa_release() {
	local target=$deps/mesa-25.0.7 sum=592272df3cf01e85e7db300c449df5061092574d099da275d19e97ef0510f8a6
	if [ ! -d "$target" ]; then
		say "Getting the source of Mesa 25.0.7"
		rm -rf "$target.part"
		mkdir -p "$target.part"
		curl --fail --silent --show-error --location --output "$target.part/archive" \
			"${PERFQUERY_MESA_ARCHIVE:-https://archive.mesa3d.org/mesa-25.0.7.tar.xz}" &&
			sha256sum --check --quiet <<<"$sum  $target.part/archive" >&2 &&
			unpack_archive "$target.part/archive" "$target" || return
	fi
	printf '%s\n' "$target"
}
