# shellcheck shell=bash
# Debian's 32-bit packages.

# install_i386_packages KIND: as install_packages, once dpkg knows the architecture.
install_i386_packages() {
	if ! dpkg --print-foreign-architectures | grep -qx i386; then
		say "Adding the i386 architecture to dpkg"
		as_root dpkg --add-architecture i386
	fi
	install_packages "$1"
}
