# shellcheck shell=bash
# xe-perf-reader came with IGT 2.0, which needs its own release's C library.

unpack_packages igt-trixie trixie intel-gpu-tools libc6 libproc2-0 libpciaccess0 libdrm2 libkmod2
