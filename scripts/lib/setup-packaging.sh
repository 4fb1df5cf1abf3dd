# shellcheck shell=bash disable=SC2154
# The tests build the 32-bit layer, and run a 32-bit GL program under it.

# shellcheck source=scripts/lib/i386.sh
. "$root/scripts/lib/i386.sh"
install_i386_packages i386
install_i386_packages gl-i386
