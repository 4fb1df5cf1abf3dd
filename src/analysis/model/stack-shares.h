/* What stacks_share_out() goes by. */
#pragma once

#include "analysis/model/stacks.h"

/* False if memory ran out. */
bool
stack_shares_learn(struct stacks *stacks, const struct frames *frames);

void
stack_shares_release(struct stacks *stacks);
