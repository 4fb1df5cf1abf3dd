/* Keeps stacks as places in files until it is time to name them. Safe from any thread. */
#pragma once

#include "recorder/session.h"
#include "recorder/stacks/maps.h"

struct stack_table;

/* NULL if memory ran out. */
struct stack_table *
stack_table_create(void);

void
stack_table_destroy(struct stack_table *table);

/*
 * Each address lies within an instruction; the innermost is first. Returns the stack's id, which is
 * @id unless that is 0; or 0 if memory ran out. @flags are enum pq_stack_flag.
 */
uint64_t
stack_table_add(struct stack_table *table, struct maps *maps, const uint64_t *addresses,
		size_t count, uint32_t flags, uint64_t id);

/* Gives the records of what was added since the last time. Returns 0, -ENOMEM or @sink's error. */
int
stack_table_write(struct stack_table *table, stack_record_sink sink, void *user);
