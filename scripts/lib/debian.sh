# shellcheck shell=bash disable=SC2154
# Installs Debian's packages, and unpacks those of other suites without touching the system.

# install_packages LIST...: installs what is missing from each scripts/packages/LIST.txt.
install_packages() {
	local list package missing=()
	for list; do
		while read -r package _; do
			case $package in '' | '#'*) continue ;; esac
			dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null |
				grep -qx installed || missing+=("$package")
		done <"$root/scripts/packages/$list.txt"
	done
	[ ${#missing[@]} -gt 0 ] || return 0
	if [[ ${missing[*]} == *:i386* ]] && ! dpkg --print-foreign-architectures | grep -qx i386; then
		say "Adding the i386 architecture to dpkg"
		as_root dpkg --add-architecture i386
	fi
	say "Installing: ${missing[*]}"
	as_root apt-get -qq update
	as_root env DEBIAN_FRONTEND=noninteractive \
		apt-get -qq install -y --no-install-recommends "${missing[@]}" >&2
}

# mirror_of main|security: the address that this machine's apt uses for that archive of Debian's.
mirror_of() {
	local uri suite
	suite=$(os_release VERSION_CODENAME)
	[ "$1" = main ] || suite+=-$1
	# shellcheck disable=SC2016
	uri=$(apt-get indextargets --no-release-info --format '$(RELEASE) $(REPO_URI)' |
		awk -v suite="$suite" '$1 == suite && !found { print $2; found = 1 }')
	if [ -z "$uri" ] && [ "$1" = security ]; then
		# debootstrap configures only the main archive, and mirrors keep the two side by side.
		uri=$(mirror_of main) && uri=${uri%/}-security/
	fi
	[ -n "$uri" ] || die "apt has no source for $suite; add one and run this again"
	printf '%s\n' "$uri"
}

# suite_apt TYPE SUITE ARG...: apt-get with one source, of type deb or deb-src, and private state.
suite_apt() {
	local type=$1 suite=$2 archive=main mirror
	shift 2
	local state=$deps/apt/$type-$suite
	local options=(-qq -o "Dir::Etc::SourceList=$state/sources.list"
		-o Dir::Etc::SourceParts=/dev/null -o "Dir::State::Lists=$state/lists"
		-o "Dir::Cache=$state/cache" -o Dir::State::status=/dev/null
		-o "APT::Sandbox::User=$(id -un)" -o Acquire::Check-Valid-Until=false
		-o Acquire::Languages=none)

	case $suite in *-security) archive=security ;; esac
	if [ ! -f "$state/updated" ]; then
		mkdir -p "$state/lists/partial" "$state/cache/archives/partial"
		mirror=$(mirror_of $archive) || return
		echo "$type [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]" \
			"$mirror $suite main" >"$state/sources.list"
		apt-get "${options[@]}" --error-on=any update >&2 || return
		touch "$state/updated"
	fi
	apt-get "${options[@]}" "$@" >&2
}

# unpack_packages FOLDER SUITE PACKAGE...: binaries of another suite, under $deps/FOLDER.
unpack_packages() {
	local target=$deps/$1 suite=$2 deb
	shift 2
	[ ! -d "$target" ] || return 0
	say "Unpacking from $suite (not installing): $*"
	rm -rf "$target.part"
	mkdir -p "$target.part/debs"
	(cd "$target.part/debs" && suite_apt deb "$suite" download "$@") || return
	for deb in "$target.part"/debs/*.deb; do
		dpkg -x "$deb" "$target.part" || return
	done
	rm -r "$target.part/debs"
	mv "$target.part" "$target"
}

# unpack_with_dependencies FOLDER SUITE PACKAGE: the same, with all that the package needs.
unpack_with_dependencies() {
	local target=$deps/$1 suite=$2 deb
	[ ! -d "$target" ] || return 0
	say "Unpacking from $suite (not installing): $3, and what it needs"
	rm -rf "$target.part" "$deps/apt/deb-$suite/updated"
	mkdir -p "$target.part/debs/partial"
	suite_apt deb "$suite" -o "Dir::Cache::Archives=$target.part/debs" \
		install --download-only --no-install-recommends -y "$3"
	for deb in "$target.part"/debs/*.deb; do
		dpkg -x "$deb" "$target.part"
	done
	rm -r "$target.part/debs"
	mv "$target.part" "$target"
}

# unpack_dri_loaders: Debian 12's EGL, GLX and GBM, as $deps/dri-loaders. Those of Debian 13 load no
# driver from another Mesa.
unpack_dri_loaders() {
	unpack_packages dri-loaders bookworm libegl-mesa0 libglx-mesa0 libgbm1 libglapi-mesa libxcb-dri2-0
}

# unpack_npm_package NAME VERSION SHA256: one that Debian lacks, as $deps/NAME. None of its scripts runs.
unpack_npm_package() {
	local target=$deps/$1
	[ ! -d "$target" ] || return 0
	say "Getting $1 $2 from npm"
	rm -rf "$target.part"
	mkdir -p "$target.part"
	(cd "$target.part" && npm pack --loglevel=error --ignore-scripts "$1@$2" >/dev/null)
	echo "$3  $target.part/$1-$2.tgz" | sha256sum --check --status || die "$1 $2 is not as expected"
	tar -xf "$target.part/$1-$2.tgz" -C "$target.part"
	mv "$target.part/package" "$target"
	rm -r "$target.part"
}

# unpack_current_mesa SUITE...: upstream's tree of whichever Mesa the first of them can deliver, as
# $deps/mesa-VERSION. Prints that folder.
unpack_current_mesa() {
	local download=$deps/mesa-download suite archives target
	for suite; do
		say "Getting Mesa's source from $suite"
		rm -rf "$download"
		mkdir -p "$download"
		(cd "$download" && suite_apt deb-src "$suite" source --download-only mesa) || continue
		archives=("$download"/mesa_*.orig.tar.?z)
		target=${archives[0]##*/mesa_}
		target=$deps/mesa-${target%.orig.*}
		[ -d "$target" ] || unpack_archive "${archives[0]}" "$target" || continue
		rm -r "$download"
		printf '%s\n' "$target"
		return
	done
	return 1
}

# unpack_mesa_source VERSION SUITE: the same, where only that version will do.
unpack_mesa_source() {
	[ -d "$deps/mesa-$1" ] || [ "$(unpack_current_mesa "$2")" = "$deps/mesa-$1" ] ||
		die "$2 no longer has the source of Mesa $1"
}

# unpack_newer_mesa: the sets, headers and patched files of a Mesa that has Panther Lake, as
# $deps/mesa-newer. Any release from 26.1 on will do, so it takes the first that a suite delivers.
unpack_newer_mesa() {
	local target=$deps/mesa-newer suite patched
	[ ! -f "$target/meson.options" ] || return 0
	mapfile -t patched < <(sed -n 's|^+++ b/|*/|p' "$root"/src/mesa/patches/{,26.1.6/}*.patch | sort -u)
	for suite in trixie-backports forky sid; do
		say "Getting the sets of the newest GPUs from Mesa's source in $suite"
		rm -rf "$target.part"
		mkdir -p "$target.part/tree"
		if (cd "$target.part" && suite_apt deb-src $suite source --download-only mesa) &&
			tar -xf "$target.part"/mesa_*.orig.tar.?z -C "$target.part/tree" --strip-components=1 \
				--wildcards --no-wildcards-match-slash '*/VERSION' '*/src/intel/perf' \
				'*/include/pci_ids' '*/include/drm-uapi' &&
			[ -f "$target.part/tree/src/intel/perf/oa-ptl.xml" ]; then
			# A later release may lack some of these.
			tar -xf "$target.part"/mesa_*.orig.tar.?z -C "$target.part/tree" --strip-components=1 \
				--wildcards --no-wildcards-match-slash "${patched[@]}" || true
			rm -rf "$target"
			mv "$target.part/tree" "$target"
			break
		fi
	done
	rm -r "$target.part"
	[ -d "$target" ]
}
