#!/usr/bin/env bash
# with-weston.sh --use-gl|--use-pixman --|--x11 COMMAND...
# Runs a command under a Wayland compositor with no screen. --x11 adds an X server that renders on
# the GPU, as GLX on a hardware driver needs. A client that waits for its frames to be shown needs
# WESTON_SHELL=desktop.
set -eu
renderer=$1 protocol=$2
shift 2
unset EGL_PLATFORM
trap 'kill $(jobs -p); wait' EXIT

# await COMMAND...: until it succeeds, for at most a minute.
await() {
	for _ in $(seq 1200); do
		"$@" && return
		sleep 0.05
	done
	return 1
}

weston --backend=headless-backend.so "$renderer" --shell="${WESTON_SHELL:-kiosk}-shell.so" \
	--no-config --socket=test </dev/null >&2 &
await test -S "$XDG_RUNTIME_DIR/test"
if [[ $protocol == --x11 ]]; then
	WAYLAND_DISPLAY="test" Xwayland -rootless -nolisten tcp -displayfd 3 \
		3>"$XDG_RUNTIME_DIR/display" </dev/null >&2 &
	await test -s "$XDG_RUNTIME_DIR/display"
	DISPLAY=:$(cat "$XDG_RUNTIME_DIR/display") "$@"
else
	WAYLAND_DISPLAY="test" "$@"
fi
