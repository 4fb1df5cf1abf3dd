/* Unwinds snapshots of one process with elfutils, by the tables that C++ exceptions use. */
#pragma once

#include "recorder/stacks/snapshot.h"
#include "recorder/stacks/table.h"

struct unwinder;

/* It serves all threads for as long as this one lives. NULL if memory ran out. */
struct unwinder *
unwinder_create(pid_t pid, pid_t tid);

void
unwinder_destroy(struct unwinder *unwinder);

/* The process has loaded or unloaded a library, or runs another program. */
void
unwinder_forget(struct unwinder *unwinder);

bool
unwinder_is_64_bit(struct unwinder *unwinder);

/* Adds the snapshot's stack to @table, and returns as that does. It may fill in a register. */
uint64_t
unwinder_add_stack(struct unwinder *unwinder, struct snapshot *snapshot, struct stack_table *table);
