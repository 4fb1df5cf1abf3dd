/* Tells whose code a location is, and which one of a stack is its site. */
#pragma once

#include "analysis/model/stacks.h"

enum location_role
location_find_role(const struct location *location);

/* Fills in `site`, `site_index` and `is_in_graphics`. */
void
stack_find_site(struct stack *stack, bool is_of_call);
