/* Takes a snapshot of a running 64-bit thread where perf events are forbidden. */
#pragma once

#include "recorder/stacks/snapshot.h"

/*
 * Attaches, stops the thread, copies, and detaches. A system call that the stop breaks off is taken
 * up again, so this may last as long as that. No other thread of ours may wait for children
 * meanwhile. Returns 0 or a negative errno: -EPERM also if a debugger has the thread.
 */
int
ptrace_take_snapshot(pid_t pid, pid_t tid, struct snapshot *snapshot);
